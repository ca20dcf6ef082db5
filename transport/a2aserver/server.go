// Package a2aserver publishes each service as an A2A agent, in the JSON-RPC
// binding of 1.0 and 0.3. It holds no state, and decides nothing: a request
// becomes a call, which a [front.Session] takes like any other.
package a2aserver

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// Path is what a service's name follows.
	Path = "/a2a/"
	// Via is the [wire.Call.Via] of its calls.
	Via = "a2a"
)

// Server is the [http.Handler] of everything below [Path].
type Server struct {
	Gate   front.Gate
	Limits wire.Limits
	// SoleOperation names a service's only operation, even to a caller who may not see it. Otherwise it is empty.
	SoleOperation func(ctx context.Context, service string) string
}

// ServeHTTP serves a card or one JSON-RPC request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	service, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Path), "/")
	x := &exchange{writer: w, request: r, limits: s.Limits, service: service, events: inbound.Events{Writer: w, Timeout: transferTimeout}}
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
	}
	if refusal := x.session.Open(s.Gate, r); refusal != nil {
		x.turnAway(refusal)
		return
	}
	defer x.session.Close()
	switch named := service != "" && len(service) <= wire.MaxIDBytes; {
	case named && r.Method == http.MethodPost && rest == "":
		x.serveRPC(s.SoleOperation)
	case named && r.Method == http.MethodGet && (rest == "" || "/"+rest == a2a.CardPath || "/"+rest == a2a.OldCardPath):
		x.serveCard()
	default:
		x.turnAway(wire.Refuse(wire.ServiceNotFound, "use POST %sSERVICE, or GET %[1]sSERVICE%s", Path, a2a.CardPath))
	}
}

func (x *exchange) serveCard() {
	service, err := x.lookUp(x.request.Context())
	if err != nil {
		x.turnAway(wire.Classify(err))
		return
	}
	x.writer.Header().Set("Cache-Control", "private, no-cache") // Each caller sees its own skills.
	x.send(http.StatusOK, a2a.Encode(publish(service, x.request.Host)))
}

// lookUp returns the service as the caller may see it, from whichever region has it.
func (x *exchange) lookUp(ctx context.Context) (*wire.Definition, error) {
	result, err := x.session.Serve(ctx, &wire.Request{Method: wire.MethodGet, Params: a2a.Encode(wire.ServiceQuery{Service: x.service})})
	if err != nil {
		return nil, err
	}
	detail, ok := result.(wire.ServiceDetail)
	if !ok {
		return nil, wire.Refuse(wire.InvalidResponse, "%s gave a %T", wire.MethodGet, result)
	}
	return &detail.Definition, nil
}
