package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// replica starts one more agent of a service, with credentials that exist.
func replica(t *testing.T, f *testbed.Federation, dir string, hub *testbed.Hub, definition reach.Definition, operations ...reach.Operation) *reach.Client {
	t.Helper()
	client := connect(t, f, dir, hub)
	_, err := client.Provide(t.Context(), definition, operations...)
	check(t, err)
	return client
}

func clientsOnEachHub(t *testing.T, f *testbed.Federation, dir, region string) (clients []*reach.Client) {
	for _, hub := range f.Hubs(region) {
		clients = append(clients, connect(t, f, dir, hub))
	}
	return clients
}

func TestShiftLandsWithinTwoPoints(t *testing.T) {
	f := shared(t)
	dir := issue(t, f, "us", "canary", wire.Grants{})
	for i, version := range []string{"1.0", "1.1", "2.0"} {
		replica(t, f, dir, f.Hubs("us")[i], reach.Definition{Service: "canary", Version: version, ACL: []string{"canary"}}, echo())
	}
	clients := clientsOnEachHub(t, f, dir, "us")
	spread := func(calls int) map[string]int {
		var mu sync.Mutex
		var group errgroup.Group
		group.SetLimit(32)
		counts := map[string]int{}
		for i := range calls {
			group.Go(func() error {
				result, err := clients[i%3].Invoke(t.Context(), reach.Call{Service: "canary", Operation: "echo"}, nil)
				mu.Lock()
				defer mu.Unlock()
				counts[result.Version]++
				return err
			})
		}
		check(t, group.Wait())
		return counts
	}
	admin := func(args ...string) testbed.Output {
		return f.CLI(t.Context(), "", append(append([]string{"registry"}, args...), "--creds", f.AdminDir("us"))...)
	}

	fail(t, admin("shift", "--service", "canary", "1.0=90", "1.1=20"), "add up to 110")
	fail(t, admin("shift", "--service", "canary", "9=100"), `no version, instance or endpoint "9"`)
	succeed(t, admin("shift", "--service", "canary", "1.0=90", "1.1=10"))
	if counts := spread(10_000); counts["1.1"] < 800 || counts["1.1"] > 1200 || counts["2.0"] != 0 {
		t.Fatalf("a 90/10 shift gave %v", counts)
	}
	wantText(t, succeed(t, admin("show", "canary")), "Shift: 1.0 (90%), 1.1 (10%)", "online", "0.0%", "SUGGESTED TIMEOUT")
	succeed(t, admin("shift", "--service", "canary", "--clear"))
	if counts := spread(300); len(counts) != 3 {
		t.Fatalf("with no shift: %v", counts)
	}
	succeed(t, admin("deregister", "canary", "--version", "2.0"))
	if counts := spread(300); counts["2.0"] != 0 {
		t.Fatalf("after deregistering: %v", counts)
	}
}

func TestASessionReachesOneInstanceThroughEveryHub(t *testing.T) {
	f := shared(t)
	dir := issue(t, f, "us", "cart", wire.Grants{})
	for _, hub := range f.Hubs("us") {
		replica(t, f, dir, hub, reach.Definition{Service: "cart", Stateful: true, ACL: []string{"cart"}}, echo())
	}
	check(t, f.WaitForService(t.Context(), dir, "cart"))
	clients, used := append(clientsOnEachHub(t, f, dir, "us"), clientsOnEachHub(t, f, dir, "eu")...), map[string]bool{}
	for session := range 40 {
		id, instances := fmt.Sprint(session), map[string]bool{}
		for _, client := range clients {
			for _, call := range []reach.Call{{SessionID: id}, {Payload: map[string]any{"session_id": id}}, {Payload: map[string]any{"user_id": session}}} {
				call.Service, call.Operation = "cart", "echo"
				result, err := client.Invoke(t.Context(), call, nil)
				check(t, err)
				instances[result.Instance], used[result.Instance] = true, true
			}
		}
		if len(instances) != 1 {
			t.Fatalf("session %s reached %v", id, instances)
		}
	}
	if len(used) != 3 {
		t.Fatalf("40 sessions used only %v", used)
	}
}

func TestABatchRunsItsCallsAtOnceAndDecidesEachAlone(t *testing.T) {
	const calls = 50
	f := shared(t)
	var running atomic.Int32
	all := make(chan struct{})
	// No call ends until all have begun, which they could not if they took turns.
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "barrier", ACL: []string{"batcher@us"}},
		reach.Func("meet", func(ctx context.Context, n int) (int, error) {
			if running.Add(1) == calls {
				close(all)
			}
			select {
			case <-all:
				return n, nil
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}))
	provide(t, f, f.Hub("us-2"), reach.Definition{Service: "off-limits"},
		reach.Func("run", func(context.Context, any) (any, error) { return nil, errors.New("a denied call ran") }))
	dir := issue(t, f, "us", "batcher", wire.Grants{})
	check(t, f.WaitForService(t.Context(), dir, "barrier"))

	var items []map[string]any
	for n := range calls {
		items = append(items, map[string]any{"service": "barrier", "operation": "meet", "payload": n})
	}
	items = append(items, map[string]any{"service": "off-limits", "operation": "run"},
		map[string]any{"service": "barrier", "operation": "meet", "Operation": "run"})
	var answer struct {
		Results []struct {
			Result wire.Reply  `json:"result"`
			Error  *wire.Error `json:"error"`
		} `json:"results"`
	}
	check(t, connect(t, f, dir).Request(t.Context(), wire.MethodBatch, map[string]any{"calls": items}, &answer))
	for n, item := range answer.Results[:calls] {
		if string(item.Result.Response) != fmt.Sprint(n) {
			t.Fatalf("item %d: %+v", n, item)
		}
	}
	if denied, odd := answer.Results[calls].Error, answer.Results[calls+1].Error; !errors.Is(denied, wire.PermissionDenied) || !errors.Is(odd, wire.InvalidPayload) {
		t.Fatalf("got %v and %v", denied, odd)
	}
}

func TestCallsFailOverUntilTheLastProviderLeaves(t *testing.T) {
	f := shared(t)
	definition := reach.Definition{Service: "roaming", ACL: []string{"roaming@*"}}
	home, abroad := issue(t, f, "us", "roaming", wire.Grants{}), issue(t, f, "eu", "roaming", wire.Grants{})
	providers := []*reach.Client{
		replica(t, f, home, f.Hub("us-1"), definition, echo()),
		replica(t, f, abroad, f.Hub("eu-1"), definition, echo()),
		replica(t, f, abroad, f.Hub("eu-2"), definition, echo()),
	}
	caller, call := connect(t, f, home, f.Hub("us-3")), reach.Call{Service: "roaming", Operation: "echo"}
	eventually(t, "us to hear of eu's service", func() bool {
		_, err := caller.Invoke(t.Context(), reach.Call{Service: "roaming", Operation: "echo", Region: "eu"}, nil)
		return err == nil
	})
	for i, region := range []string{"us", "eu", "eu"} {
		for range 10 {
			if result, err := caller.Invoke(t.Context(), call, nil); err != nil || result.Region != region {
				t.Fatalf("with %d providers gone: served in %q, %v", i, result.Region, err)
			}
		}
		check(t, providers[i].Shutdown(t.Context()))
	}
	if _, err := caller.Invoke(t.Context(), call, nil); !errors.Is(err, reach.NoAvailableAgent) {
		t.Fatalf("with none left: %v", err)
	}
}

func TestACycleAcrossRegionsIsALoop(t *testing.T) {
	f := shared(t)
	var runs atomic.Int32
	var innermost atomic.Pointer[error]
	var clients [2]*reach.Client
	names := [2]string{"tick", "tock"}
	for i, region := range []string{"us", "eu"} {
		clients[i] = connect(t, f, issue(t, f, region, names[i], wire.Grants{}))
		_, err := clients[i].Provide(t.Context(), reach.Definition{Service: names[i], ACL: []string{"tick@us", "tock@eu"}},
			reach.Func("on", func(ctx context.Context, _ any) (any, error) {
				runs.Add(1)
				_, err := clients[i].Invoke(ctx, reach.Call{Service: names[1-i], Operation: "on"}, nil)
				innermost.CompareAndSwap(nil, &err)
				return nil, err
			}))
		check(t, err)
	}
	for _, name := range names {
		check(t, f.WaitForService(t.Context(), f.CredsDir("us", "tick"), name))
	}
	_, err := clients[0].Invoke(t.Context(), reach.Call{Service: "tock", Operation: "on"}, nil)
	if !errors.Is(err, reach.AgentError) || runs.Load() != 16 || !errors.Is(*innermost.Load(), reach.LoopDetected) {
		t.Fatalf("after %d runs: %v", runs.Load(), err)
	}
}
