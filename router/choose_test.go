package router_test

import (
	"fmt"
	"testing"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func shifted(t *testing.T, edit func(*wire.Definition), shares ...wire.Share) (us *region, providers map[string]*provider) {
	us, providers = newRegion(t, "us"), map[string]*provider{}
	for _, version := range []string{"1", "2", "3"} {
		us.define(edit, func(d *wire.Definition) { d.Version = version })
		for _, id := range []string{version + "a", version + "b"} {
			providers[id] = us.provide(id, version, echo)
		}
	}
	us.apply(registry.Command{SetShift: &registry.SetShift{Service: "s", Shares: shares}})
	return us, providers
}

func TestAShiftDividesByVersionOrInstance(t *testing.T) {
	us, providers := shifted(t, idempotent,
		wire.Share{Version: "1", Percent: 80}, wire.Share{Version: "2", Instance: "2b", Percent: 20}, wire.Share{Version: "3"})
	for range 200 {
		us.mustCall()
	}
	for id, want := range map[string]int32{"1a": 80, "1b": 80, "2a": 0, "2b": 40, "3a": 0, "3b": 0} {
		if got := providers[id].calls.Load(); got < want-2 || got > want+2 || want == 0 && got > 0 {
			t.Errorf("%s got %d of 200 calls, want about %d", id, got, want)
		}
	}
	if got := us.mustCall(func(c *wire.Call) { c.Version = "3" }).Version; got != "3" {
		t.Errorf("asking for the version at zero reached %s", got)
	}
}

func TestAShareThatCannotServeLeavesItsCallsToTheOthersListed(t *testing.T) {
	us, providers := shifted(t, idempotent, wire.Share{Version: "1", Percent: 50}, wire.Share{Version: "2", Percent: 50})
	us.Instances.Swap(providers["2a"].instance, nil)
	providers["2b"].answer = failing(errBroken)
	for range 50 {
		if got := us.mustCall().Version; got != "1" {
			t.Fatalf("version %s answered", got)
		}
	}
	us.mustFail(wire.NoAvailableAgent, wire.No, func(c *wire.Call) { c.Version = "3" })
}

func TestASessionStaysOnOneSideOfAShift(t *testing.T) {
	us, _ := shifted(t, func(d *wire.Definition) { d.Stateful = true }, wire.Share{Version: "1", Percent: 50}, wire.Share{Version: "2", Percent: 50})
	used := map[string]bool{}
	for session := range 60 {
		inSession := func(c *wire.Call) { c.SessionID = fmt.Sprint(session) }
		first := us.mustCall(inSession).Instance
		used[first] = true
		for range 3 {
			if us.mustCall(inSession).Instance != first {
				t.Fatalf("session %d moved", session)
			}
		}
	}
	if len(used) != 4 {
		t.Fatalf("sessions reached %v", used)
	}
}

func TestRemovingTheShiftedVersionEndsTheShift(t *testing.T) {
	us, _ := shifted(t, idempotent, wire.Share{Version: "2", Percent: 100})
	us.apply(registry.Command{Deregister: &registry.Deregister{Deregistration: wire.Deregistration{Service: "s", Version: "2"}}})
	us.mustCall()
}

func TestAVetoDoesNotSendCallsToAVersionAtZero(t *testing.T) {
	owner, _ := shifted(t, idempotent, wire.Share{Version: "1", Percent: 50}, wire.Share{Version: "2"}, wire.Share{Version: "3", Percent: 50})
	eu := newRegion(t, "eu", owner)
	eu.govern(`[{"match":{"version":"3"},"action":{"effect":"deny"}}]`)
	if got := eu.mustCall().Version; got != "1" {
		t.Fatalf("version %s served", got)
	}
}
