package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/telemetry/spans/spanstest"
	"github.com/agent-reach/reach/internal/tracecontext"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/mcpclient/mcptest"
	"github.com/agent-reach/reach/transport/wire"
)

const tracedPayload = `{"text":"confidential"}`

// tracingRig is a federation that sends its spans to a receiver. In it, front
// (in us) calls back (in eu), which answers with the traceparent that it got.
type tracingRig struct {
	f         *testbed.Federation
	receiver  *spanstest.Receiver
	callerDir string
	caller    *reach.Client
}

func TestTracing(t *testing.T) {
	r := &tracingRig{receiver: spanstest.Start(t)}
	r.f = private(t, testbed.Options{Binary: binary, Settings: fmt.Sprintf("tracing: {endpoint: %q}\n", r.receiver.URL)})
	everyone := []string{"*@*"}
	provide(t, r.f, r.f.Hub("eu-2"), reach.Definition{Service: "back", ACL: everyone},
		reach.Func("ask", func(ctx context.Context, _ map[string]any) (string, error) {
			return reach.Info(ctx).Traceparent + " " + reach.Info(ctx).Tracestate, nil
		}))
	front := connect(t, r.f, issue(t, r.f, "us", "front", wire.Grants{}), r.f.Hub("us-1"))
	_, err := front.Provide(t.Context(), reach.Definition{Service: "front", ACL: everyone},
		reach.Func("ask", func(ctx context.Context, payload map[string]any) (string, error) {
			return reach.Invoke[string](ctx, front, reach.Call{Service: "back", Operation: "ask", Payload: payload})
		}))
	check(t, err)
	r.callerDir = issue(t, r.f, "us", "traced", wire.Grants{})
	r.caller = connect(t, r.f, r.callerDir, r.f.Hub("us-2"))
	check(t, errors.Join(r.f.WaitForService(t.Context(), r.callerDir, "front"), r.f.WaitForService(t.Context(), r.callerDir, "back")))

	t.Run("nested", r.testNested)
	t.Run("ways in", r.testWaysIn)
	t.Run("ways out", r.testWaysOut)
	for _, span := range r.receiver.Spans("") {
		if strings.Contains(span.String(), "confidential") {
			t.Errorf("a span holds the payload: %v", span.Span)
		}
	}
}

// callerSpan returns a traceparent whose trace no other test uses.
func callerSpan(name string) tracecontext.Parent {
	return tracecontext.Parent{Trace: tracecontext.TraceOf(name), Span: 0xca11e5, Flags: tracecontext.Sampled}
}

// descent waits for a trace that is one line of so many spans below parent,
// and whose last span is the one that the provider was told of.
func (r *tracingRig) descent(t *testing.T, parent tracecontext.Parent, length int, told string) (line []string) {
	t.Helper()
	trace, above := fmt.Sprintf("%x", parent.Trace), ""
	if parent.Span != 0 {
		above = fmt.Sprintf("%016x", parent.Span)
	}
	eventually(t, "the spans of "+told, func() bool { return len(r.receiver.Spans(trace)) >= length })
	spans := r.receiver.Spans(trace)
	for range spans {
		i := slices.IndexFunc(spans, func(s spanstest.Span) bool { return s.Parent == above })
		if i < 0 {
			t.Fatalf("after %v nothing hangs under %q: %v", line, above, spans)
		}
		line, above = append(line, spans[i].GetName()+"@"+spans[i].Values["reach.region"]), spans[i].ID
	}
	wantText(t, told, "00-"+trace+"-"+above+"-01")
	return line
}

func (r *tracingRig) testNested(t *testing.T) {
	ask := func(traceID, traceparent string) string {
		told, err := reach.Invoke[string](t.Context(), r.caller, reach.Call{
			Service: "front", Operation: "ask", Payload: reach.JSON(tracedPayload), TraceID: traceID, Traceparent: traceparent,
		})
		check(t, err)
		return told
	}
	unsampled := callerSpan("unsampled")
	unsampled.Flags = 0
	wantText(t, ask("t-0", unsampled.String()), fmt.Sprintf("00-%x-", unsampled.Trace), "-00 ")

	want := []string{"front.ask@us", "attempt front.ask@us", "back.ask@us", "forward back.ask@us", "back.ask@eu", "attempt back.ask@eu"}
	for parent, told := range map[tracecontext.Parent]string{
		{Trace: tracecontext.TraceOf("t-1")}: ask("t-1", ""),
		{Trace: tracecontext.TraceOf("t-2")}: ask("t-2", "00-malformed"),
		callerSpan("joined"):                 ask("t-1", callerSpan("joined").String()),
	} {
		if got := r.descent(t, parent, len(want), told); !slices.Equal(got, want) {
			t.Errorf("under %s came %v, want %v", parent, got, want)
		}
	}
	if spans := r.receiver.Spans(fmt.Sprintf("%x", unsampled.Trace)); len(spans) > 0 {
		t.Errorf("a trace that is not sampled has the spans %v", spans)
	}
}

// post sends a request whose trace context is in its headers, unless body has a place for it.
func (r *tracingRig) post(t *testing.T, path, body, traceparent string) string {
	t.Helper()
	client := newRawClient(t, r.callerDir)
	filled := strings.ReplaceAll(body, "TRACE", fmt.Sprintf(`"traceparent":%q,"tracestate":"a=b"`, traceparent))
	post, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+r.f.Hub("us-3").API+path, strings.NewReader(filled))
	check(t, err)
	if post.Header = client.header(); filled == body {
		post.Header.Set("Traceparent", traceparent)
		post.Header.Set("Tracestate", "a=b")
	}
	response, err := client.http.Do(post)
	check(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	check(t, err)
	wantText(t, string(answer), "-01 a=b")
	return string(answer)
}

func (r *tracingRig) testWaysIn(t *testing.T) {
	const params = `"service":"back","operation":"ask","payload":` + tracedPayload
	told := map[string]string{}
	for name, way := range map[string]struct{ path, body string }{
		"rpc":          {"/rpc", request(wire.MethodInvoke, "{"+params+"}")},
		"rpc params":   {"/rpc", request(wire.MethodInvoke, "{"+params+",TRACE}")},
		"batch":        {"/rpc", request("reach.call.batch_invoke", `{"calls":[{`+params+`}]}`)},
		"batch params": {"/rpc", request("reach.call.batch_invoke", `{"calls":[{`+params+`,TRACE}]}`)},
		"route":        {"/route", `{"target_capability":"back.ask","payload":{}}`},
		"mcp":          {"/mcp", request("tools/call", `{"name":"back__ask","arguments":{}}`)},
		"mcp meta":     {"/mcp/back", request("tools/call", `{"name":"ask","arguments":{},"_meta":{TRACE}}`)},
		"a2a":          {"/a2a/back", request("SendMessage", `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"data":{}}]}}`)},
	} {
		told[name] = r.post(t, way.path, way.body, callerSpan(name).String())
	}
	proxy := startPollBalancer(t, forbidUpgrade, r.f.Hubs("us")...)
	polling := connectVia(t, bearerFor(t, r.f, "traced-polling", proxy.ca), proxy.address)
	var err error
	told["poll"], err = reach.Invoke[string](t.Context(), polling, reach.Call{Service: "back", Operation: "ask", Traceparent: callerSpan("poll").String()})
	check(t, err)
	sidecar := launchReachlet(t, "", "REACH_CREDS="+r.callerDir)
	check(t, sidecar.WaitReady(t.Context()))
	told["reachlet"] = askReachlet(t, sidecar, http.StatusOK, "/route", `{"target_capability":"back.ask"}`,
		map[string]string{"Traceparent": callerSpan("reachlet").String()})

	for name, answer := range told {
		t.Run(name, func(t *testing.T) { r.descent(t, callerSpan(name), 4, answer) })
	}
}

func (r *tracingRig) testWaysOut(t *testing.T) {
	heard := make(chan string, 8)
	tool := besideReachlet(t, func(w http.ResponseWriter, request *http.Request) {
		heard <- request.Header.Get("Traceparent")
		answerWithTheBody(w, request)
	})
	readyReachlet(t, issue(t, r.f, "us", "beside", wire.Grants{}), reachletConfig("beside", tool, "{operation: ask}"))
	server := mcptest.New()
	server.Add("ask", func(_ context.Context, request *mcp.CallToolRequest) (string, error) {
		heard <- fmt.Sprint(request.Params.Meta["traceparent"])
		return "", nil
	})
	for service, rest := range map[string]string{
		"tool":  fmt.Sprintf("transport: {type: http, base_url: %q}\ncapabilities: [{name: ask}]", tool),
		"queue": fmt.Sprintf("transport: {type: nats, base_url: %q}\ncapabilities: [{name: ask}]", tracedQueue(t, heard)),
		"tools": fmt.Sprintf("transport: {type: mcp, url: %q}", serveUpstreamMCP(t, server).URL),
		"poet":  fmt.Sprintf("transport: {type: a2a, url: %q}", tracedPoet(t, heard)),
	} {
		succeed(t, r.f.CLI(t.Context(), "service: "+service+"\nacl: [traced]\n"+rest, "registry", "register", "-f", "-", "--creds", r.f.AdminDir("us")))
	}
	told := map[string]string{}
	for service, operation := range map[string]string{"tool": "ask", "queue": "ask", "tools": "ask", "poet": "send_message", "beside": "ask"} {
		check(t, r.f.WaitForService(t.Context(), r.callerDir, service))
		_, err := r.caller.Invoke(t.Context(), reach.Call{
			Service: service, Operation: operation, Payload: reach.JSON(tracedPayload), Traceparent: callerSpan(service).String(),
		}, nil)
		if check(t, err); len(heard) == 0 {
			t.Fatalf("%s answered without hearing the call", service)
		}
		told[service] = <-heard
	}
	for service, traceparent := range told {
		t.Run(service, func(t *testing.T) { r.descent(t, callerSpan(service), 2, traceparent) })
	}
}

// tracedQueue returns the URL of a NATS subject whose subscriber tells heard each traceparent.
func tracedQueue(t *testing.T, heard chan<- string) string {
	server, err := natsd.NewServer(&natsd.Options{Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true})
	check(t, err)
	server.Start()
	t.Cleanup(server.Shutdown)
	if !server.ReadyForConnections(patience) {
		t.Fatal("the NATS server did not start")
	}
	worker, err := nats.Connect(server.ClientURL(), nats.NoReconnect())
	check(t, err)
	t.Cleanup(worker.Close)
	_, err = worker.Subscribe("ask", func(m *nats.Msg) {
		heard <- m.Header.Get("traceparent")
		_ = m.Respond([]byte("{}"))
	})
	check(t, errors.Join(err, worker.Flush()))
	return server.ClientURL() + "/ask"
}

// tracedPoet returns the URL of an A2A agent that tells heard each traceparent.
func tracedPoet(t *testing.T, heard chan<- string) string {
	poet := a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(&a2aPoet{}))
	return besideReachlet(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet {
			a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
				Name: "Poet", Version: "1",
				SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface("http://"+request.Host, a2a.TransportProtocolJSONRPC)},
			}).ServeHTTP(w, request)
			return
		}
		heard <- request.Header.Get("Traceparent")
		poet.ServeHTTP(w, request)
	})
}
