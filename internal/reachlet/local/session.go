package local

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// gate lets local programs in, and knows their WebSockets. Every way in goes through it.
type gate struct {
	server *Server

	mu      sync.Mutex
	sockets map[*rpc.Conn]struct{}
}

func (g *gate) Admit(r *http.Request) (front.Session, error) {
	access := g.server.access.Load()
	granted, refusal := access.authenticate(r)
	if refusal != nil {
		return nil, refusal
	}
	return &session{gate: g, grant: granted}, nil
}

func (g *gate) openSockets() (sockets []*rpc.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for conn := range g.sockets {
		sockets = append(sockets, conn)
	}
	return sockets
}

// session is one local request or WebSocket.
type session struct {
	gate  *gate
	grant grant

	conn   *rpc.Conn
	expiry *time.Timer
}

// Enter counts all local programs as one, since they share the reachlet's identity.
func (s *session) Enter(r *http.Request) (*budget.Account, *wire.Error) {
	return budget.Enter(r.Context(), budget.Identity{Name: "local programs"}, func() bool { return false })
}

func (s *session) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	server := s.gate.server
	if call.From == server.access.Load().nodeID {
		call.From = "" // The hub knows the identity, and checks any other claim.
	}
	call.Intent = cmp.Or(call.Intent, s.grant.Intent)
	// A nested call belongs to the trace that it inherits.
	if call.Context == "" {
		call.TraceID = cmp.Or(call.TraceID, s.grant.TraceID)
	}
	return server.backend.Handle(ctx, call)
}

func (s *session) Serve(ctx context.Context, request *wire.Request) (any, error) {
	if !s.grant.Expires.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, s.grant.Expires) // A watch would outlast its token.
		defer cancel()
	}
	result, err := s.gate.server.backend.Serve(ctx, request)
	if s.grant.expired() {
		return nil, errExpired()
	}
	return result, err
}

func (s *session) Attach(conn *rpc.Conn, disconnect func(reason string)) {
	s.conn = conn
	if !s.grant.Expires.IsZero() {
		s.expiry = time.AfterFunc(time.Until(s.grant.Expires), func() { disconnect(errExpired().Message) })
	}
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	s.gate.sockets[conn] = struct{}{}
}

func (s *session) Close() {
	if s.conn == nil {
		return
	}
	if s.expiry != nil {
		s.expiry.Stop()
	}
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	delete(s.gate.sockets, s.conn)
}
