package front_test

import (
	"errors"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/ws"
)

func (h *hub) dial(t *testing.T) (*ws.Conn, error) {
	options := ws.Options{MessageBytes: 1 << 20, PingInterval: time.Minute, Timeout: time.Minute}
	conn, err := ws.Dial(t.Context(), "ws://"+h.Listener.Addr().String()+"/ws", nil, nil, options)
	if err == nil {
		t.Cleanup(func() { conn.Close() })
	}
	return conn, err
}

// connect returns a connection that has carried one call.
func (h *hub) connect(t *testing.T) *ws.Conn {
	t.Helper()
	conn, err := h.dial(t)
	if err == nil {
		err = conn.WriteFrames([][]byte{[]byte(bodies["/rpc"])})
	}
	if err != nil {
		t.Fatal(err)
	}
	if frame, err := conn.ReadFrame(); err != nil || !strings.Contains(string(frame), payload) {
		t.Fatalf("got %s, %v", frame, err)
	}
	return conn
}

func TestDisconnectTellsTheClientWhy(t *testing.T) {
	h := start(t, nil)
	conn := h.connect(t)
	if via := receive(t, h.calls).Via; via != front.ViaWebSocket {
		t.Errorf("the call came via %q", via)
	}
	receive(t, h.disconnects)("revoked: " + strings.Repeat("库", 100))
	if _, err := conn.ReadFrame(); err == nil || !strings.Contains(err.Error(), "revoked: 库") {
		t.Errorf("the connection ended with %v", err)
	}
}

func TestCloseEndsWebSocketsAndRefusesNewOnes(t *testing.T) {
	h := start(t, nil)
	conn := h.connect(t)
	h.front.Close()
	if _, err := conn.ReadFrame(); err == nil || h.sessions.Load() != 0 {
		t.Errorf("read gave %v, with %d sessions open", err, h.sessions.Load())
	}
	_, err := h.dial(t)
	if refused, ok := errors.AsType[*ws.Refused](err); !ok || refused.Status != http.StatusServiceUnavailable {
		t.Errorf("a later dial gave %v", err)
	}
}

func TestIdleConnectionsAreSmall(t *testing.T) {
	const connections, budget = 200, 100 << 10
	inUse := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc + stats.StackInuse)
	}
	h := start(t, nil)
	before := inUse()
	for range connections {
		h.connect(t)
	}
	each := (inUse() - before) / connections
	if t.Logf("both ends of a connection take %d bytes", each); each > budget {
		t.Errorf("that is over %d", budget)
	}
}
