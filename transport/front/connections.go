package front

import (
	"context"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const backlogBytes = 64 << 20

// run serves a lasting connection in the background, and closes session after it.
func (s *Server) run(framer rpc.Framer, session Session, account *budget.Account, via, remote string, disconnect func(reason string)) {
	conn := rpc.New(framer, rpc.Service{
		Calls: map[string]wire.Handler{wire.MethodInvoke: wire.HandlerFunc(func(ctx context.Context, call *wire.Call) (wire.Reply, error) {
			call.Via = via
			return session.Handle(ctx, call)
		})},
		Methods: session,
		Limits:  s.config.Limits,
		Backlog: backlogBytes,
		Account: account,
	})
	session.Attach(conn, disconnect)
	s.track(conn)
	s.running.Go(func() {
		cause := conn.Run()
		s.forget(conn)
		session.Close()
		if via == ViaPoll {
			account.Disconnect() // A WebSocket is counted by its socket.
		}
		s.config.Logger.Debug("connection ended", "via", via, "remote", remote, "cause", cause)
	})
}

func errShuttingDown() *wire.Error {
	return wire.Decline("this server is shutting down; connect to another")
}

// beginSocket makes Close wait for a handshake, unless it has been called.
func (s *Server) beginSocket() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.running.Add(1)
	}
	return !s.closed
}

func (s *Server) track(conn *rpc.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sockets[conn] = struct{}{}
	if s.closed {
		s.running.Go(conn.Close)
	}
}

func (s *Server) forget(conn *rpc.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sockets, conn)
}
