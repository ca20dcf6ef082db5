package hub

func (h *Hub) startIdentities() error { return nil }
