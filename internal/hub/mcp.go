package hub

import (
	"net/http"

	"github.com/agent-reach/reach/transport/mcpserver"
)

func (h *Hub) mountMCP(mux *http.ServeMux) {
	server := mcpserver.New(mcpserver.Config{Gate: h.api, Limits: h.parts.Limits, Relay: h.api.RelayMCP})
	h.onStop(server.Close)
	h.api.TakeMCPNotes(server.Deliver)
	mux.Handle(mcpserver.Path, server)
	mux.Handle(mcpserver.Path+"/", server)
}
