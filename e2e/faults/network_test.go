//go:build linux && outside

package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

var split = flag.Duration("split", 0, "how much longer regions stay apart once their links are down; memberlist forgets a hub within 90s")

// isolations are the ways in which a hub loses the others while clients still reach it.
func (r *rig) isolations(hub *testbed.Hub) []func() (lab.Undo, error) {
	alone := []*testbed.Hub{hub}
	return []func() (lab.Undo, error){
		func() (lab.Undo, error) { return r.CutOff(hub) },
		func() (lab.Undo, error) { return r.OneWay(alone, r.Others(hub)) },
		func() (lab.Undo, error) { return r.OneWay(r.Others(hub), alone) },
	}
}

func TestOutsideLeaderCutOffAgainAndAgainLosesNoWrite(t *testing.T) {
	r := start(t, lab.Options{Options: oneRegion()})
	var (
		acknowledged sync.Map
		writes       atomic.Int64
		stops        []func()
		hashes       = map[uint64]string{}
	)
	for _, hub := range r.Hubs() {
		admin, n := r.admin(hub), 0
		stops = append(stops, r.repeat(func(ctx context.Context) {
			if n++; define(ctx, admin, fmt.Sprint(hub.Node, "-", n)) == nil {
				acknowledged.Store(fmt.Sprint(hub.Node, "-", n), nil)
				writes.Add(1)
			}
		}))
	}
	// flow waits for more writes under a leader other than former, and compares the states that it meets.
	flow := func(through *testbed.Hub, former string) {
		t.Helper()
		admin, target := r.admin(through), writes.Load()+30
		defer admin.Close()
		r.eventually("writes go on", func() bool {
			var status wire.ClusterStatus
			r.check(admin.Request(t.Context(), wire.MethodClusterStatus, nil, &status))
			for _, hub := range status.Hubs {
				if known := hashes[hub.Index]; known != "" && hub.StateHash != "" && known != hub.StateHash {
					t.Fatalf("at index %d, %s has state %s and another hub had %s", hub.Index, hub.Node, hub.StateHash, known)
				}
				hashes[hub.Index] = hub.StateHash
			}
			return status.Leader != former && status.Leader != "" && writes.Load() >= target
		})
	}
	for round := range 6 {
		leader, followers := r.roles()
		heal := r.harm(r.isolations(leader)[round%3]())
		flow(followers[0], leader.Node)
		heal()
		flow(leader, "")
	}
	for _, stop := range stops {
		stop()
	}
	r.agree()
	admin := r.admin(r.Hub("us-1"))
	for service := range acknowledged.Range {
		r.check(get(t.Context(), admin, service.(string)))
	}
}

func TestOutsideHubCutOffAloneGivesUpItsClients(t *testing.T) {
	r := start(t, lab.Options{})
	alone, rest := r.roles()
	stranded := r.provide(alone, "stranded")
	r.provide(rest[0], "steady")
	r.check(r.WaitForService(t.Context(), r.caller, "stranded"))
	clients := r.callers(alone, rest[1], r.Hub("eu-1"))

	// The other region still reaches it, and must not take its word that nobody serves.
	heal := r.harm(r.Partition([]*testbed.Hub{alone}, rest))
	r.eventually("its clients have moved", func() bool { return stranded.Hello().Node != alone.Node && clients[0].Hello().Node != alone.Node })
	r.becomesCallable("stranded", clients...)
	r.staysCallable("stranded", clients...)
	for i := range 6 { // The first call of a service goes to any hub of its region.
		service := fmt.Sprint("late-", i)
		r.provide(rest[0], service)
		for _, abroad := range r.Hubs("eu") {
			r.catalogHas(abroad, "us", 3+i)
			r.staysCallable(service, r.callers(abroad)...)
		}
	}
	r.staysCallable("steady", clients...)

	heal()
	r.agree()
	r.becomesCallable("late-5", r.callers(alone)...)
}

// regionSeen returns what a hub knows of a region.
func regionSeen(ctx context.Context, admin *reach.Client, region string) (wire.RegionStatus, error) {
	var status wire.FederationStatus
	err := admin.Request(ctx, wire.MethodFederationStatus, nil, &status)
	for _, known := range status.Regions {
		if known.Region == region {
			return known, nil
		}
	}
	return wire.RegionStatus{}, errors.Join(err, errors.New("the region is unknown"))
}

func (r *rig) sees(hub *testbed.Hub, region, what string, holds func(wire.RegionStatus) bool) {
	r.t.Helper()
	admin := r.admin(hub)
	defer admin.Close()
	r.until(fmt.Sprintf("%s sees that %s %s", hub.Node, region, what), func(ctx context.Context) error {
		known, err := regionSeen(ctx, admin, region)
		if err == nil && !holds(known) {
			err = fmt.Errorf("%+v", known)
		}
		return err
	})
}

func (r *rig) catalogHas(hub *testbed.Hub, region string, services int) {
	r.t.Helper()
	r.sees(hub, region, fmt.Sprint("has ", services), func(known wire.RegionStatus) bool { return known.Services == services })
}

func TestOutsideSplitRegionsConverge(t *testing.T) {
	r := start(t, lab.Options{RoundTrip: 80 * time.Millisecond})
	ctx, us, eu := t.Context(), r.Hubs("us"), r.Hubs("eu")
	other := map[string]string{"us": "eu", "eu": "us"}
	admins := map[string]*reach.Client{"us": r.admin(us[0]), "eu": r.admin(eu[0])}
	name := func(region string, round int) string { return fmt.Sprint(region, "-round-", round) }
	converge := func(round int) {
		t.Helper()
		for _, hub := range r.Hubs() {
			admin, far := r.admin(hub), other[hub.Region]
			r.until(hub.Node+" has the addition and the deletion", func(ctx context.Context) error {
				if err := get(ctx, admin, name(far, round-1)); !errors.Is(err, reach.ServiceNotFound) {
					return errors.Join(errors.New("the deleted service is still known"), err)
				}
				return get(ctx, admin, name(far, round))
			})
			r.catalogHas(hub, far, 1)
		}
	}
	for region, admin := range admins {
		r.check(define(ctx, admin, name(region, 0)))
	}
	converge(0)
	for i, cut := range []func(a, b []*testbed.Hub) (lab.Undo, error){r.Partition, r.OneWay} {
		heal := r.harm(cut(us, eu))
		for region, admin := range admins {
			r.sees(r.Hubs(region)[0], other[region], "is out of reach", func(known wire.RegionStatus) bool { return !known.Reachable })
			r.check(define(ctx, admin, name(region, i+1)))
			r.check(admin.Request(ctx, wire.MethodDeregister, wire.Deregistration{Service: name(region, i)}, nil))
		}
		time.Sleep(*split) // the length of the fault
		heal()
		healed := time.Now()
		converge(i + 1)
		t.Log("converged after", time.Since(healed))
	}
}

func TestOutsideRegionRestartsOnNewAddresses(t *testing.T) {
	r := start(t, lab.Options{})
	r.provide(r.Hub("us-1"), "moved")
	r.provide(r.Hub("eu-1"), "stayed")
	clients := r.callers(r.Hub("us-2"), r.Hub("eu-2"))
	for _, hub := range r.Hubs("us") {
		r.check(errors.Join(hub.Kill(), r.Move(hub)))
	}
	r.check(r.Restart(t.Context(), r.Hubs("us")...))
	r.agree()
	r.becomesCallable("moved", clients...)
	r.becomesCallable("stayed", clients...)
	r.provide(r.Hub("us-3"), "new")
	r.becomesCallable("new", clients...)
}
