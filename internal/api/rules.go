package api

import "github.com/agent-reach/reach/internal/rulebook"

// RulesParts are the region's rule sets.
type RulesParts struct {
	Rules *rulebook.Book
}

func (s *Server) addRulesMethods() {}
