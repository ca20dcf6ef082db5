package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func open(service string) reach.Definition {
	return reach.Definition{Service: service, ACL: []string{"caller@us"}}
}

func register(ctx context.Context, admin *reach.Client, service string) error {
	return admin.Request(ctx, wire.MethodDefine, reach.Definition{Service: service, Capabilities: []reach.Capability{{Name: "echo"}}}, nil)
}

func others(hubs []*testbed.Hub, not *testbed.Hub) []*testbed.Hub {
	return slices.DeleteFunc(hubs, func(h *testbed.Hub) bool { return h == not })
}

func TestKilledLeaderFailsNoCallBetweenSurvivors(t *testing.T) {
	f := private(t, testbed.Options{Binary: binary})
	caller := issue(t, f, "us", "caller", wire.Grants{})
	victim := leader(t, f, "eu")
	survivors := others(f.Hubs("eu"), victim)
	provide(t, f, survivors[0], open("in-eu"), echo())
	provide(t, f, f.Hub("us-1"), open("in-us"), echo())
	provide(t, f, victim, open("orphan"), echo())
	admin, calls := connect(t, f, f.AdminDir("eu"), survivors[1]), &traffic{t: t}
	for _, service := range []string{"in-eu", "in-us"} {
		check(t, f.WaitForService(t.Context(), caller, service))
	}
	for _, hub := range others(f.Hubs(), victim) {
		client := connect(t, f, caller, hub)
		calls.add(client, "in-eu")
		calls.add(client, "in-us")
	}
	calls.flow()

	check(t, victim.Kill())
	check(t, testbed.Until(t.Context(), func(ctx context.Context) error { return register(ctx, admin, "after") }))
	calls.flow()
	client := connect(t, f, caller)
	check(t, testbed.Until(t.Context(), func(ctx context.Context) error {
		_, err := client.Invoke(ctx, reach.Call{Service: "orphan", Operation: "echo"}, nil)
		return err
	}))

	check(t, f.Restart(t.Context(), victim))
	calls.flow()
	check(t, connect(t, f, f.AdminDir("eu"), victim).Request(t.Context(), wire.MethodGet, wire.ServiceQuery{Service: "after"}, nil))
}

func TestAcknowledgedWritesSurviveKillingEveryHub(t *testing.T) {
	f := private(t, testbed.Options{Binary: binary})
	ctx, stopWriting := context.WithCancel(t.Context())
	defer stopWriting()
	var (
		writers      sync.WaitGroup
		count        atomic.Int64
		acknowledged = make([][]string, len(f.Hubs()))
	)
	for i, hub := range f.Hubs() {
		admin := connect(t, f, f.AdminDir(hub.Region), hub)
		writers.Go(func() {
			defer admin.Close()
			for n := 0; ctx.Err() == nil; n++ {
				if service := fmt.Sprintf("s-%s-%d", hub.Node, n); register(ctx, admin, service) == nil {
					acknowledged[i] = append(acknowledged[i], service)
					count.Add(1)
				}
			}
		})
	}
	eventually(t, "writes", func() bool { return count.Load() >= 100 })
	for _, hub := range f.Hubs() {
		check(t, hub.Kill())
	}
	stopWriting()
	writers.Wait()

	check(t, f.Restart(t.Context(), f.Hubs()...))
	for _, hub := range f.Hubs() {
		admin := connect(t, f, f.AdminDir(hub.Region), hub)
		for i, writtenAt := range f.Hubs() {
			if writtenAt.Region != hub.Region {
				continue
			}
			for _, service := range acknowledged[i] {
				if err := admin.Request(t.Context(), wire.MethodGet, wire.ServiceQuery{Service: service}, nil); err != nil {
					t.Errorf("%s on %s: %v", service, hub.Node, err)
				}
			}
		}
	}
}

func TestRollingRestartFailsNoCall(t *testing.T) {
	f := private(t, testbed.Options{Binary: binary})
	caller, calls := issue(t, f, "us", "caller", wire.Grants{}), &traffic{t: t}
	for _, region := range []string{"us", "eu"} {
		provide(t, f, f.Hubs(region)[0], open("in-"+region), echo())
		check(t, f.WaitForService(t.Context(), caller, "in-"+region))
	}
	for _, hub := range f.Hubs("us") {
		client := connect(t, f, caller, hub)
		calls.add(client, "in-us")
		calls.add(client, "in-eu")
	}
	for _, hub := range f.Hubs() {
		calls.flow()
		t.Log("restarting", hub.Node)
		check(t, hub.Stop(t.Context()))
		calls.flow()
		check(t, f.Restart(t.Context(), hub))
	}
	calls.flow()
}

func TestCallsGoOnWithoutQuorum(t *testing.T) {
	f := private(t, testbed.Options{Regions: []string{"us"}})
	last, caller := f.Hub("us-3"), issue(t, f, "us", "caller", wire.Grants{})
	provide(t, f, f.Hub("us-1"), open("steady"), echo())
	admin, client := connect(t, f, f.AdminDir("us"), last), connect(t, f, caller, last)
	for _, hub := range others(f.Hubs(), last) {
		check(t, hub.Kill())
	}
	if err := register(t.Context(), admin, "late"); !errors.Is(err, reach.NoQuorum) {
		t.Errorf("a write without quorum gave %v", err)
	}
	check(t, f.WaitForService(t.Context(), caller, "steady"))
	_, err := client.Invoke(t.Context(), reach.Call{Service: "steady", Operation: "echo"}, nil)
	check(t, err)

	check(t, last.Kill())
	check(t, last.Start())
	_, err = last.Get(t.Context(), "/healthz")
	check(t, err)
	if _, err := last.Get(t.Context(), "/readyz"); err == nil {
		t.Error("a hub that restarted without quorum says that it is ready")
	}
	check(t, f.Restart(t.Context(), f.Hub("us-1")))
	check(t, f.WaitForService(t.Context(), caller, "steady"))
}
