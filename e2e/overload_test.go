package e2e

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// limitMetric reads reach_limit_KIND for one limit.
func limitMetric(t *testing.T, hub *testbed.Hub, kind, limit string) float64 {
	t.Helper()
	metrics, err := hub.Get(t.Context(), "/metrics")
	check(t, err)
	_, rest, _ := strings.Cut(metrics, fmt.Sprintf("reach_limit_%s{limit=%q} ", kind, limit))
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(line, 64)
	check(t, err)
	return value
}

func quotedBytes(size int) string { return `"` + strings.Repeat("x", size) + `"` }

// crampedHubs is a federation with small limits, in which us-1 serves "cramped" to greedy and modest.
type crampedHubs struct {
	*testbed.Federation
	hub            *testbed.Hub
	greedy, modest *rawClient
}

const crampedBytes = 256 << 10

func TestSmallLimits(t *testing.T) {
	f := private(t, testbed.Options{Settings: fmt.Sprintf(
		"limits: {identity_bytes: %d, identity_connections: 6, calls_in_flight: 4, json_depth: 9, batch_calls: 3, message_bytes: 300000}\n", crampedBytes)})
	c := crampedHubs{Federation: f, hub: f.Hub("us-1")}
	hold := reach.RawFunc("hold", func(ctx context.Context, _ reach.JSON) (reach.JSON, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	inflate := reach.RawFunc("inflate", func(context.Context, reach.JSON) (reach.JSON, error) {
		return reach.JSON(quotedBytes(crampedBytes)), nil
	})
	provide(t, f, c.hub, reach.Definition{Service: "cramped", Version: "1", ACL: []string{"greedy", "modest"}}, echo(), hold, inflate)
	modest := issue(t, f, "us", "modest", wire.Grants{})
	check(t, f.WaitForService(t.Context(), modest, "cramped"))
	greedy := issue(t, f, "us", "greedy", wire.Grants{})

	for name, test := range map[string]func(crampedHubs, *testing.T){
		"bytes": crampedHubs.testBytes, "answers": crampedHubs.testAnswers, "connections": crampedHubs.testConnections,
		"streams": crampedHubs.testStreams, "messages": crampedHubs.testMessages,
	} {
		t.Run(name, func(t *testing.T) {
			c.greedy, c.modest = newRawClient(t, greedy), newRawClient(t, modest)
			test(c, t)
		})
		eventually(t, "all room to be free after "+name, func() bool {
			return limitMetric(t, c.hub, "used", "hub_bytes") == 0 && limitMetric(t, c.hub, "used", "identity_connections") <= 1
		})
	}
}

func crampedCall(operation, payload string) string {
	return request("reach.call.invoke", fmt.Sprintf(`{"service":"cramped","operation":%q,"payload":%s}`, operation, payload))
}

func crampedTool(operation, arguments string) string {
	return request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, operation, arguments))
}

func (c crampedHubs) testBytes(t *testing.T) {
	socket := c.greedy.dial(c.hub.API)
	socket.send(crampedCall("hold", quotedBytes(crampedBytes-wire.CallBytes-2000)))
	eventually(t, "the call to be held", func() bool { return limitMetric(t, c.hub, "used", "identity_bytes") > crampedBytes/2 })
	wantError(t, socket.ask(crampedCall("echo", "{}")), 503, "overloaded", "no")

	for _, payload := range []string{"{}", `{"a":` + quotedBytes(100<<10) + `}`} {
		for path, body := range map[string]string{
			"/rpc":         crampedCall("echo", payload),
			"/route":       `{"target_capability":"cramped.echo","payload":` + payload + `}`,
			"/mcp/cramped": crampedTool("echo", payload),
			"/a2a/cramped": request("SendMessage", `{"message":{"messageId":"m","role":"ROLE_USER","metadata":{"skill":"echo"},"parts":[{"data":`+payload+`}]}}`),
		} {
			if _, answer := c.greedy.post(c.hub.API, path, body); !strings.Contains(string(answer), "limits.identity_bytes") {
				t.Errorf("%s answered the greedy caller %.300s", path, answer)
			}
			if status, answer := c.modest.post(c.hub.API, path, body); status != http.StatusOK || strings.Contains(string(answer), "overloaded") {
				t.Errorf("%s answered the modest caller %.300s", path, answer)
			}
		}
	}
	for _, other := range []string{"us-2", "eu-1"} {
		// The call is for us-1, whichever hub it comes through.
		answer := c.greedy.rpc(c.Hub(other).API, crampedCall("echo", "{}"))
		wantError(t, answer, 503, "overloaded", "no")
		wantText(t, answer.Error.Message, "limits.identity_bytes")
		wantResponse(t, c.modest.rpc(c.Hub(other).API, crampedCall("echo", "{}")), "{}")
	}
	_, opened := c.greedy.post(c.hub.API, "/poll", "")
	path := "/poll/" + parse[struct{ Session string }](t, opened).Session
	c.greedy.post(c.hub.API, path+"?seq=1", "\x1e"+crampedCall("echo", "{}")+"\n")
	line, err := c.open(t, c.greedy, http.MethodGet, path).ReadString('\n')
	check(t, err)
	wantText(t, line, "limits.identity_bytes")
	c.open(t, c.greedy, http.MethodDelete, path)
	if limitMetric(t, c.hub, "refusals_total", "identity_bytes") == 0 {
		t.Error("no refusal was counted")
	}
}

// open makes a request without a body, whose answer stays open until the test ends.
func (c crampedHubs) open(t *testing.T, client *rawClient, method, path string) *bufio.Reader {
	r, err := http.NewRequestWithContext(t.Context(), method, "https://"+c.hub.API+path, http.NoBody)
	check(t, err)
	r.Header = client.header()
	r.Header.Set("Accept", "text/event-stream")
	response, err := client.http.Do(r)
	check(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return bufio.NewReader(response.Body)
}

func (c crampedHubs) testAnswers(t *testing.T) {
	wantError(t, c.greedy.dial(c.hub.API).ask(crampedCall("inflate", "{}")), 503, "overloaded", "yes")
	wantError(t, c.greedy.rpc(c.hub.API, crampedCall("inflate", "{}")), 503, "overloaded", "yes")
}

func (c crampedHubs) testConnections(t *testing.T) {
	var socket *rawSocket
	for range 6 {
		socket = c.greedy.dial(c.hub.API)
	}
	if _, status := c.greedy.handshake(c.hub.API); status != http.StatusServiceUnavailable {
		t.Errorf("a seventh WebSocket got status %d", status)
	}
	for _, path := range []string{"/rpc", "/route", "/poll", "/mcp", "/a2a/cramped"} {
		if status, answer := c.greedy.post(c.hub.API, path, "{}"); status != http.StatusServiceUnavailable || !strings.Contains(string(answer), "limits.identity_connections") {
			t.Errorf("%s answered %d %s", path, status, answer)
		}
	}
	wantResponse(t, c.modest.dial(c.hub.API).ask(crampedCall("echo", "1")), "1")
	check(t, socket.conn.CloseNow())
	eventually(t, "the place to be free", func() bool { return c.greedy.rpc(c.hub.API, crampedCall("echo", "1")).Error == nil })
}

func (c crampedHubs) testStreams(t *testing.T) {
	endpoint := func(client *rawClient) string {
		for events := c.open(t, client, http.MethodGet, "/mcp/cramped"); ; {
			line, err := events.ReadString('\n')
			check(t, err)
			if path, ok := strings.CutPrefix(line, "data: "); ok {
				return strings.TrimSpace(path)
			}
		}
	}
	want := func(client *rawClient, hub *testbed.Hub, path, body string, status int) {
		t.Helper()
		if got, answer := client.post(hub.API, path, body); got != status {
			t.Errorf("%s got %d %s, want %d", body, got, answer, status)
		}
	}
	full := endpoint(c.greedy)
	for id := range 4 {
		want(c.greedy, c.hub, full, strings.Replace(crampedTool("hold", "{}"), "7", strconv.Itoa(id), 1), http.StatusAccepted)
	}
	want(c.greedy, c.hub, full, crampedTool("echo", "{}"), http.StatusServiceUnavailable)
	for _, hub := range c.Hubs("us") {
		want(c.modest, hub, endpoint(c.modest), crampedTool("echo", "{}"), http.StatusAccepted)
	}
	want(c.modest, c.hub, "/mcp/cramped?stream=ended", crampedTool("hold", "{}"), http.StatusNotFound)
	for id := range 4 {
		want(c.greedy, c.hub, full, notification("notifications/cancelled", fmt.Sprintf(`{"requestId":%d}`, id)), http.StatusAccepted)
	}
}

func (c crampedHubs) testMessages(t *testing.T) {
	socket, call := c.greedy.dial(c.hub.API), crampedCall("echo", "1")
	refused := func(limit, text string) {
		t.Helper()
		if e := socket.ask(text).Error; e == nil || e.Data.Executed != "no" || !strings.Contains(e.Message, "limits."+limit) {
			t.Errorf("%s: got %+v", limit, e)
		}
	}
	refused("message_bytes", crampedCall("echo", quotedBytes(300_000)))
	refused("json_depth", crampedCall("echo", strings.Repeat("[", 10)+strings.Repeat("]", 10)))
	refused("batch_calls", "["+strings.Repeat(call+",", 3)+call+"]")
	for range 4 {
		socket.send(crampedCall("hold", "1"))
	}
	refused("calls_in_flight", call)
}

func TestCallersTakeTurnsAtAFullPool(t *testing.T) {
	f := shared(t)
	hub := f.Hub("us-1")
	arrived, proceed := make(chan string), make(chan struct{})
	tool := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case arrived <- r.Header.Get("Reach-From"):
			<-proceed
		case <-t.Context().Done():
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	t.Cleanup(tool.Close)
	defer close(proceed)
	definition := fmt.Sprintf("service: narrow\nversion: 1\nacl: [narrow-flooder, narrow-user]\ncapabilities: [{name: echo}]\n"+
		"transport: {type: http, base_url: %q}\nconnection_pool: {max_size: 1}\n", tool.URL)
	succeed(t, f.CLI(t.Context(), definition, "registry", "register", "-f", "-", "--creds", f.AdminDir("us")))
	flooder := issue(t, f, "us", "narrow-flooder", wire.Grants{})
	check(t, f.WaitForService(t.Context(), flooder, "narrow"))
	const flood = 200
	socket := newRawClient(t, flooder).dial(hub.API)
	for range flood {
		socket.send(invokeEcho("narrow", "{}"))
	}
	user := newRawClient(t, issue(t, f, "us", "narrow-user", wire.Grants{})).dial(hub.API)
	user.send(invokeEcho("narrow", "{}"))
	user.ask(request(wire.MethodHello, "{}"))
	for served := 0; <-arrived != "narrow-user"; served++ {
		if served == flood-1 {
			t.Fatal("the user waited behind the whole flood")
		}
		proceed <- struct{}{}
	}
}
