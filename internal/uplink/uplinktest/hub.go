// Package uplinktest is a stand-in for a region, for testing clients. Its hubs
// speak real TLS, WebSocket and JSON-RPC, and fail on demand.
package uplinktest

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/agent-reach/reach/transport/ws"
)

// Hub is one stand-in hub.
type Hub struct {
	Node, Address string
	region        *Region
	keyring       *identity.Keyring
	server        *http.Server
	// accepting is false while the hub is down or draining.
	accepting atomic.Bool
	freezer   sync.RWMutex
	frozen    bool

	mu      sync.Mutex
	sockets []net.Conn
	conns   []*rpc.Conn
	running sync.WaitGroup
}

func newHub(t testing.TB, region *Region, node string) *Hub {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	h := &Hub{Node: node, Address: listener.Addr().String(), region: region, keyring: region.Federation.Keyring(Home, node)}
	h.server = &http.Server{Handler: h, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	h.Start()
	h.running.Go(func() { _ = h.server.Serve(tls.NewListener(faultyListener{listener, h}, h.keyring.APIServerTLS())) })
	t.Cleanup(func() {
		h.Kill()
		h.Thaw()
		_ = h.server.Close()
		h.running.Wait()
	})
	return h
}

// Start lets clients in again after Kill or Drain.
func (h *Hub) Start() { h.accepting.Store(true) }

// Kill cuts every connection, and each new one at once. The port stays bound, so that nothing else takes it.
func (h *Hub) Kill() {
	h.accepting.Store(false)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, socket := range h.sockets {
		_ = socket.Close()
	}
}

// Freeze makes the hub send nothing until Thaw.
func (h *Hub) Freeze() {
	h.freezer.Lock()
	h.frozen = true
}

// Thaw undoes Freeze, if need be.
func (h *Hub) Thaw() {
	if h.frozen {
		h.frozen = false
		h.freezer.Unlock()
	}
}

// Drain asks the clients to leave, and waits until they have.
func (h *Hub) Drain(ctx context.Context) error {
	h.accepting.Store(false)
	h.mu.Lock()
	conns := h.conns
	h.mu.Unlock()
	for _, conn := range conns {
		_ = conn.Drain(ctx) // Fails if the client has gone already.
	}
	for _, conn := range conns {
		select {
		case <-conn.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// ServeHTTP serves /ws and /auth.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	who, err := h.keyring.Authenticate(r.TLS.PeerCertificates, r.Header.Get("Authorization")[len("Bearer "):], time.Now())
	if r.URL.Path == "/auth" && errors.Is(err, identity.ErrTokenExpired) {
		err = nil
	}
	if h.region.Revoked.Load() {
		err = errors.New("the identity was revoked")
	}
	if err != nil {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = w.Write(wire.AppendError(nil, []byte("null"), wire.Refuse(wire.Unauthenticated, "%v", err)))
		return
	}
	s := &session{hub: h, who: who}
	service := rpc.Service{Calls: map[string]wire.Handler{wire.MethodInvoke: s}, Methods: s, Limits: h.region.limits()}
	if r.URL.Path == "/auth" {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(rpc.Exchange(r.Context(), service, new(wire.Decoder), body, nil, nil))
		return
	}
	socket, err := ws.Accept(w, r, ws.Options{MessageBytes: MessageBytes, PingInterval: time.Minute, Timeout: time.Hour})
	if err != nil {
		return
	}
	s.conn = rpc.New(socket, service)
	h.mu.Lock()
	h.conns = append(h.conns, s.conn)
	h.mu.Unlock()
	_ = s.conn.Run()
}

type faultyListener struct {
	net.Listener
	hub *Hub
}

func (l faultyListener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.hub.admit(socket) {
			return freezable{socket, l.hub}, nil
		}
		_ = socket.Close()
	}
}

func (h *Hub) admit(socket net.Conn) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sockets = append(h.sockets, socket)
	return h.accepting.Load()
}

type freezable struct {
	net.Conn
	hub *Hub
}

func (f freezable) Write(p []byte) (int, error) {
	f.hub.freezer.RLock()
	defer f.hub.freezer.RUnlock()
	return f.Conn.Write(p)
}
