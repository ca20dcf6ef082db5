package hub

import (
	"net/http"

	"github.com/agent-reach/reach/transport/a2aserver"
)

func (h *Hub) mountA2A(mux *http.ServeMux) {
	h.parts.Router.SignA2AWith(h.parts.Keys.Derive("a2a ids"))
	mux.Handle(a2aserver.Path, &a2aserver.Server{Gate: h.api, Limits: h.parts.Limits, SoleOperation: h.parts.Router.SoleOperation})
}
