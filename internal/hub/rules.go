package hub

func (h *Hub) startRules() error { return nil }
