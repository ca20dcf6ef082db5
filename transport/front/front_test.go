package front_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/express"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const messageBytes = 4096

// hub is a gate and its sessions in front of a server. It echoes each call
// unless the test gives it a handler.
type hub struct {
	*httptest.Server
	front       *front.Server
	handle      wire.HandlerFunc
	calls       chan wire.Call
	disconnects chan func(string)
	sessions    atomic.Int64
}

func start(t testing.TB, handle wire.HandlerFunc, adjust ...func(*front.Config)) *hub {
	h := &hub{handle: handle, calls: make(chan wire.Call, 16), disconnects: make(chan func(string), 1)}
	config := front.Config{Gate: h, Limits: wire.DefaultLimits()}
	config.Limits.MessageBytes = messageBytes
	for _, change := range adjust {
		change(&config)
	}
	h.front = front.New(config)
	h.Server = httptest.NewUnstartedServer(h.front)
	server := express.Wrap(h.Config)
	h.Start()
	t.Cleanup(func() {
		_ = server.Shutdown(context.Background()) // It fails only with its context.
		h.Close()
		h.front.Close()
		if open := h.sessions.Load(); open != 0 {
			t.Errorf("%d sessions were not closed", open)
		}
	})
	return h
}

func (h *hub) Admit(r *http.Request) (front.Session, error) {
	if r.Header.Get("Authorization") == "Bearer stale" {
		return nil, wire.Refuse(wire.Unauthenticated, "the token has expired")
	}
	h.sessions.Add(1)
	return session{h}, nil
}

type session struct{ *hub }

func (s session) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	offer(s.calls, *call)
	switch {
	case call.Refusal != nil:
		return wire.Reply{}, call.Refusal
	case s.handle != nil:
		return s.handle(ctx, call)
	default:
		return wire.Reply{Response: call.Payload, RequestID: call.RequestID}, nil
	}
}

func (s session) Serve(_ context.Context, request *wire.Request) (any, error) {
	return request.Method, nil
}

func (s session) Attach(_ *rpc.Conn, disconnect func(string)) { offer(s.disconnects, disconnect) }

func (s session) Close() { s.sessions.Add(-1) }

func offer[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(10 * time.Second):
		t.Fatal("nothing arrived")
	}
	return value
}

type answer struct {
	status int
	header http.Header
	body   string
}

// open sends "METHOD PATH" with headers given as name, value, name, value.
func (h *hub) open(t testing.TB, target, body string, headers ...string) *http.Response {
	t.Helper()
	method, path, _ := strings.Cut(target, " ")
	request, _ := http.NewRequestWithContext(t.Context(), method, h.URL+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := h.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func (h *hub) do(t testing.TB, target, body string, headers ...string) answer {
	t.Helper()
	response := h.open(t, target, body, headers...)
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(content)}
}

func (a answer) want(t testing.TB, status int, parts ...string) {
	t.Helper()
	if a.status != status {
		t.Errorf("status %d, want %d: %s", a.status, status, a.body)
	}
	if a.header.Get("Content-Type") == "application/json" && !jsontext.Value(a.body).IsValid() {
		t.Errorf("not JSON: %s", a.body)
	}
	for _, part := range parts {
		if !strings.Contains(a.body, part) {
			t.Errorf("%q is not in %q", part, a.body)
		}
	}
}

func invoke(params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"reach.call.invoke","params":` + params + `}`
}
