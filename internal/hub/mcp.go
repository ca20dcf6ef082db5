package hub

import "net/http"

func (h *Hub) mountMCP(*http.ServeMux) {}
