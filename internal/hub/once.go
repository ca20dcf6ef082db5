package hub

func (h *Hub) startOnce() error { return nil }
