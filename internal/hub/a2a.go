package hub

import "net/http"

func (h *Hub) mountA2A(*http.ServeMux) {}
