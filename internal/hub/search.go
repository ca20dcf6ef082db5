package hub

func (h *Hub) startSearch() error { return nil }
