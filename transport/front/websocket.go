package front

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/agent-reach/reach/transport/ws"
)

const (
	pingInterval   = 10 * time.Second
	silenceTimeout = 30 * time.Second
	backlogBytes   = 64 << 20
	// reasonBytes is what a close frame holds.
	reasonBytes = 120
)

// serveWebSocket returns once the connection runs, which frees the buffers
// and the goroutine of the HTTP server.
func (s *Server) serveWebSocket(x *exchange) {
	if !s.beginSocket() {
		x.refuseRPC(nullID, wire.Decline("this server is shutting down; connect to another"))
		return
	}
	defer s.running.Done()
	session, err := s.config.Gate.Admit(x.request)
	if err != nil {
		x.refuseRPC(nullID, wire.Classify(err))
		return
	}
	socket := s.upgrade(x)
	if socket == nil {
		session.Close()
		return
	}
	conn := rpc.New(socket, rpc.Service{
		Calls: map[string]wire.Handler{wire.MethodInvoke: wire.HandlerFunc(func(ctx context.Context, call *wire.Call) (wire.Reply, error) {
			call.Via = ViaWebSocket
			return session.Handle(ctx, call)
		})},
		Methods: session,
		Limits:  s.config.Limits,
		Backlog: backlogBytes,
	})
	session.Attach(conn, func(reason string) {
		_ = socket.CloseBecause(strings.ToValidUTF8(reason[:min(len(reason), reasonBytes)], ""))
	})
	remote := x.request.RemoteAddr
	s.track(conn)
	s.running.Go(func() {
		cause := conn.Run()
		s.forget(conn)
		session.Close()
		s.config.Logger.Debug("WebSocket ended", "remote", remote, "cause", cause)
	})
}

// upgrade answers the handshake, and returns nil if that was a refusal.
func (s *Server) upgrade(x *exchange) *ws.Conn {
	if !strings.EqualFold(x.request.Header.Get("Upgrade"), "websocket") {
		x.hint(http.StatusUpgradeRequired, "upgrade_required", "/ws takes a WebSocket over HTTP/1.1; for plain HTTP use POST /rpc")
		return nil
	}
	socket, err := ws.Accept(x.writer, x.request, ws.Options{
		MessageBytes: s.config.Limits.MessageBytes, PingInterval: pingInterval, Timeout: silenceTimeout,
	})
	if err != nil {
		s.config.Logger.Debug("WebSocket handshake failed", "remote", x.request.RemoteAddr, "cause", err)
	}
	return socket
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
