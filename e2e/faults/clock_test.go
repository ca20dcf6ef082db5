//go:build linux && outside

package faults

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func TestOutsideClocksMayDifferByFiveMinutes(t *testing.T) {
	skewable, err := testbed.BuildPatched(t.Context(), t.TempDir(), lab.SkewableClock()...)
	if err != nil {
		t.Fatal(err)
	}
	r := start(t, lab.Options{Options: testbed.Options{Binary: skewable}})
	ctx, us, eu := t.Context(), r.Hubs("us"), r.Hubs("eu")
	const half = 145 * time.Second
	fast, slow := us[0], us[1]
	r.harm(r.Skew(fast, half))
	r.harm(r.Skew(slow, -half))
	r.harm(r.Skew(eu[0], -half))
	r.check(slow.Kill()) // It shakes hands anew, and announces itself, at its own time.
	r.check(r.Restart(ctx, slow))
	admin := func(hub string, stdin string, args ...string) {
		t.Helper()
		if out := r.CLI(ctx, stdin, append(args, "--creds", r.AdminDir("us"), "--hub", hub)...); out.Status != 0 {
			t.Fatalf("%v: %s", args, out.Stderr)
		}
	}

	// The slowest hubs accept what the fastest has just issued.
	payer := r.CredsDir("us", "payer")
	admin(fast.API, "", "auth", "issue", "payer", "--out", payer)
	admin(slow.API, `policy held { match { service bank operation sweep } action { effect approve } }`, "policy", "apply", "-f", "-")
	var runs atomic.Int32
	count := func(context.Context, any) (int32, error) { return runs.Add(1), nil }
	_, err = r.connect(r.issue("us", "bank"), slow).Provide(ctx,
		reach.Definition{Service: "bank", ACL: []string{"payer@us"}, Capabilities: []reach.Capability{{Name: "pay", Once: true}}},
		reach.Func("pay", count), reach.Func("sweep", count))
	r.check(err)
	r.check(r.WaitForService(ctx, payer, "bank"))
	payers := []*reach.Client{r.connect(payer, slow), r.connect(payer, fast), r.connect(payer, eu[0])}
	pay := func() {
		t.Helper()
		for _, client := range payers {
			_, err := client.Invoke(ctx, reach.Call{Service: "bank", Operation: "pay", IdempotencyKey: "k"}, nil)
			r.check(err)
		}
	}
	pay()

	// An approval that the slowest hub opens and grants is good on the fastest, once.
	sweep := func(client *reach.Client) (approval string) {
		t.Helper()
		_, err := client.Invoke(ctx, reach.Call{Service: "bank", Operation: "sweep"}, nil)
		if !errors.Is(err, reach.ApprovalRequired) {
			r.check(err)
			return ""
		}
		return wire.Classify(err).ApprovalID
	}
	admin(slow.API, "", "approvals", "approve", sweep(payers[0]))
	if sweep(payers[1]) != "" || sweep(payers[0]) == "" {
		t.Error("the approval was not good for exactly one call")
	}

	// A once key lasts its hour even if a clock leaps past it.
	r.harm(r.Skew(fast, 61*time.Minute))
	if pay(); runs.Load() != 2 {
		t.Errorf("one payment and one sweep ran %d times", runs.Load())
	}

	// Beyond five minutes a hub says what is wrong, and so does the doctor.
	r.harm(r.Skew(slow, -10*time.Minute))
	r.harm(r.Skew(fast, 0))
	if out := r.CLI(ctx, "", "call", "bank", "pay", "--creds", r.caller, "--hub", slow.API); out.Status != 1 || !strings.Contains(out.Stderr, "clocks") {
		t.Errorf("a call to a hub that is ten minutes slow: %+v", out)
	}
	r.eventually("the doctor names the clock", func() bool {
		out := r.CLI(ctx, "", "doctor", "--creds", r.AdminDir("us"), "--hub", fast.API)
		return out.Status == 1 && strings.Contains(out.Stdout, "NTP")
	})
}
