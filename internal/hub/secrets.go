package hub

func (h *Hub) startSecrets() error { return nil }
