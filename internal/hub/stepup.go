package hub

func (h *Hub) startStepUp() error { return nil }
