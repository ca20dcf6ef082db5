package hub

import (
	"context"

	"github.com/agent-reach/reach/internal/rulebook"
)

func (h *Hub) startRules() error {
	book := rulebook.New(h.config.Region)
	h.parts.Rules, h.parts.RuleEditor = book, &rulebook.Editor{Book: book, Log: h.addMachine(rulebook.Machine, book)}
	h.duties = append(h.duties, func(context.Context) { book.Serve() })
	return nil
}
