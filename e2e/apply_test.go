package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/apply"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// deployment is a folder for `reach apply`, with a region of its own to prune.
type deployment struct {
	*testing.T
	f   *testbed.Federation
	dir string
}

func newDeployment(t *testing.T) deployment {
	return deployment{t, private(t, testbed.Options{Binary: binary, Regions: []string{"us"}, HubsPerRegion: 1}), t.TempDir()}
}

func (d deployment) write(name, format string, args ...any) {
	check(d.T, os.WriteFile(filepath.Join(d.dir, name), fmt.Appendf(nil, format, args...), 0o600))
}

func (d deployment) remove(names ...string) {
	for _, name := range names {
		check(d.T, os.Remove(filepath.Join(d.dir, name)))
	}
}

func (d deployment) reach(args ...string) testbed.Output {
	output := d.f.CLI(d.Context(), "", append(args, "--creds", d.f.AdminDir("us"))...)
	output.Stdout = strings.Join(strings.Fields(output.Stdout), " ")
	return output
}

func (d deployment) apply(flags ...string) testbed.Output {
	return d.reach(append([]string{"apply", "-f", d.dir}, flags...)...)
}

func (d deployment) applies(flags string, lines ...string) {
	d.Helper()
	wantText(d.T, succeed(d.T, d.apply(strings.Fields(flags)...)), lines...)
	wantText(d.T, succeed(d.T, d.apply(strings.Fields(flags)...)), "Nothing to do")
}

// tool returns the URL of a tool that answers with its name, and serves schemas.
func (d deployment) tool(name string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/schema" {
			fmt.Fprint(w, `{"input_schema":{"type":"object"}}`)
		} else {
			fmt.Fprintf(w, "%q", name)
		}
	}))
	d.Cleanup(server.Close)
	return server.URL
}

const appliedShipping = "---\n{service: ship, version: %s, capabilities: [{name: quote, schema: {type: object, maxProperties: 1.0e1}}], transport: {base_url: %q}}\n"

func TestApplyMakesARegionEqualToAFolder(t *testing.T) {
	d := newDeployment(t)
	a, b, hub := d.tool("a"), d.tool("b"), d.f.Hubs("us")[0]
	ann := connect(t, d.f, issue(t, d.f, "us", "ann", wire.Grants{Provide: []string{"old*"}}))
	issue(t, d.f, "us", "bob", wire.Grants{Roles: []string{"agent", "auditor"}})
	provide(t, d.f, hub, reach.Definition{Service: "own", ACL: []string{"ann"}}, echo())
	answer := func(service, operation string) (got any) {
		_, err := ann.Invoke(t.Context(), reach.Call{Service: service, Operation: operation}, &got)
		check(t, err)
		return got
	}
	fail(t, d.apply("--prune"), "nothing is applied or pruned")

	d.write("ship.yaml", appliedShipping+appliedShipping, "1", a, "1", b)
	d.write("served.yaml", "{service: served, acl: [ann], capabilities: [{name: echo}]}")
	d.write("stock.yaml", "{agent_id: stock, endpoint: %q, capabilities: [stock.check], schema_url: %q}", a, a+"/schema")
	d.write("quotes.policy", "policy q { match { service ship  policy_hint.from ann  payload.kg != 9 } action { effect allow } }\n"+
		"policy all { match { service ship } action { effect allow  quota 1000/min } }")
	d.write("access.yaml", "grants:\n  ann: {provide: ['new*'], jq: true}\n  nobody: {}\n  admin: {}\n  bob: {roles: [king]}\nshifts:\n  ship: {2: 100}")
	fail(t, d.apply(), "access.yaml:3: nobody holds", "access.yaml:4: this would take the admin role", "access.yaml:5: there is no role", "access.yaml:7: ship will have no")
	d.write("access.yaml", "grants:\n  ann: {provide: ['new*'], jq: true}\nshifts:\n  ship: {%q: 100}", b)
	wantText(t, succeed(t, d.apply("--dry-run")), "create service ship 1", "Nothing was written")
	d.applies("", "create service ship 1", "create rules quotes", "change grants ann +provide:new* +jq -provide:old*", "leave grants bob", "create shift ship")
	if got := answer("ship", "quote"); got != "b" {
		t.Fatalf("the shift sent the call to %v", got)
	}

	provide(t, d.f, hub, reach.Definition{Service: "served"}, echo())
	d.write("ship.yaml", appliedShipping+appliedShipping, "1", a, "2", b)
	d.write("access.yaml", "shifts:\n  ship: {1: 100, 2: 0}")
	d.remove("stock.yaml")
	d.applies("", "remove endpoint ship 1 "+b, "create service ship 2", "change shift ship", "leave service stock", "unchanged service served")
	if got := answer("ship", "quote"); got != "a" {
		t.Fatalf("the shift sent the call to %v", got)
	}

	d.write("ship.yaml", appliedShipping, "2", b)
	d.remove("access.yaml", "served.yaml", "quotes.policy")
	d.applies("--prune", "remove service ship 1", "remove service stock", "remove rules quotes", "remove grants bob -role:auditor",
		"remove grants ann", "remove shift ship", "leave service served 1 not in the files, but agents serve it")
	answer("own", "echo")
	answer("served", "echo")
	wantText(t, succeed(t, d.apply("--json")), `"changes": 0`)
}

// probingHub runs a probe after each request, and can fail a method.
type probingHub struct {
	*reach.Client
	probe   func()
	failing string
}

func (h probingHub) Request(ctx context.Context, method string, params, result any) error {
	if method == h.failing {
		return errors.New("the network went away")
	}
	defer h.probe()
	return h.Client.Request(ctx, method, params, result)
}

func TestApplyOpensNoGapBetweenWrites(t *testing.T) {
	d := newDeployment(t)
	a, b := d.tool("a"), d.tool("b")
	ann := connect(t, d.f, issue(t, d.f, "us", "ann", wire.Grants{}))
	const service, deny = "---\n{service: s, version: %d, acl: [ann], capabilities: [{name: x}, {name: y}, {name: z}], transport: {base_url: %q}}\n",
		"rules: [{match: {operation: %s}, action: {effect: deny}}]"
	d.write("s.yaml", service, 1, a)
	d.write("first.yaml", deny, "x")
	d.write("second.yaml", deny, "y")
	d.applies("")

	d.write("s.yaml", service+service+"---\nshifts: {s: {1: 100, 2: 0}}", 1, a, 2, b)
	d.write("first.yaml", deny, "y")
	d.write("second.yaml", deny, "x")
	hub := probingHub{Client: connect(t, d.f, d.f.AdminDir("us")), failing: wire.MethodPolicyDelete, probe: func() {
		for _, operation := range []string{"x", "y", "z", "z", "z", "z"} {
			var got string
			_, err := ann.Invoke(t.Context(), reach.Call{Service: "s", Operation: operation}, &got)
			if operation == "z" && got != "a" || operation != "z" && !errors.Is(err, wire.PermissionDenied) {
				t.Errorf("%s between two writes: %q, %v", operation, got, err)
			}
		}
	}}
	files, err := apply.Read(d.dir)
	check(t, err)
	plan, err := files.Plan(t.Context(), hub, false)
	check(t, err)
	wantText(t, fmt.Sprint(plan.Run(t.Context(), hub)), "applying again finishes the rest")
	d.applies("", "remove rules reach-apply-guard", "unchanged rules first")
}
