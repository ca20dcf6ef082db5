package e2e

import (
	"strings"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func TestARemovedHubLeavesItsQuotaShareToTheOthers(t *testing.T) {
	f := private(t, testbed.Options{Regions: []string{"us"}})
	admin := func(stdin string, args ...string) testbed.Output {
		return f.CLI(t.Context(), stdin, append(args, "--creds", f.AdminDir("us"), "--hub", f.Hub("us-1").API)...)
	}
	fail(t, admin("", "cluster", "remove", "us-9"), "no hub")
	check(t, f.Hub("us-3").Kill())
	fail(t, admin("", "cluster", "remove", "us-2"), "no running majority")
	succeed(t, admin("", "cluster", "remove", "us-3"))
	if status := succeed(t, admin("", "cluster", "status")); strings.Contains(status, "us-3") {
		t.Fatal(status)
	}

	succeed(t, admin("policy few { action { effect allow  quota 30/hour } }", "policy", "apply", "-f", "-"))
	provide(t, f, f.Hub("us-2"), reach.Definition{Service: "metered"}, echo())
	client, served := connect(t, f, issue(t, f, "us", "spender", wire.Grants{}), f.Hub("us-1")), 0
	for range 40 {
		if _, err := client.Invoke(t.Context(), reach.Call{Service: "metered", Operation: "echo"}, nil); err == nil {
			served++
		}
	}
	if served != 30 {
		t.Fatalf("%d calls passed a quota of 30", served)
	}
}
