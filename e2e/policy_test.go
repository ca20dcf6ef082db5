package e2e

import (
	"errors"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func TestPolicyCommandsGovernCallsAcrossRegions(t *testing.T) {
	f := shared(t)
	provide(t, f, f.Hub("eu-2"), reach.Definition{Service: "scales", ACL: []string{"weigher@us"}}, echo())
	dir := issue(t, f, "us", "weigher", wire.Grants{})
	check(t, f.WaitForService(t.Context(), dir, "scales"))
	client := connect(t, f, dir)
	policy := func(region, stdin string, args ...string) testbed.Output {
		return f.CLI(t.Context(), stdin, append(append([]string{"policy"}, args...), "--creds", f.AdminDir(region))...)
	}
	// decidedBy gives the region and rule that deny a call, or nothing.
	decidedBy := func(kg string) string {
		_, err := client.Invoke(t.Context(), reach.Call{Service: "scales", Operation: "echo", Payload: reach.JSON(`{"kg":` + kg + `}`)}, nil)
		if denial, _ := errors.AsType[*reach.Error](err); errors.Is(err, reach.PermissionDenied) {
			return denial.Region + " " + denial.Rule
		}
		check(t, err)
		return ""
	}
	want := func(kg, denier string) {
		t.Helper()
		if got := decidedBy(kg); got != denier {
			t.Fatalf("%s kg: denied by %q, want %q", kg, got, denier)
		}
	}
	const limited = `policy light { match { service scales  from weigher@us  payload.kg <= 9007199254740992 } action { effect allow  quota 50/hour } }`
	checkArgs := []string{"check", "--service", "scales", "--op", "echo", "--from", "weigher", "--payload"}

	want("9007199254740993", "")
	succeed(t, policy("eu", limited, "apply", "--name", "scales", "-f", "-"))
	want("9007199254740992", "")
	want("9007199254740993", "eu default")
	wantText(t, succeed(t, policy("us", "", append(checkArgs, `{"kg":1}`)...)), "allow: weigher@us", "light", "49 left of 50/hour")
	denied := policy("us", "", append(checkArgs, `{"kg":"1"}`)...)
	fail(t, denied, "would be denied")
	wantText(t, denied.Stdout, `policy_hint.from == "weigher@us"`)

	fail(t, policy("eu", "policy x {\n match { servise scales } action { effect deny } }", "apply", "--name", "scales", "-f", "-"), "stdin:2:10", `"service"`)
	wantText(t, succeed(t, policy("eu", "", "show", "scales")), "revision 1", limited)
	wantText(t, policy("eu", "policy wide { match { service scales } action { effect allow } }", "lint", "-f", "-").Stdout, "every identity", "scales")

	succeed(t, policy("us", "rules: [{name: stay, match: {service: scales}, action: {effect: deny}}]", "apply", "--name", "scales", "-f", "-"))
	want("1", "us stay")
	succeed(t, policy("us", "", "delete", "scales"))
	succeed(t, policy("eu", "", "delete", "scales"))
	want("9007199254740993", "")
	succeed(t, policy("eu", "", "rollback", "scales"))
	want("9007199254740993", "eu default")
	succeed(t, policy("eu", "", "delete", "scales"))
	fail(t, f.CLI(t.Context(), limited, "policy", "apply", "-f", "-", "--creds", dir), "needs the role admin")
}

func TestPolicyOfAProviderIsCheckedAndHidden(t *testing.T) {
	f := shared(t)
	register := func(field string) testbed.Output {
		return f.CLI(t.Context(), "service: ruled-stock\ncapabilities: [{name: check}]\npolicy:\n  rules:\n  - action: {effect: allow, quota: 60/min}\n    match: {"+
			field+": ruled-reader}", "registry", "register", "-f", "-", "--creds", f.AdminDir("us"))
	}
	fail(t, register("form"), ":6:", `unknown field "form"`)
	succeed(t, register("from"))
	reader := issue(t, f, "us", "ruled-reader", wire.Grants{})
	wantText(t, succeed(t, f.CLI(t.Context(), "", "policy", "check", "--service", "ruled-stock", "--op", "CHECK", "--creds", reader)),
		"allow", "ruled-stock:#1", "60 left of 60/min")
	var detail wire.ServiceDetail
	check(t, connect(t, f, reader).Request(t.Context(), wire.MethodGet, wire.ServiceQuery{Service: "ruled-stock"}, &detail))
	if detail.Policy != nil {
		t.Fatal("a caller can read the rules of a provider")
	}
}
