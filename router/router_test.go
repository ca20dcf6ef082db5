package router_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

func TestACL(t *testing.T) {
	for _, c := range []struct {
		acl     []string
		home    string
		allowed bool
	}{
		{nil, "us", false},
		{[]string{}, "us", false},
		{[]string{"alice"}, "us", true},
		{[]string{"alice"}, "eu", false},
		{[]string{"*"}, "eu", false},
		{[]string{"alice@us"}, "us", true},
		{[]string{"al*@eu"}, "eu", true},
		{[]string{"alice@*"}, "eu", true},
		{[]string{"Alice", "bob@*"}, "us", false},
	} {
		us := newRegion(t, "us")
		us.define(func(d *wire.Definition) { d.ACL = c.acl })
		p := us.provide("i", "1", echo)
		_, err := us.call(func(call *wire.Call) { call.Caller.Region = c.home })
		if ran := p.calls.Load() == 1; ran != c.allowed || !c.allowed && (err.Reason != wire.PermissionDenied || err.Rule == "") {
			t.Errorf("acl %q, alice@%s: ran %v, error %v", c.acl, c.home, ran, err)
		}
	}
}

func TestEachRefusalIsRecordedOnceAndRunsNothing(t *testing.T) {
	us := newRegion(t, "us")
	us.define()
	p := us.provide("i", "1", echo)
	for i, c := range []struct {
		reason wire.Reason
		edit   func(*wire.Call)
	}{
		{wire.PermissionDenied, func(c *wire.Call) { c.From = "bob" }},
		{wire.PermissionDenied, func(c *wire.Call) { c.From = "alice@eu" }},
		{wire.ServiceNotFound, func(c *wire.Call) { c.Operation = "other" }},
		{wire.ServiceNotFound, func(c *wire.Call) { c.Version = "2" }},
		{wire.ServiceNotFound, func(c *wire.Call) { c.Region = "eu" }},
		{wire.InvalidPayload, func(c *wire.Call) { c.Operation = "" }},
		{wire.InvalidPayload, func(c *wire.Call) { c.Context = "made up" }},
		{wire.TooLarge, func(c *wire.Call) { c.Refusal = wire.MessageTooLarge(1) }},
		{wire.Overloaded, func(*wire.Call) { us.auditErr = errors.New("disk full") }},
	} {
		err := us.mustFail(c.reason, wire.No, c.edit)
		if len(us.records) != i+1 || us.records[i].Status != string(c.reason) || us.records[i].TraceID != err.TraceID || err.Region != "us" {
			t.Fatalf("%v was recorded as %+v", err, us.records[i:])
		}
	}
	if p.calls.Load() != 0 {
		t.Fatal("a refused call ran")
	}
}

func TestWaysToNameAnOperation(t *testing.T) {
	us := newRegion(t, "us")
	us.define(func(d *wire.Definition) { d.Capabilities[0] = wire.Capability{Name: "a.Op", SharedID: "parcel.quote"} })
	us.provide("i", "1", func(ctx context.Context, call *wire.Call) (wire.Reply, error) {
		if call.Operation != "a.Op" || call.From != "alice" {
			t.Errorf("the provider got %q from %q", call.Operation, call.From)
		}
		return echo(ctx, call)
	})
	us.mustCall(func(c *wire.Call) { c.Operation = "A.OP" })
	for _, capability := range []string{"parcel.quote", "s.a.op"} {
		us.mustCall(func(c *wire.Call) { c.Service, c.Operation, c.Capability = "", "", capability })
	}
}

func TestAVersionThatNobodyRunsDoesNotDecide(t *testing.T) {
	us := newRegion(t, "us")
	us.define()
	us.define(func(d *wire.Definition) { d.Version, d.ACL = "2", []string{"bob"} })
	us.provide("i", "2", echo)
	us.mustFail(wire.PermissionDenied, wire.No)
}

func TestNestedCallsInheritTheChainUntilItIsALoop(t *testing.T) {
	us := newRegion(t, "us")
	us.define()
	p := us.provide("i", "1", func(_ context.Context, call *wire.Call) (wire.Reply, error) {
		if call.TraceID != "追踪:1" || call.RequestID != "r 1" || call.Timeout > time.Second {
			t.Errorf("trace %q, request %q, timeout %s", call.TraceID, call.RequestID, call.Timeout)
		}
		_, err := us.call(func(c *wire.Call) { c.Context = call.Context })
		return wire.Reply{}, wire.Fail(wire.AgentError, wire.Yes, "%v", err)
	})
	us.mustFail(wire.AgentError, wire.Yes, func(c *wire.Call) { c.TraceID, c.RequestID, c.Timeout = "追踪:1", "r 1", time.Second })
	if p.calls.Load() != 16 || us.records[0].Status != string(wire.LoopDetected) || us.records[0].Parent != us.records[1].Span {
		t.Fatalf("%d calls ran; the innermost record is %+v", p.calls.Load(), us.records[0])
	}
}

func TestProgressMovesTheDeadlineThatNestedCallsInherit(t *testing.T) {
	for _, reports := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			us := newRegion(t, "us")
			us.define(func(d *wire.Definition) { d.Capabilities = append(d.Capabilities, wire.Capability{Name: "inner"}) })
			us.provide("i", "1", func(ctx context.Context, call *wire.Call) (wire.Reply, error) {
				if call.Operation == "op" {
					time.Sleep(800 * time.Millisecond)
					if reports {
						call.Progress.Report(jsontext.Value("1"))
					}
					time.Sleep(800 * time.Millisecond)
					if _, err := us.call(func(c *wire.Call) { c.Operation, c.Context = "inner", call.Context }); (err == nil) != reports {
						t.Errorf("with progress %v, the nested call gave %v", reports, err)
					}
				}
				return echo(ctx, call)
			})
			us.mustCall(func(c *wire.Call) { c.Timeout = time.Second })
		})
	}
}
