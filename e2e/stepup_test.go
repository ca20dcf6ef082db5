package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/pquerna/otp/totp"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// guardedBank is a service in us whose sensitive operations pay and sweep are governed by rules.
type guardedBank struct {
	t    *testing.T
	name string
	runs atomic.Int32
	// payers are one caller, connected to each hub of its home.
	payers                 []*reach.Client
	payer, approver, admin func(stdin string, args ...string) testbed.Output
}

func startGuardedBank(t *testing.T, name, payerHome, payAction string) *guardedBank {
	f := shared(t)
	approves := wire.Grants{Roles: []string{"approver"}}
	payerDir := issue(t, f, payerHome, name+"-payer", approves)
	b := &guardedBank{
		t: t, name: name,
		payer: as(t, payerDir), approver: as(t, issue(t, f, "us", name+"-approver", approves)), admin: as(t, f.AdminDir("us")),
	}
	succeed(t, b.admin("", "policy", "apply", "-f", writeFile(t, name+".policy", fmt.Sprintf(`
policy "%[1]s-pay"   { match { service == "%[1]s" operation == "pay" }   action { %[2]s } }
policy "%[1]s-sweep" { match { service == "%[1]s" operation == "sweep" } action { effect = "allow" risk = off } }
`, name, payAction))))
	count := func(context.Context, any) (int32, error) { return b.runs.Add(1), nil }
	provide(t, f, f.Hub("us-1"), reach.Definition{
		Service: name, Samples: &wire.Samples{Redact: []string{"card"}},
		Capabilities: []wire.Capability{{Name: "pay", Sensitive: true}, {Name: "sweep", Sensitive: true}},
	}, reach.Func("pay", count), reach.Func("sweep", count))
	check(t, f.WaitForService(t.Context(), payerDir, name))
	for _, hub := range f.Hubs(payerHome) {
		b.payers = append(b.payers, connect(t, f, payerDir, hub))
	}
	return b
}

func (b *guardedBank) call(hub int, operation, payload string) error {
	_, err := b.payers[hub%len(b.payers)].Invoke(b.t.Context(), reach.Call{Service: b.name, Operation: operation, Payload: reach.JSON(payload)}, nil)
	return err
}

// held returns the id of the approval that a payment waits for.
func (b *guardedBank) held(hub int, payload string) string {
	b.t.Helper()
	err := b.call(hub, "pay", payload)
	refusal, _ := errors.AsType[*wire.Error](err)
	if !errors.Is(err, wire.ApprovalRequired) || refusal.Executed != wire.No || refusal.ApprovalID == "" || refusal.Region != "us" {
		b.t.Fatalf("paying %s: got %#v, want approval_required from us", payload, err)
	}
	return refusal.ApprovalID
}

func (b *guardedBank) wantRuns(want int32) {
	b.t.Helper()
	if got := b.runs.Load(); got != want {
		b.t.Fatalf("the bank ran %d calls, want %d", got, want)
	}
}

func TestApprovalWorksOnceForItsPayload(t *testing.T) {
	b := startGuardedBank(t, "once-bank", "us", `effect = "approve"`)
	const payment = `{"eur":9007199254740993,"card":"4111-1111","note":"\u001b[2J"}`
	id := b.held(0, payment)
	if again := b.held(1, payment); again != id {
		t.Fatalf("the same call opened %s and %s", id, again)
	}
	list := succeed(t, b.approver("", "approvals", "list", "--caller", "once-bank-payer"))
	wantText(t, list, id, "once-bank-payer@us", "once-bank.pay", "once-bank-pay ", "9007199254740993", "[redacted]")
	if strings.Contains(list, "4111") || strings.Contains(list, "\x1b") {
		t.Fatalf("the list shows too much: %q", list)
	}
	fail(t, b.payer("", "approvals", "approve", id), "another approver")
	fail(t, as(t, issue(t, shared(t), "us", "once-bank-clerk", wire.Grants{}))("", "approvals", "approve", id), "needs the role")
	succeed(t, b.approver("", "approvals", "approve", id))

	b.held(2, strings.Replace(payment, "993", "992", 1))
	check(t, b.call(2, "pay", `{"note": "\u001b[2J", "card": "4111-1111", "eur": 9007199254740993}`))
	succeed(t, b.admin("", "approvals", "deny", b.held(0, payment)))
	if err := b.call(1, "pay", payment); !errors.Is(err, wire.PermissionDenied) {
		t.Fatalf("a denied call got %v", err)
	}
	b.wantRuns(1)
	eventually(t, "the decisions to be audited", func() bool {
		log := succeed(t, b.admin("", "audit", "export"))
		return strings.Contains(log, "approvals.approve") && strings.Contains(log, "approvals.deny")
	})
}

func TestHubsRaceForAnApproval(t *testing.T) {
	b := startGuardedBank(t, "race-bank", "us", `effect = "approve"`)
	const payment = `{"eur":5}`
	for round := range int32(5) {
		succeed(t, b.approver("", "approvals", "approve", b.held(0, payment)))
		var racing sync.WaitGroup
		for hub := range 3 {
			racing.Go(func() {
				if err := b.call(hub, "pay", payment); err != nil && !errors.Is(err, wire.ApprovalRequired) {
					t.Errorf("a loser got %v", err)
				}
			})
		}
		racing.Wait()
		b.wantRuns(round + 1)
	}
}

func TestApprovalWithTOTPForACallerAbroad(t *testing.T) {
	b := startGuardedBank(t, "totp-bank", "eu", `effect = "allow" require_mfa = true`)
	id := b.held(0, `{}`)
	fail(t, as(t, shared(t).AdminDir("eu"))("", "approvals", "approve", id), "another region")
	fail(t, b.approver("", "approvals", "approve", id), "--code")
	fail(t, b.approver("", "approvals", "approve", id, "--code", "123456"), "reach auth totp totp-bank-approver")
	fail(t, b.approver("", "auth", "totp", "totp-bank-approver"), "needs the role admin")
	fail(t, b.admin("", "auth", "totp", "totp-bank"), "not an approver")

	var enrolled wire.TOTPSecret
	check(t, json.Unmarshal([]byte(succeed(t, b.admin("", "auth", "totp", "totp-bank-approver", "--json"))), &enrolled))
	wantText(t, enrolled.URI, "otpauth://totp/", enrolled.Secret)
	code, err := totp.GenerateCode(enrolled.Secret, time.Now())
	check(t, err)
	fail(t, b.approver("", "approvals", "approve", id, "--code", code+"0"), "code is wrong")
	succeed(t, b.approver("", "approvals", "approve", id, "--code", code, "--hub", shared(t).Hub("us-2").API))
	check(t, b.call(1, "pay", `{}`))
	fail(t, b.approver("", "approvals", "approve", b.held(2, `{}`), "--code", code, "--hub", shared(t).Hub("us-3").API), "has been used")
	b.wantRuns(1)
}

func TestRiskHoldsABurstOverThreeHubs(t *testing.T) {
	b := startGuardedBank(t, "risk-bank", "us", `effect = "allow"`)
	// The first two hubs take the burst. The third can only know of it from them.
	for n := range 100 {
		if err := b.call(n%2, "pay", `{}`); err != nil && (n < 10 || !errors.Is(err, wire.ApprovalRequired)) {
			t.Fatalf("call %d: %v", n, err)
		}
	}
	b.held(0, `{}`)
	eventually(t, "the third hub to hear of the burst", func() bool {
		var result wire.CheckResult
		check(t, b.payers[2].Request(t.Context(), wire.MethodCheck, wire.CheckQuery{Service: b.name, Operation: "pay"}, &result))
		return result.Effect == "approve"
	})
	succeed(t, b.approver("", "approvals", "approve", b.held(2, `{"urgent":true}`)))
	check(t, b.call(1, "pay", `{"urgent":true}`))
	for n := range 100 {
		check(t, b.call(n, "sweep", `{}`))
	}
}
