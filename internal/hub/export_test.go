package hub

import "github.com/agent-reach/reach/internal/api"

// Parts lets tests reach what no client of an unready hub can.
func (h *Hub) Parts() *api.Parts { return &h.parts }
