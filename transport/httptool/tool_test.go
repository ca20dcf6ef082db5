package httptool_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/httptool"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const messageBytes = 64 << 10

// mock is a provider that counts what it receives.
type mock struct {
	*httptest.Server
	requests, connections atomic.Int64
}

func unstarted(t testing.TB, handler http.HandlerFunc) *mock {
	m := new(mock)
	m.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		handler(w, r)
	}))
	m.Config.ErrorLog = log.New(io.Discard, "", 0)
	m.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			m.connections.Add(1)
		}
	}
	t.Cleanup(m.Close)
	return m
}

func serve(t testing.TB, handler http.HandlerFunc) *mock {
	m := unstarted(t, handler)
	m.Start()
	return m
}

func (m *mock) tool(t testing.TB, adjust ...func(*httptool.Config)) *httptool.Tool {
	t.Helper()
	config := httptool.Config{Endpoint: wire.Endpoint{Transport: &wire.Transport{BaseURL: m.URL}}, Limits: wire.DefaultLimits()}
	config.Limits.MessageBytes = messageBytes
	if m.Certificate() != nil {
		root := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.Certificate().Raw}))
		config.Endpoint.Transport.CAID = "root"
		config.Secrets = func(string, egress.Use) (string, error) { return root, nil }
	}
	for _, change := range adjust {
		change(&config)
	}
	tool, err := httptool.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tool.Close)
	return tool
}

func newCall(payload string) *wire.Call {
	return &wire.Call{Operation: "op", Payload: jsontext.Value(payload), Timeout: time.Minute}
}

// outcome is a call's response, or "reason/executed/status".
func outcome(reply wire.Reply, err error) string {
	if err == nil {
		return string(reply.Response)
	}
	e := wire.Classify(err)
	return fmt.Sprintf("%s/%s/%d", e.Reason, e.Executed, e.Status)
}

func expect(t *testing.T, tool *httptool.Tool, call *wire.Call, want string) (failure wire.Error) {
	t.Helper()
	reply, err := tool.Handle(t.Context(), call)
	if got := outcome(reply, err); got != want {
		t.Fatalf("got %.200s (%v), want %.200s", got, err, want)
	}
	if err != nil {
		failure = *wire.Classify(err)
	}
	return failure
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(body)
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func TestPayloadsPassByteForByteOnOneConnection(t *testing.T) {
	for _, start := range []func(*mock){(*mock).Start, (*mock).StartTLS} {
		m := unstarted(t, echo)
		start(m)
		tool := m.tool(t)
		for _, payload := range []string{`{"n": 9007199254740993}`, `"` + strings.Repeat("库", 20000) + `"`, `[1]`} {
			expect(t, tool, newCall(payload), payload)
		}
		if n := m.connections.Load(); n != 1 {
			t.Errorf("%s had %d connections", m.URL, n)
		}
		m.CloseClientConnections()
		expect(t, tool, newCall("1"), "1")
	}
}

func TestABrokenCallIsNeverResent(t *testing.T) {
	m := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" {
			panic(http.ErrAbortHandler)
		}
	})
	tool := m.tool(t, bind(wire.HTTPBinding{Method: http.MethodGet}))
	expect(t, tool, newCall(`{}`), "null")
	expect(t, tool, newCall(`{"crash":true}`), "all_agents_failed/unknown/0")
	if n := m.requests.Load(); n != 2 {
		t.Errorf("two calls made %d requests", n)
	}
}

func TestFailuresBeforeSendingDidNotRun(t *testing.T) {
	m := unstarted(t, echo)
	m.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	m.StartTLS()
	dial := func(dial func(context.Context) error) func(*httptool.Config) {
		return func(c *httptool.Config) {
			c.Dialer.Guard.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) { return nil, dial(ctx) }
		}
	}
	expect(t, m.tool(t), newCall("1"), "all_agents_failed/no/0")
	expect(t, m.tool(t, func(c *httptool.Config) { c.Endpoint.Transport.CAID = "" }), newCall("1"), "all_agents_failed/no/0")
	expect(t, m.tool(t, dial(func(context.Context) error { return net.ErrClosed })), newCall("1"), "all_agents_failed/no/0")
	expect(t, m.tool(t, func(c *httptool.Config) { c.Dialer.Allow = func(string, int) bool { return false } }), newCall("1"), "permission_denied/no/0")
	silent := m.tool(t, dial(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }))
	expect(t, silent, &wire.Call{Operation: "op", Timeout: time.Millisecond}, "timeout/no/0")
	if n := m.requests.Load(); n != 0 {
		t.Errorf("%d requests arrived", n)
	}
}

func TestTimeoutAndCancellationCloseTheConnection(t *testing.T) {
	expect(t, serve(t, hang).tool(t), &wire.Call{Operation: "op", Timeout: 500 * time.Millisecond}, "timeout/unknown/0")

	ctx, cancel := context.WithCancel(t.Context())
	m := serve(t, func(w http.ResponseWriter, r *http.Request) { cancel(); hang(w, r) })
	if got := outcome(m.tool(t).Handle(ctx, newCall("1"))); got != "cancelled/unknown/0" {
		t.Errorf("got %s", got)
	}
}

func TestImpatientCallsLeaveThePoolUsable(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			hang(w, r)
		}
	})
	tool := m.tool(t, func(c *httptool.Config) { c.Endpoint.ConnectionPool = &wire.Pool{MaxSize: 1} })
	for range 20 {
		if _, err := tool.Handle(t.Context(), &wire.Call{Operation: "slow", Timeout: time.Millisecond}); !errors.Is(err, wire.Timeout) {
			t.Fatalf("got %v", err)
		}
		expect(t, tool, newCall("1"), "null")
	}
}

func TestCheck(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "/health?deep=1" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	for path, healthy := range map[string]bool{"": true, "/health?deep=1": true, "/other": false} {
		tool := m.tool(t, func(c *httptool.Config) { c.Endpoint.Heartbeat = &wire.Heartbeat{Path: path} })
		if err := tool.Check(t.Context()); (err == nil) != healthy {
			t.Errorf("%q gave %v", path, err)
		}
	}
}

func TestCredentialsReachOnlyTheEndpoint(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `"%s %s %s"`, password, r.FormValue("key"), r.Header.Get("X-Key"))
	})
	e := expect(t, m.tool(t, func(c *httptool.Config) {
		c.Endpoint.Transport.BaseURL = strings.Replace(m.URL, "//", "//me:secret-1@", 1) + "?key=secret-2"
		c.Endpoint.Auth = &wire.Auth{Mode: wire.AuthHeader, Header: "X-Key", SecretID: "key"}
		c.Secrets = func(string, egress.Use) (string, error) { return "secret-3", nil }
	}), newCall("1"), "agent_error/yes/401")
	if string(e.Agent) != `"[redacted] [redacted] [redacted]"` || strings.Contains(e.Message, "secret") {
		t.Errorf("got %v with %s", e.Message, e.Agent)
	}
	_, err := httptool.New(httptool.Config{Endpoint: wire.Endpoint{Transport: &wire.Transport{BaseURL: "http://me:secret@host:port"}}})
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a bad URL gave %v", err)
	}
}

func TestSuccessesLoseAnEchoedCredential(t *testing.T) {
	const key = "31415926535897"
	tool := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.FormValue("type"))
		fmt.Fprint(w, strings.ReplaceAll(r.FormValue("body"), "KEY", r.Header.Get("X-API-Key")))
	}).tool(t, func(c *httptool.Config) {
		c.Endpoint.Auth = &wire.Auth{Mode: wire.AuthHeader, SecretID: "key"}
		c.Secrets = func(string, egress.Use) (string, error) { return key, nil }
		c.Capabilities = func(string) *wire.Capability { return &wire.Capability{HTTP: &wire.HTTPBinding{Method: "GET"}} }
	})
	for payload, want := range map[string]string{
		`{"type":"application/json","body":"{\"key\": \"KEY\"}"}`: `{"key": "[redacted]"}`,
		`{"type":"application/json","body":"{\"key\": KEY}"}`:     "invalid_response/yes/200",
		`{"type":"text/plain","body":"got KEY"}`:                  `"got [redacted]"`,
		`{"type":"text/event-stream","body":"data: got KEY\n\n"}`: `"got [redacted]"`,
	} {
		expect(t, tool, newCall(payload), want)
	}
}

func BenchmarkHandle(b *testing.B) {
	tool, call := serve(b, echo).tool(b), newCall(`"`+strings.Repeat("x", 200)+`"`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := tool.Handle(b.Context(), call); err != nil {
			b.Fatal(err)
		}
	}
}
