package api

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// session is one authenticated WebSocket or HTTP request.
type session struct {
	*Server
	proof identity.Session
	// caller is replaced when a visitor renews its token.
	caller atomic.Pointer[wire.Caller]
	// standing ends, with the refusal as its cause, when the credentials are revoked.
	standing context.Context
	client   client
	onlyAuth bool

	// The rest is for a WebSocket only.
	conn       *rpc.Conn
	disconnect func(reason string)
	expiry     *time.Timer
	unwatch    func() bool
	leaving    atomic.Bool
	// crowdKnown is the number of connections that the client was last told of.
	crowdKnown atomic.Int64

	providing sync.Mutex
	instances map[string]*instance
}

// Handle routes a call as this session's identity. On a revocation, a
// connection's calls end with the connection, which costs them nothing.
func (s *session) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	if s.conn != nil {
		return s.route(ctx, call)
	}
	return untilRevoked(ctx, s, s.route, call)
}

func (s *session) route(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	call.Caller = s.caller.Load()
	switch {
	case s.standing.Err() != nil:
		call.Refusal = s.revoked()
	case s.onlyAuth:
		call.Refusal = wire.Refuse(wire.Unauthenticated, "%s serves only renewal; send calls to /rpc", authPath)
	case s.leaving.Load() && call.Context == "":
		// A nested call belongs to one that is being allowed to finish. After
		// a restore the hub stays ready, and a call keeps the refusal that it came with.
		call.Refusal = cmp.Or(s.Ready(), call.Refusal)
	}
	return s.Router.Handle(ctx, call)
}

// Attach makes the session a connection.
func (s *session) Attach(conn *rpc.Conn, disconnect func(reason string)) {
	s.conn, s.disconnect, s.instances = conn, disconnect, map[string]*instance{}
	if s.client.id == "" {
		s.client = anonymousClient()
	}
	s.expiry = time.AfterFunc(untilExpired(s.proof.Expires), func() {
		disconnect("the token has expired; renew it and connect again")
	})
	s.unwatch = context.AfterFunc(s.standing, func() { disconnect(s.revoked().Message) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connections[s] = struct{}{}
	s.crowdKnown.Store(int64(len(s.connections))) // Its hello will say as much.
}

func untilExpired(expires time.Time) time.Duration { return time.Until(expires) + identity.Skew }

// Close takes the connection's instances out.
func (s *session) Close() {
	if s.conn == nil {
		return
	}
	s.expiry.Stop()
	s.unwatch()
	s.withdraw(withoutWaiting(), wire.Deregistration{})
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.connections, s)
}
