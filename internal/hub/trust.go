package hub

func (h *Hub) startTrust() error { return nil }
