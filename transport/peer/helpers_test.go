package peer_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/identity/identitytest"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	region  = "eu"
	anyPort = "127.0.0.1:0"
)

// large is a payload that takes a stream of its own.
var large = jsontext.Value(`"` + strings.Repeat("x", 300<<10) + `"`)

// hub is a mesh that offers the operations echo, fail and hold.
type hub struct {
	*peer.Mesh
	log     logBuffer
	ups     atomic.Int64
	holding atomic.Int64
	release chan struct{}
}

func startHub(t testing.TB, federation *identitytest.Federation, node, listen string, adjust ...func(*peer.Config)) *hub {
	t.Helper()
	keyring := federation.Keyring(region, node)
	h := &hub{release: make(chan struct{})}
	config := peer.Config{
		Region:    region,
		Listen:    listen,
		ServerTLS: keyring.HubServerTLS(""),
		ClientTLS: keyring.HubClientTLS,
		Identify: func(state tls.ConnectionState) (peer.Hub, error) {
			principal, err := keyring.PeerOf(state)
			return peer.Hub{Region: principal.Region, Node: principal.Name}, err
		},
		ResetKey: bytes.Repeat([]byte(node[:1]), 32),
		Serve:    h.serve,
		OnUp:     func(*peer.Link) { h.ups.Add(1) },
		Logger:   slog.New(slog.NewTextHandler(&h.log, nil)),
	}
	for _, f := range adjust {
		f(&config)
	}
	var err error
	if h.Mesh, err = peer.Start(config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func (h *hub) serve(from peer.Hub) rpc.Service {
	return rpc.Service{
		Calls: map[string]wire.Handler{wire.MethodDeliver: h, wire.MethodForward: h},
		Methods: wire.MethodsFunc(func(_ context.Context, request *wire.Request) (any, error) {
			request.Progress.Report(request.Params)
			return from.String(), nil
		}),
	}
}

func (h *hub) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	switch call.Operation {
	case "fail":
		return wire.Reply{}, wire.Fail(wire.AgentError, wire.Yes, "as asked")
	case "hold":
		h.holding.Add(1)
		defer h.holding.Add(-1)
		call.Progress.Report(jsontext.Value(`"holding"`))
		select {
		case <-h.release:
		case <-ctx.Done():
			return wire.Reply{}, ctx.Err()
		}
	}
	return wire.Reply{Response: call.Payload}, nil
}

func (h *hub) address() string { return h.Addr().String() }

func (h *hub) linkTo(node, address string) *peer.Link {
	h.SetPeers(region, map[string]string{node: address})
	return h.Link(region, node)
}

// pair is hub a with a healthy link to hub b.
type pair struct {
	federation *identitytest.Federation
	a, b       *hub
	link       *peer.Link
}

func startPair(t testing.TB) pair {
	t.Helper()
	p := startHubs(t)
	return p.connect(t, p.b.address())
}

func startHubs(t testing.TB) pair {
	t.Helper()
	p := pair{federation: identitytest.New(t, region)}
	p.a, p.b = startHub(t, p.federation, "a", anyPort), startHub(t, p.federation, "b", anyPort)
	return p
}

func (p pair) connect(t testing.TB, address string) pair {
	t.Helper()
	p.link = p.a.linkTo("b", address)
	waitFor(t, "a healthy link", p.link.Healthy)
	return p
}

// send does as the router does: it waits out a link that a starved test machine has made late.
func send(ctx context.Context, link *peer.Link, call *wire.Call) (wire.Reply, error) {
	for {
		reply, err := link.Call(ctx, wire.MethodDeliver, call)
		if !errors.Is(err, wire.NoAvailableAgent) || !link.Connected() {
			return reply, err
		}
		time.Sleep(time.Millisecond)
	}
}

func echo(ctx context.Context, link *peer.Link, payload jsontext.Value) error {
	return sendChecked(ctx, link, "echo", payload)
}

func sendChecked(ctx context.Context, link *peer.Link, operation string, payload jsontext.Value) error {
	reply, err := send(ctx, link, &wire.Call{Operation: operation, Payload: payload})
	if err == nil && !bytes.Equal(reply.Response, payload) {
		return errors.New("the payload came back changed")
	}
	return err
}

// hold starts a call and returns once it runs on to.
func hold(t *testing.T, link *peer.Link, to *hub, payload jsontext.Value) <-chan error {
	t.Helper()
	before, outcome := to.holding.Load(), make(chan error, 1)
	go func() { outcome <- sendChecked(t.Context(), link, "hold", payload) }()
	waitFor(t, "the call to start", func() bool { return to.holding.Load() > before })
	return outcome
}

func waitFor(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func wantError(t *testing.T, err error, reason wire.Reason, executed wire.Executed) {
	t.Helper()
	if e, ok := errors.AsType[*wire.Error](err); !ok || e.Reason != reason || e.Executed != executed {
		t.Errorf("got %#v, want %s with executed %s", err, reason, executed)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}
