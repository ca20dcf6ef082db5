package mcpclient_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-reach/reach/transport/mcpclient"
	"github.com/agent-reach/reach/transport/mcpclient/mcptest"
	"github.com/agent-reach/reach/transport/wire"
)

func TestMain(m *testing.M) {
	if os.Getenv("SERVE_MCP") != "" {
		mcptest.ServeStdio()
		return
	}
	m.Run()
}

// gateway is a client that knows its server's operations.
type gateway struct {
	*mcpclient.Client
	t         testing.TB
	described wire.Definition
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains[T ~string | ~[]byte](t testing.TB, got T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(got), part) {
			t.Errorf("%q is not in %s", part, got)
		}
	}
}

func at(t testing.TB, handler http.Handler) mcpclient.Config {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return mcpclient.Config{Endpoint: wire.Endpoint{Transport: &wire.Transport{Type: wire.TransportMCP, BaseURL: server.URL + "/mcp"}}}
}

func fixtureCommand() mcpclient.Config {
	return mcpclient.Config{Command: &mcpclient.Command{Args: os.Args[:1], Env: map[string]string{"SERVE_MCP": "1"}}}
}

func open(t testing.TB, config mcpclient.Config) *gateway {
	t.Helper()
	g := &gateway{t: t}
	config.Capabilities = g.operation
	var err error
	g.Client, err = mcpclient.New(config)
	must(t, err)
	t.Cleanup(g.Close)
	return g
}

func (g *gateway) describe() *gateway {
	g.t.Helper()
	var err error
	g.described, err = g.Describe(g.t.Context())
	must(g.t, err)
	return g
}

func (g *gateway) operation(name string) *wire.Capability {
	if i := slices.IndexFunc(g.described.Capabilities, func(c wire.Capability) bool { return c.Name == name }); i >= 0 {
		return &g.described.Capabilities[i]
	}
	return nil
}

func (g *gateway) call(operation, payload string) jsontext.Value {
	g.t.Helper()
	reply, err := g.Handle(g.t.Context(), &wire.Call{Operation: operation, Payload: []byte(payload)})
	must(g.t, err)
	return reply.Response
}

func (g *gateway) fail(call wire.Call, reason wire.Reason, executed wire.Executed) wire.Error {
	g.t.Helper()
	_, err := g.Handle(g.t.Context(), &call)
	e, ok := errors.AsType[*wire.Error](err)
	if !ok || e.Reason != reason || e.Executed != executed {
		g.t.Fatalf("got %#v, want %s, executed %s", err, reason, executed)
	}
	return *e
}

func streamable(s *mcptest.Server, options mcp.StreamableHTTPOptions) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, &options)
}

func olderSSE(s *mcptest.Server) http.Handler {
	return mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return s.Server }, nil)
}

// inEveryWay runs test against the official server on each transport. The server is nil for a command.
func inEveryWay(t *testing.T, test func(t *testing.T, config mcpclient.Config, s *mcptest.Server)) {
	t.Parallel()
	for name, serve := range map[string]func(*mcptest.Server) http.Handler{
		"sessions": func(s *mcptest.Server) http.Handler { return streamable(s, mcp.StreamableHTTPOptions{}) },
		"stateless": func(s *mcptest.Server) http.Handler {
			return streamable(s, mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
		},
		"sse":   olderSSE,
		"stdio": nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if s := mcptest.New(); serve != nil {
				test(t, at(t, serve(s)), s)
			} else {
				test(t, fixtureCommand(), nil)
			}
		})
	}
}

func TestToolsAndResourcesAreDescribedAndCalled(t *testing.T) {
	inEveryWay(t, func(t *testing.T, config mcpclient.Config, _ *mcptest.Server) {
		config.Limits = wire.DefaultLimits()
		config.Limits.MessageBytes = 64 << 10
		g := open(t, config).describe()
		must(t, g.Check(t.Context()))
		if !g.operation("echo").Idempotent || g.operation("work").Idempotent || g.described.Description != "A server for tests." {
			t.Errorf("described as %+v", g.described)
		}
		contains(t, g.call("echo", "{\"n\":\r\n9007199254740993, \"place\": \"库存\"}"), "9007199254740993")
		contains(t, g.call("resources/read", `{"uri":"test://note"}`), "a note")
		contains(t, g.fail(wire.Call{Operation: "resources/read", Payload: []byte(`{"uri":"test://none"}`)}, wire.AgentError, wire.Yes).Agent, `"code"`)
		e := g.fail(wire.Call{Operation: "fail"}, wire.AgentError, wire.Yes)
		contains(t, e.Message, "out of stock")
		contains(t, e.Agent, `"isError":true`)
		g.fail(wire.Call{Operation: "echo", Payload: []byte(`[1]`)}, wire.InvalidPayload, wire.No)

		reply, err := g.Handle(t.Context(), &wire.Call{Operation: "meta", Meta: []byte(`{"mcp":{"name":"fail","_meta":{"team":"blue"}}}`)})
		must(t, err)
		contains(t, reply.Response, "blue")

		var calls sync.WaitGroup
		for _, n := range []string{"101", "202", "303", "404", "505", "606"} {
			calls.Go(func() {
				reply, _ := g.Handle(t.Context(), &wire.Call{Operation: "echo", Payload: []byte(`{"n":` + n + `}`)})
				contains(t, reply.Response, `"n":`+n)
			})
		}
		calls.Wait()

		if _, err := g.Handle(t.Context(), &wire.Call{Operation: "large", Payload: []byte(`{"bytes":200000}`)}); err == nil {
			t.Error("an answer over the limit passed")
		}
		contains(t, g.call("echo", `{"n":1}`), `"n":1`)
		g.Close()
		g.fail(wire.Call{Operation: "echo"}, wire.NoAvailableAgent, wire.No)
	})
}

func TestProgressCancellationAndTimeout(t *testing.T) {
	inEveryWay(t, func(t *testing.T, config mcpclient.Config, s *mcptest.Server) {
		g := open(t, config).describe()
		var progress []byte
		_, err := g.Handle(t.Context(), &wire.Call{Operation: "work", Progress: wire.ProgressFunc(func(data jsontext.Value) { progress = append(progress, data...) })})
		must(t, err)
		contains(t, progress, `{"progress":1,"total":2}{"log":{`, "nearly")

		ctx, cancel := context.WithCancel(t.Context())
		_, err = g.Handle(ctx, &wire.Call{Operation: "hang", Progress: wire.ProgressFunc(func(jsontext.Value) { cancel() })})
		if !errors.Is(err, wire.Cancelled) {
			t.Errorf("got %v", err)
		}
		if s != nil {
			<-s.Cancelled
		}
		g.fail(wire.Call{Operation: "hang", Timeout: 300 * time.Millisecond}, wire.Timeout, wire.Unknown)
		if s != nil {
			<-s.Cancelled
		}
	})
}

func TestChangesAreHeard(t *testing.T) {
	inEveryWay(t, func(t *testing.T, config mcpclient.Config, _ *mcptest.Server) {
		g, changed := open(t, config), make(chan struct{}, 64)
		ctx, cancel := context.WithCancel(t.Context())
		var listening sync.WaitGroup
		defer listening.Wait()
		defer cancel()
		listening.Go(func() { g.Listen(ctx, func() { changed <- struct{}{} }) })
		<-changed
		g.call("grow", "{}")
		for <-changed; g.describe().operation("grown") == nil; {
			<-changed
		}
	})
}

func TestAnOlderServersRequestsAreAnswered(t *testing.T) {
	t.Parallel()
	g := open(t, at(t, streamable(mcptest.New(), mcp.StreamableHTTPOptions{})))
	contains(t, g.call("ask", "{}"), "takes no requests from servers")
}

func TestTheCallAfterARestartWorks(t *testing.T) {
	t.Parallel()
	var current atomic.Pointer[http.Handler]
	g := open(t, at(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*current.Load()).ServeHTTP(w, r) })))
	for _, options := range []mcp.StreamableHTTPOptions{{}, {JSONResponse: true}, {Stateless: true}, {}} {
		current.Store(new(streamable(mcptest.New(), options)))
		contains(t, g.call("echo", `{"n":7}`), `"n":7`)
	}
}

func BenchmarkCall(b *testing.B) {
	g := open(b, at(b, streamable(mcptest.New(), mcp.StreamableHTTPOptions{}))).describe()
	for b.Loop() {
		g.call("echo", `{"n":7}`)
	}
}
