package router_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/router/stepup"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
)

// desk keeps quota, approvals and risk as plain numbers, to show what the router charges and when.
type desk struct {
	spent, approvals, sensitive, denials int
}

func (d *desk) Take(_ context.Context, _ *wire.Caller, due []wire.Allowance) *wire.Error {
	if int64(d.spent) >= due[0].Count {
		return wire.Refuse(due[0].Exceeded, "spent")
	}
	d.spent++
	return nil
}

func (d *desk) Refund(*wire.Caller, []wire.Allowance) { d.spent-- }

func (d *desk) Left(_ context.Context, _ *wire.Caller, a wire.Allowance) int64 {
	return a.Count - int64(d.spent)
}

func (d *desk) Require(_ context.Context, request *stepup.Request) *wire.Error {
	if d.approvals > 0 {
		return nil
	}
	return &wire.Error{Reason: wire.ApprovalRequired, Executed: wire.No, Rule: request.Rule}
}

func (d *desk) Spend(context.Context, *stepup.Request) *wire.Error {
	d.approvals--
	return nil
}

func (d *desk) Score(*wire.Caller) int { return d.sensitive * stepup.HighRisk / 3 }
func (d *desk) Denied(*wire.Caller)    { d.denials++ }

func (d *desk) Sensitive(caller *wire.Caller) int {
	d.sensitive++
	return d.Score(caller)
}

// govern puts rules, written as JSON, in force.
func (r *region) govern(rules string) {
	r.t.Helper()
	set := &wire.RuleSet{Name: "test"}
	err := json.Unmarshal([]byte(rules), &set.Rules)
	if err == nil {
		r.policy, err = policy.Compile(r.Region, []*wire.RuleSet{set})
	}
	if err != nil {
		r.t.Fatal(err)
	}
}

func TestACallPaysOnceHoweverOftenItIsTried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		us := newRegion(t, "us")
		us.define(idempotent)
		us.govern(`[{"name":"held","action":{"effect":"approve","quota":"9/min"}}]`)
		us.provide("bad", "1", failing(errBroken))
		us.provide("good", "1", echo)
		us.desk.approvals = 1
		if reply := us.mustCall(); reply.Attempts != 2 || us.desk != (desk{spent: 1}) || !slices.Equal(us.records[0].Rules, []string{"held"}) {
			t.Fatalf("%d attempts cost %+v under %q", reply.Attempts, us.desk, us.records[0].Rules)
		}
	})
}

func TestARefusedCallPaysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		us := newRegion(t, "us")
		us.define()
		us.govern(`[{"action":{"effect":"approve","quota":"1/min"}}]`)
		us.mustFail(wire.NoAvailableAgent, wire.No)
		p := us.provide("i", "1", failing(errRefused))
		us.mustFail(wire.ApprovalRequired, wire.No)
		if us.desk != (desk{}) {
			t.Fatalf("waiting cost %+v", us.desk)
		}
		us.desk = desk{spent: 1, approvals: 1}
		if us.mustFail(wire.QuotaExceeded, wire.No); us.desk.approvals != 1 || p.calls.Load() != 0 {
			t.Fatalf("a full quota left %+v", us.desk)
		}
		us.desk.spent = 0
		if us.mustFail(wire.AllAgentsFailed, wire.No); us.desk.spent != 0 {
			t.Fatal("a call that reached no provider kept its quota")
		}
	})
}

func TestRiskHoldsOnlySensitiveCalls(t *testing.T) {
	us := newRegion(t, "us")
	us.define(func(d *wire.Definition) {
		d.Capabilities = []wire.Capability{{Name: "op", Sensitive: true}, {Name: "harmless"}}
	})
	us.provide("i", "1", echo)
	us.mustCall()
	us.mustCall()
	if err := us.mustFail(wire.ApprovalRequired, wire.No); err.Rule != "risk" {
		t.Fatalf("held by %q", err.Rule)
	}
	us.mustCall(func(c *wire.Call) { c.Operation = "harmless" })
	us.govern(`[{"action":{"effect":"allow","risk":"off"}}]`)
	us.mustCall()
}

func TestRulesSeeResolvedValues(t *testing.T) {
	us := newRegion(t, "us")
	for _, version := range []string{"1", "2"} {
		us.define(func(d *wire.Definition) { d.Version, d.Capabilities[0].SharedID = version, "p.q" })
		us.provide(version, version, echo)
	}
	us.govern(`[{"match":{"service":"s","version":"2"},"action":{"effect":"deny"}}]`)
	for range 4 {
		if got := us.mustCall(func(c *wire.Call) { c.Service, c.Operation, c.Capability = "", "", "p.q" }).Version; got != "1" {
			t.Fatalf("version %s ran", got)
		}
	}
}

func TestTheCallersRegionCanOnlyVeto(t *testing.T) {
	eu := newRegion(t, "eu")
	us := newRegion(t, "us", eu)
	for _, version := range []string{"1", "2"} {
		eu.define(func(d *wire.Definition) { d.Version = version })
		eu.provide(version, version, echo)
	}
	us.govern(`[{"action":{"effect":"approve","quota":"1/min"}},{"name":"veto","match":{"version":"2"},"action":{"effect":"deny"}}]`)
	for range 4 {
		if got := us.mustCall().Version; got != "1" || us.desk != (desk{}) {
			t.Fatalf("version %s ran, and cost %+v at home", got, us.desk)
		}
	}
	sent := len(eu.records)
	err := us.mustFail(wire.PermissionDenied, wire.No, func(c *wire.Call) { c.Version = "2" })
	if err.Region != "us" || err.Rule != "veto" || len(eu.records) != sent || us.desk.denials != 1 {
		t.Fatalf("got %#v", err)
	}
}

func TestCheckSpendsNothing(t *testing.T) {
	eu := newRegion(t, "eu")
	us := newRegion(t, "us", eu)
	eu.define()
	eu.govern(`[{"name":"some","action":{"effect":"allow","quota":"5/min"}}]`)
	call := &wire.Call{Service: "s", Operation: "OP", Caller: &wire.Caller{Name: "alice", Region: "us"}}
	if _, owner, err := us.Check(t.Context(), call, false); owner != "eu" || err != nil {
		t.Fatalf("the owner is %q: %v", owner, err)
	}
	verdicts, _, err := eu.Check(t.Context(), call, true)
	if err != nil || verdicts[0].Rule != "some" || verdicts[0].Left[0].Left != 5 || eu.desk != (desk{}) || len(eu.records) > 0 {
		t.Fatalf("got %+v, %v", verdicts, err)
	}
}
