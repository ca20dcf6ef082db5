package front

import (
	"net/http"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/ws"
)

const (
	pingInterval   = 10 * time.Second
	silenceTimeout = 30 * time.Second
	// reasonBytes is what a close frame holds.
	reasonBytes = 120
)

// serveWebSocket returns once the connection runs, which frees the buffers
// and the goroutine of the HTTP server.
func (s *Server) serveWebSocket(x *exchange) {
	if !s.beginSocket() {
		x.refuseRPC(nullID, errShuttingDown())
		return
	}
	defer s.running.Done()
	session, account, refusal := admit(s.config.Gate, x.request)
	if refusal != nil {
		x.refuseRPC(nullID, refusal)
		return
	}
	socket := s.upgrade(x, account)
	if socket == nil {
		session.Close()
		return
	}
	s.run(socket, session, account, ViaWebSocket, x.request.RemoteAddr, func(reason string) {
		_ = socket.CloseBecause(strings.ToValidUTF8(reason[:min(len(reason), reasonBytes)], ""))
	})
}

// upgrade answers the handshake, and returns nil if that was a refusal.
func (s *Server) upgrade(x *exchange, account *budget.Account) *ws.Conn {
	if !strings.EqualFold(x.request.Header.Get("Upgrade"), "websocket") {
		x.hint(http.StatusUpgradeRequired, "upgrade_required", "/ws takes a WebSocket over HTTP/1.1; for plain HTTP use POST /rpc")
		return nil
	}
	socket, err := ws.Accept(x.writer, x.request, ws.Options{
		MessageBytes: s.config.Limits.MessageBytes, PingInterval: pingInterval, Timeout: silenceTimeout, Account: account,
	})
	if err != nil {
		s.config.Logger.Debug("WebSocket handshake failed", "remote", x.request.RemoteAddr, "cause", err)
	}
	return socket
}
