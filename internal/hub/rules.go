package hub

import "github.com/agent-reach/reach/internal/rulebook"

func (h *Hub) startRules() error {
	h.parts.Rules = rulebook.New(h.config.Region)
	h.addMachine(rulebook.Machine, h.parts.Rules)
	return nil
}
