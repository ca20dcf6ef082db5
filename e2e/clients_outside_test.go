//go:build outside

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/transport/wire"
)

// pythonClient needs a python with the SDK's dependencies, and runs the SDK from its source.
var pythonClient = clientKind{"python", func(t *testing.T, service string, env []string) *clientAgent {
	env = append(env, "PYTHONDONTWRITEBYTECODE=1", "PYTHONPATH="+filepath.Join("..", "sdk", "python", "src"))
	agent, _ := startAgentProgram(t, service, env, testbed.Command("python", filepath.Join("testdata", "clients", "agent.py"), service))
	return agent
}}

func TestOutsideClientsBehaveAlike(t *testing.T) {
	t.Parallel()
	testClientDirectly(t, pythonClient)
}

func TestOutsideClientsBehindAnIdleCutter(t *testing.T) {
	t.Parallel()
	testClientBehindAnIdleCutter(t, pythonClient)
}

func TestOutsideClientsBehindNginx(t *testing.T) {
	t.Parallel()
	f := shared(t)
	nginx, err := testbed.StartNginx(t.Context(), t.TempDir(), f.Hubs("us")...)
	check(t, err)
	t.Cleanup(func() { check(t, nginx.Close()) })
	eachClient(t, func(t *testing.T, kind clientKind) {
		name := "proxied-" + kind.name
		credsDir, err := f.IssueBearer(t.Context(), "us", name, nginx.CA)
		check(t, err)
		t.Cleanup(func() { check(t, os.RemoveAll(credsDir)) })
		testClientBehaviour(t, kind.launch(t, name, credsDir, nginx.Address))
	}, goClient, reachletClient, pythonClient)
}

func TestOutsideClientsOutliveTheirHubs(t *testing.T) { testClientsOutliveTheirHubs(t, pythonClient) }

func TestOutsideClientsShareOneTrace(t *testing.T) {
	t.Parallel()
	f := shared(t)
	caller := connect(t, f, issue(t, f, "us", "chain-caller", wire.Grants{}), f.Hub("us-3"))
	start := func(kind clientKind, hub *testbed.Hub) *clientAgent {
		name := "chain-" + kind.name
		agent := kind.launch(t, name, issue(t, f, hub.Region, name, wire.Grants{}), hub.API)
		check(t, f.WaitForService(t.Context(), f.CredsDir("us", "chain-caller"), name))
		return agent
	}
	start(reachletClient, f.Hub("eu-2"))
	start(goClient, f.Hub("eu-1"))
	call := start(pythonClient, f.Hub("us-1")).call("nest", `{"route":["chain-go","chain-reachlet"]}`)
	call.TraceID = freshTraceID()
	result, err := caller.Invoke(t.Context(), call, nil)
	check(t, err)
	wantText(t, string(result.Response), `["chain-python","chain-go","chain-reachlet"]`)

	printed := succeed(t, as(t, f.AdminDir("us"))("", "trace", call.TraceID))
	shape := regexp.MustCompile(`(?ms)^chain-caller → chain-python\.nest +us +us-3 +ok .*` +
		`^└ chain-python → chain-go\.nest +us +us-1 +ok .*^ +└ chain-go → chain-reachlet\.nest +eu +eu-1 +ok `)
	if t.Log("\n" + printed); !shape.MatchString(printed) {
		t.Error("the trace is not one chain")
	}
}
