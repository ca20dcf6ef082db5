package api

// RulesParts are moved into Parts once they are known.
type RulesParts struct{}

func (s *Server) addRulesMethods() {}
