package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

// awkward would change if anything on the way parsed and rewrote it.
const awkward = `{"n":9007199254740993, "max":18446744073709551615,"price":1.10,"名字":"库存查询 <&> \u00e9"}`

// rawPair issues a provider in eu and a caller in us, and registers the provider's echo.
func rawPair(t *testing.T, service string) (provider *rawSocket, caller *rawClient) {
	t.Helper()
	f := shared(t)
	caller = newRawClient(t, issue(t, f, "us", service+"-caller", wire.Grants{}))
	provider = newRawClient(t, issue(t, f, "eu", service, wire.Grants{Provide: []string{service + ".*"}})).dial(f.Hub("eu-2").API)
	provider.register(service, service+"-caller@us")
	check(t, f.WaitForService(t.Context(), f.CredsDir("us", service+"-caller"), service))
	return provider, caller
}

func TestRawClientIsCalledThroughEveryHub(t *testing.T) {
	provider, caller := rawPair(t, "raw")
	provider.serveEcho()
	for _, hub := range shared(t).Hubs() {
		call := invokeEcho("raw", awkward, `"policy_hint":{"from":"raw-caller","intent":"test","trace_id":"t-1"}`)
		for _, answer := range []message{caller.dial(hub.API).ask(call), caller.rpc(hub.API, call)} {
			wantResponse(t, answer, awkward)
			if r := answer.Result; string(answer.ID) != "7" || r.TraceID != "t-1" || r.Service != "raw" || r.Version != "1.10" || r.Region != "eu" || r.Attempts != 1 || r.Instance == "" {
				t.Errorf("through %s: id %s, result %+v", hub.Node, answer.ID, r)
			}
		}
		status, body := caller.post(hub.API, "/route", `{"request_id":"r-1","from":"raw-caller","target_capability":"raw.shared","payload":`+awkward+`}`)
		if status != http.StatusOK || !strings.Contains(string(body), awkward) || !parse[routeAnswer](t, body).OK {
			t.Errorf("/route through %s: %d %s", hub.Node, status, body)
		}
	}
}

type routeAnswer struct {
	OK            bool
	Error, Detail string
}

func TestUnknownNames(t *testing.T) {
	f := shared(t)
	caller, hub := newRawClient(t, issue(t, f, "us", "lost", wire.Grants{})), f.Hub("us-1").API
	wantError(t, caller.rpc(hub, invokeEcho("absent", "{}")), 404, "service_not_found", "no")
	status, body := caller.post(hub, "/route", `{"target_capability":"absent.echo","payload":{}}`)
	if answer := parse[routeAnswer](t, body); status != http.StatusServiceUnavailable || answer.OK || answer.Error != "no_available_agent" {
		t.Errorf("/route: %d %s", status, body)
	}
	if answer := caller.rpc(hub, request("reach.absent", "{}")); answer.Error == nil || answer.Error.Code != -32601 {
		t.Errorf("unknown method: %+v", answer.Error)
	}
}

func TestProviderSeesTheCallAndItsErrorComesBack(t *testing.T) {
	provider, caller := rawPair(t, "failing")
	socket := caller.dial(shared(t).Hub("us-1").API)
	socket.send(invokeEcho("failing", awkward, `"request_id":"r-9"`))
	call := provider.receive()
	if p := call.Params; call.Method != "reach.call.execute" || p.Service != "failing" || p.Operation != "echo" ||
		p.From != "failing-caller@us" || p.RequestID != "r-9" || p.TraceID != "r-9" || string(p.Payload) != awkward {
		t.Errorf("the provider got %s %+v", call.Method, p)
	}
	provider.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":1,"message":"out of stock"}}`, call.ID))
	answer := socket.receive()
	wantError(t, answer, 424, "agent_error", "yes")
	wantText(t, answer.Error.Message, "out of stock")
}

func TestProgressAndCancellationCrossRegions(t *testing.T) {
	provider, caller := rawPair(t, "slow")
	for way, giveUp := range map[string]func(*rawSocket){
		"cancel":     func(s *rawSocket) { s.send(notification("reach.call.cancel", `{"id":7}`)) },
		"disconnect": func(s *rawSocket) { _ = s.conn.CloseNow() },
	} {
		socket := caller.dial(shared(t).Hub("us-3").API)
		socket.send(invokeEcho("slow", "{}"))
		call := provider.receive()
		provider.send(notification("reach.call.progress", fmt.Sprintf(`{"id":%s,"data":%s}`, call.ID, awkward)))
		if got := socket.receive(); got.Method != "reach.call.progress" || string(got.Params.ID) != "7" || string(got.Params.Data) != awkward {
			t.Fatalf("want progress, got %+v", got)
		}
		giveUp(socket)
		if got := provider.receive(); got.Method != "reach.call.cancel" || string(got.Params.ID) != string(call.ID) {
			t.Fatalf("after a %s the provider got %+v", way, got)
		}
	}
}

func TestTimeoutCrossesRegions(t *testing.T) {
	provider, caller := rawPair(t, "stuck")
	socket := caller.dial(shared(t).Hub("us-2").API)
	socket.send(invokeEcho("stuck", "{}", `"timeout_ms":500`))
	call := provider.receive()
	wantError(t, socket.receive(), 504, "timeout", "unknown")
	if got := provider.receive(); got.Method != "reach.call.cancel" || string(got.Params.ID) != string(call.ID) {
		t.Fatalf("after the timeout the provider got %+v", got)
	}
}

func TestClosedConnectionTakesItsInstanceOut(t *testing.T) {
	provider, caller := rawPair(t, "leaving")
	socket := caller.dial(shared(t).Hub("us-1").API)
	socket.send(invokeEcho("leaving", "{}"))
	provider.receive()
	check(t, provider.conn.CloseNow())
	wantError(t, socket.receive(), 502, "all_agents_failed", "unknown")
	eventually(t, "the instance to be gone", func() bool {
		e := socket.ask(invokeEcho("leaving", "{}")).Error
		return e != nil && e.Data.Executed == "no"
	})
}
