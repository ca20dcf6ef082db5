package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/registry/toolname"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func TestMCPServerSpeaksEveryRevisionOnEveryWayIn(t *testing.T) {
	f := shared(t)
	dir := issue(t, f, "us", "mcps-any", wire.Grants{})
	type parcel struct {
		KG int `json:"kg"`
	}
	var cancelled atomic.Int32
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "mcps-post", ACL: []string{"mcps-any@us"}, Capabilities: []wire.Capability{{Name: "weigh", Idempotent: true}}},
		reach.Func("weigh", func(_ context.Context, p parcel) (parcel, error) { return p, nil }),
		reach.Func("库存.查询", func(_ context.Context, names []string) (int, error) { return len(names), nil }),
		reach.Func("wait", func(ctx context.Context, _ parcel) (bool, error) {
			err := reach.Progress(ctx, "waiting")
			<-ctx.Done()
			cancelled.Add(1)
			return false, err
		}))
	check(t, f.WaitForService(t.Context(), dir, "mcps-post"))
	door := readyReachlet(t, dir, "local_auth: none\n")
	settings := parse[struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}](t, []byte(succeed(t, as(t, dir)("", "mcp", "--print-config")))).MCPServers["reach"]
	if !filepath.IsAbs(settings.Command) {
		t.Fatalf("the command is %q", settings.Command)
	}

	for _, revision := range mcpRevisions {
		for way, transport := range map[string]mcp.Transport{
			"hubs":     mcpViaHubs(t, dir, "/mcp", revision),
			"reachlet": &mcp.StreamableClientTransport{Endpoint: door.URL + "/mcp"},
			"stdio":    &mcp.CommandTransport{Command: testbed.Command(settings.Command, settings.Args...)},
		} {
			t.Run(revision+"/"+way, func(t *testing.T) {
				u := newMCPUser(t, transport, revision)
				tools, counter := u.tools("mcps-post"), toolname.Of("mcps-post", "库存.查询")
				wantText(t, tools["mcps-post__weigh"], `"idempotentHint":true`, `"inputSchema":{"`, `"outputSchema":{"`)
				wantText(t, tools[counter], `"required":["payload"]`)
				wantText(t, u.call("mcps-post__weigh", `{"kg":2}`, nil), `"structuredContent":{"kg":2}`, `"text":"{\"kg\":2}"`)
				wantText(t, u.call(counter, `{"payload":["a","b"]}`, nil), `"structuredContent":{"payload":2}`)
				wantText(t, u.call("mcps-post__weigh", `{"kg":"x"}`, nil), `"isError":true`, "invalid_payload", "/kg", "did not run")

				before := cancelled.Load()
				ctx, cancel := context.WithCancel(t.Context())
				ended := make(chan error)
				go func() {
					_, err := u.CallTool(ctx, &mcp.CallToolParams{Name: "mcps-post__wait", Meta: mcp.Meta{"progressToken": 7}})
					ended <- err
				}()
				eventually(t, "progress", func() bool { return u.progress.Load() == 1 })
				if cancel(); <-ended == nil {
					t.Fatal("the cancelled call succeeded")
				}
				eventually(t, "the provider to stop", func() bool { return cancelled.Load() > before })
				wantText(t, u.call("mcps-post__weigh", `{"kg":3}`, nil), `{"kg":3}`)
			})
		}
	}
}

func TestMCPServerShowsOnlyWhatPolicyAllows(t *testing.T) {
	f := shared(t)
	dir := issue(t, f, "us", "mcps-admin", wire.Grants{Roles: []string{"admin"}})
	admin := as(t, dir)
	var operations []reach.Operation
	for _, name := range []string{"open", "vetoed", "heavy", "held", "rationed"} {
		operations = append(operations, reach.Func(name, func(context.Context, struct{}) (string, error) { return name, nil }))
	}
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "mcps-far", ACL: []string{"mcps-admin@us"}}, operations[:3]...)
	provide(t, f, f.Hub("us-1"), reach.Definition{Service: "mcps-near"}, operations[2:]...)
	check(t, f.WaitForService(t.Context(), dir, "mcps-far"))
	succeed(t, admin("", "policy", "apply", "-f", writeFile(t, "mcps.policy", `
policy mcps-veto   { match { service mcps-far operation vetoed } action { effect deny reason "Ask the data team" } }
policy mcps-heavy  { match { service mcps-far operation heavy payload.kg > 30 } action { effect deny } }
policy mcps-held   { match { service mcps-near operation held policy_hint.from mcps-admin } action { effect approve } }
policy mcps-ration { match { service mcps-near operation rationed policy_hint.from mcps-admin } action { effect allow quota "1/day" } }`)))

	u := newMCPUser(t, mcpViaHubs(t, dir, "/mcp", mcpRevisions[0]), mcpRevisions[0])
	want := []string{"mcps-far__heavy", "mcps-far__open", "mcps-near__held", "mcps-near__rationed"}
	if got := slices.Sorted(maps.Keys(u.tools("mcps-"))); !slices.Equal(got, want) {
		t.Fatalf("listed %v, want %v", got, want)
	}
	trace := freshTraceID()
	wantText(t, u.call("mcps-far__vetoed", `{}`, mcp.Meta{"reach/trace_id": trace, "reach/intent": "prying"}), `"isError":true`, "Ask the data team")
	eventually(t, "the denial's record", func() bool {
		return regexp.MustCompile(trace + `.*permission_denied`).MatchString(succeed(t, admin("", "audit", "export", "--service", "mcps-far")))
	})
	wantText(t, succeed(t, admin("", "audit", "export", "--service", "mcps-far")), `"via":"mcp"`, "prying")
	wantText(t, u.call("mcps-near__heavy", `{}`, nil), "permission_denied")
	wantText(t, u.call("mcps-near__held", `{}`, nil), "reach approvals approve ", `"approval_id"`)
	wantText(t, u.call("mcps-near__rationed", `{}`, nil), `"text":"rationed"`)
	wantText(t, u.call("mcps-near__rationed", `{}`, nil), "quota_exceeded", "Retry after")
	wantText(t, u.call("mcps-far__open", `{}`, mcp.Meta{"reach/idempotency-key": "k"}), "unknown key")

	searcher := newMCPUser(t, mcpViaHubs(t, dir, "/mcp?mode=search", mcpRevisions[1]), mcpRevisions[1])
	if got := slices.Sorted(maps.Keys(searcher.tools(""))); !slices.Equal(got, []string{"call", "search"}) {
		t.Fatalf("search mode lists %v", got)
	}
	var found string
	eventually(t, "a hit", func() bool {
		found = searcher.call("search", `{"query":"mcps far open vetoed"}`, nil)
		return strings.Contains(found, "mcps-far__open")
	})
	if strings.Contains(found, "vetoed") {
		t.Fatalf("search shows a denied tool: %s", found)
	}
	wantText(t, searcher.call("call", `{"name":"mcps-far__open"}`, nil), `"text":"open"`)
	wantText(t, searcher.call("call", `{"name":"mcps-far__gone"}`, nil), `"isError":true`, "there is no tool")
}

func TestMCPServerPagesAcrossRegionsAndTellsOfChanges(t *testing.T) {
	f := shared(t)
	dir := issue(t, f, "us", "mcps-pager", wire.Grants{})
	var users []*mcpUser
	for _, revision := range []string{"2026-07-28", "2025-11-25", "2024-11-05"} {
		users = append(users, newMCPUser(t, mcpViaHubs(t, dir, "/mcp/mcps-many", revision), revision))
	}
	for region, first := range map[string]int{"us": 0, "eu": 600} {
		provide(t, f, f.Hubs(region)[0], reach.Definition{Service: "mcps-many", ACL: []string{"mcps-pager@us"}}, numberedOperations(first, 1200)...)
	}
	for _, u := range users {
		eventually(t, "a notification", func() bool { return u.changes.Load() > 0 })
		eventually(t, "every tool, once", func() bool { return len(u.tools("op-")) == 1800 })
		wantText(t, u.call("op-1799", `{"n":1}`, nil), `"structuredContent":{"n":1}`)
	}
}

func numberedOperations(first, count int) (operations []reach.Operation) {
	type input struct {
		N int `json:"n" description:"A number that comes back as it is"`
	}
	for i := range count {
		operations = append(operations, reach.Func(fmt.Sprint("op-", first+i), func(_ context.Context, in input) (input, error) { return in, nil }))
	}
	return operations
}

func TestMCPServerKeepsDigitsAndRunsAKeyOnce(t *testing.T) {
	f := shared(t)
	dir := issue(t, f, "us", "mcps-payer", wire.Grants{})
	var runs atomic.Int32
	provide(t, f, f.Hub("us-1"), reach.Definition{Service: "mcps-till", ACL: []string{"mcps-payer"}, Capabilities: []wire.Capability{{Name: "pay", Once: true}}},
		reach.RawFunc("pay", func(_ context.Context, payload reach.JSON) (reach.JSON, error) {
			runs.Add(1)
			return payload, nil
		}))
	check(t, f.WaitForService(t.Context(), dir, "mcps-till"))
	const amount = `{"cents": 123456789012345678901234567890.10}`
	pay := request("tools/call", `{"name":"pay","arguments":`+amount+`,"_meta":{"reach/idempotency_key":"`+freshTraceID()+`"}}`)
	for _, hub := range f.Hubs("us") {
		status, answer := newRawClient(t, dir).post(hub.API, "/mcp/mcps-till", pay)
		if wantText(t, string(answer), `"structuredContent":{"cents"`, "123456789012345678901234567890.10}}"); status != http.StatusOK || runs.Load() != 1 {
			t.Fatalf("status %d after %d runs", status, runs.Load())
		}
	}
}
