package hub

func (h *Hub) startQuota() error { return nil }
