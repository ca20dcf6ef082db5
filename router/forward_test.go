package router_test

import (
	"context"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

// threeRegions returns us with its neighbours eu (nearer) and ap, each with "s" defined.
func threeRegions(t *testing.T, edits ...func(*wire.Definition)) (us, eu, ap *region) {
	eu, ap = newRegion(t, "eu"), newRegion(t, "ap")
	us = newRegion(t, "us", eu, ap)
	eu.neighbours = []*region{us, ap}
	for _, r := range []*region{us, eu, ap} {
		r.define(edits...)
	}
	return us, eu, ap
}

func TestTheNearestRegionWithAnInstanceServes(t *testing.T) {
	us, eu, ap := threeRegions(t)
	us.mustFail(wire.NoAvailableAgent, wire.No)
	for _, r := range []*region{ap, eu, us} {
		r.provide("i", "1", func(ctx context.Context, call *wire.Call) (wire.Reply, error) {
			if want := call.Caller.NameIn(r.Region); call.From != want {
				t.Errorf("%s saw the caller as %q", r.Region, call.From)
			}
			return echo(ctx, call)
		})
		if got := us.mustCall().Region; got != r.Region {
			t.Fatalf("served in %s, want %s", got, r.Region)
		}
	}
	for _, record := range eu.records {
		if !record.Forwarded || len(record.Attempts) > 0 && record.Attempts[0].Region != "" {
			t.Fatalf("eu passed a call on: %+v", record)
		}
	}
	if got := us.mustCall(func(c *wire.Call) { c.Region = "ap" }).Region; got != "ap" {
		t.Fatalf("asked for ap, served in %s", got)
	}
}

func TestADenialIsFinal(t *testing.T) {
	onlyBob := func(d *wire.Definition) { d.ACL = []string{"bob"} }
	us, eu, ap := threeRegions(t)
	open := ap.provide("i", "1", echo)
	for _, r := range []*region{eu, us} {
		r.define(onlyBob)
		r.provide("i", "1", echo)
		if err := us.mustFail(wire.PermissionDenied, wire.No); err.Region != r.Region || open.calls.Load() != 0 {
			t.Fatalf("denied by %s; ap ran %d calls", err.Region, open.calls.Load())
		}
	}
}

func TestFailoverAndExportBoundWhereACallGoes(t *testing.T) {
	us, eu, ap := threeRegions(t)
	eu.provide("i", "1", echo)
	ap.provide("i", "1", echo)
	us.define(func(d *wire.Definition) { d.Failover = []string{"ap"} })
	if got := us.mustCall().Region; got != "ap" {
		t.Fatalf("served in %s", got)
	}
	us.define(func(d *wire.Definition) { d.Export = new(false) })
	us.mustFail(wire.NoAvailableAgent, wire.No)
}

func TestABrokenLinkRepeatsOnlyWhatIsSafeToRepeat(t *testing.T) {
	us, eu, _ := threeRegions(t)
	p := eu.provide("i", "1", echo)
	us.linkFault = errBroken
	us.mustFail(wire.AllAgentsFailed, wire.Unknown)
	eu.define(idempotent)
	us.linkFault = errBroken
	if reply := us.mustCall(); p.calls.Load() != 3 || reply.Attempts != 2 {
		t.Fatalf("%d runs, %d attempts", p.calls.Load(), reply.Attempts)
	}
}

func TestAVetoOfOneVersionLeavesEveryOtherInReach(t *testing.T) {
	eu := newRegion(t, "eu")
	us := newRegion(t, "us", eu)
	for _, version := range []string{"1", "2", "3"} {
		eu.define(func(d *wire.Definition) { d.Version = version })
	}
	us.govern(`[{"match":{"version":"3"},"action":{"effect":"deny"}}]`)
	vetoed := eu.provide("new", "3", echo)
	us.mustFail(wire.NoAvailableAgent, wire.No)
	eu.provide("old", "1", echo)
	if got := us.mustCall().Version; got != "1" || vetoed.calls.Load() != 0 {
		t.Fatalf("version %s served; the vetoed one ran %d calls", got, vetoed.calls.Load())
	}
}
