package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	waysParams = `{"service":"ways","operation":"weigh","payload":%s}`
	waysRules  = `
policy ways-heavy { match { service == "ways"  payload.kg == 500 } action { effect = "deny" } }
policy ways-metered { match { service == "ways" } action { effect = "allow"  quota = "2/hour" } }`
)

// wayIn prepares a caller with a name of its own. Its calls give the answer or the error as text.
type wayIn func(t *testing.T, f *testbed.Federation, name string) (call func(payload string) string)

func wayByPost(hub, path, body string) wayIn {
	return func(t *testing.T, f *testbed.Federation, name string) func(string) string {
		client := newRawClient(t, wayCaller(t, f, name))
		return func(payload string) string {
			_, answer := client.post(f.Hub(hub).API, path, fmt.Sprintf(body, payload))
			return string(answer)
		}
	}
}

func wayCaller(t *testing.T, f *testbed.Federation, name string) string {
	dir := issue(t, f, "us", name, wire.Grants{})
	check(t, f.WaitForService(t.Context(), dir, "ways"))
	return dir
}

func wayBySDK(t *testing.T, client *reach.Client) func(string) string {
	return func(payload string) string {
		var response string
		_, err := client.Invoke(t.Context(), reach.Call{Service: "ways", Operation: "weigh", Payload: reach.JSON(payload)}, &response)
		return fmt.Sprint(response, err)
	}
}

func wayByWebSocket(t *testing.T, f *testbed.Federation, name string) func(string) string {
	return wayBySDK(t, connect(t, f, wayCaller(t, f, name)))
}

func wayByPolling(t *testing.T, f *testbed.Federation, name string) func(string) string {
	proxy := startPollBalancer(t, forbidUpgrade, f.Hubs("us")...)
	return wayBySDK(t, connectVia(t, bearerFor(t, f, name, proxy.ca), proxy.address))
}

func wayByReachlet(t *testing.T, f *testbed.Federation, name string) func(string) string {
	r := launchReachlet(t, "", "REACH_CREDS="+wayCaller(t, f, name))
	check(t, r.WaitReady(t.Context()))
	return func(payload string) string {
		_, answer, err := r.Do(t.Context(), http.MethodPost, "/rpc", request(wire.MethodInvoke, fmt.Sprintf(waysParams, payload)), nil)
		check(t, err)
		return answer
	}
}

func TestEveryWayInIsGovernedAlike(t *testing.T) {
	f := shared(t)
	type parcel struct {
		KG      int  `json:"kg"`
		Fragile bool `json:"fragile,omitzero"`
	}
	var executed atomic.Int64
	provide(t, f, f.Hub("us-1"), reach.Definition{Service: "ways"}, reach.Func("weigh", func(context.Context, parcel) (string, error) {
		executed.Add(1)
		return "weighed", nil
	}))
	succeed(t, f.CLI(t.Context(), waysRules, "policy", "apply", "--name", "ways", "-f", "-", "--creds", f.AdminDir("us")))
	t.Cleanup(func() {
		succeed(t, f.CLI(context.Background(), "", "policy", "delete", "ways", "--creds", f.AdminDir("us")))
	})

	// Refused calls come first, to show that they cost no quota.
	steps := []struct{ payload, answer, status string }{
		{`{"kg":500}`, "permission_denied", "permission_denied"},
		{`{"kg":1,"fragile":"very"}`, "invalid_payload", "invalid_payload"},
		{`{"kg":1}`, "weighed", "ok"},
		{`{"kg":2}`, "weighed", "ok"},
		{`{"kg":3}`, "quota_exceeded", "quota_exceeded"},
	}
	for _, way := range []struct {
		name, via string
		open      wayIn
	}{
		{"ws", "ws", wayByWebSocket},
		{"rpc", "rpc", wayByPost("us-2", "/rpc", request(wire.MethodInvoke, waysParams))},
		{"route", "route", wayByPost("us-2", "/route", `{"target_capability":"ways.weigh","payload":%s}`)},
		{"batch", "rpc", wayByPost("us-3", "/rpc", request("reach.call.batch_invoke", `{"calls":[`+waysParams+`]}`))},
		{"poll", "poll", wayByPolling},
		{"reachlet", "ws", wayByReachlet},
		{"mcp", "mcp", wayByPost("us-1", "/mcp", request("tools/call", `{"name":"ways__weigh","arguments":%s}`))},
		{"mcp-service", "mcp", wayByPost("us-2", "/mcp/ways", request("tools/call", `{"name":"weigh","arguments":%s}`))},
		{"mcp-search", "mcp", wayByPost("us-3", "/mcp?mode=search", request("tools/call", `{"name":"call","arguments":{"name":"ways__weigh","arguments":%s}}`))},
		{"a2a", "a2a", wayByPost("us-2", "/a2a/ways", request("SendMessage", `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"data":%s}]}}`))},
		{"abroad", "peer", wayByPost("eu-2", "/rpc", request(wire.MethodInvoke, waysParams))},
	} {
		t.Run(way.name, func(t *testing.T) {
			caller, before := "ways-"+way.name, executed.Load()
			call := way.open(t, f, caller)
			var want []string
			for _, step := range steps {
				wantText(t, call(step.payload), step.answer)
				want = append(want, "weigh "+way.via+" "+step.status)
			}
			if ran := executed.Load() - before; ran != 2 {
				t.Errorf("the provider ran %d calls, want 2", ran)
			}
			var got []string
			eventually(t, "the audit lines", func() bool {
				got = waysAudited(t, f, caller)
				return len(got) >= len(want)
			})
			if !slices.Equal(got, want) {
				t.Errorf("the audit log has\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		})
	}
}

func waysAudited(t *testing.T, f *testbed.Federation, caller string) (lines []string) {
	exported := succeed(t, as(t, f.AdminDir("us"))("", "audit", "export", "--service", "ways", "--from", caller))
	for line := range bytes.Lines([]byte(exported)) {
		record := parse[struct{ Operation, Via, Status string }](t, line)
		lines = append(lines, record.Operation+" "+record.Via+" "+record.Status)
	}
	return lines
}
