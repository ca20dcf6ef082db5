package e2e

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// meter starts a service in us, which each caller may use 60 times in a period.
func meter(t *testing.T, f *testbed.Federation, service, period string) {
	t.Helper()
	provide(t, f, f.Hub("us-1"), reach.Definition{Service: service}, echo())
	rules := fmt.Sprintf(`policy %[1]s { match { service == %[1]q } action { effect = "allow"  quota = "60/%[2]s" } }`, service, period)
	succeed(t, f.CLI(t.Context(), "", "policy", "apply", "-f", writeFile(t, service+".policy", rules), "--creds", f.AdminDir("us")))
}

// spendQuota has workers on each hub make calls, and counts those that pass. The quota must refuse the rest.
func spendQuota(t *testing.T, f *testbed.Federation, caller, service string, hubs []*testbed.Hub, workers, calls int) int64 {
	t.Helper()
	check(t, f.WaitForService(t.Context(), caller, service))
	var passed atomic.Int64
	var calling sync.WaitGroup
	for _, hub := range hubs {
		client := connect(t, f, caller, hub)
		for range workers {
			calling.Go(func() {
				for range calls {
					_, err := client.Invoke(t.Context(), reach.Call{Service: service, Operation: "echo"}, nil)
					if err == nil {
						passed.Add(1)
					} else if refusal := wire.Classify(err); !errors.Is(err, wire.QuotaExceeded) || refusal.RetryAfterMS <= 0 || refusal.Rule == "" {
						t.Errorf("through %s: %#v", hub.Node, refusal)
					}
				}
			})
		}
	}
	calling.Wait()
	return passed.Load()
}

func TestQuotaHoldsAcrossTheRegion(t *testing.T) {
	f := shared(t)
	meter(t, f, "metered", "min")
	for name, way := range map[string]struct {
		hubs           []*testbed.Hub
		workers, calls int
	}{
		"one-hub":         {f.Hubs("us")[1:2], 1, 100},
		"one-hub-at-once": {f.Hubs("us")[2:], 100, 1},
		"spread":          {f.Hubs("us"), 1, 40},
		"spread-at-once":  {f.Hubs("us"), 40, 1},
		"both-regions":    {f.Hubs(), 4, 5},
	} {
		t.Run(name, func(t *testing.T) {
			caller := issue(t, f, "us", "metered-"+name, wire.Grants{})
			if passed := spendQuota(t, f, caller, "metered", way.hubs, way.workers, way.calls); passed != 60 {
				t.Fatalf("%d calls passed a quota of 60", passed)
			}
		})
	}
}

func TestRestartsDoNotRefillAQuota(t *testing.T) {
	f := private(t, testbed.Options{Binary: binary, Regions: []string{"us"}})
	meter(t, f, "metered", "hour")
	caller, other := issue(t, f, "us", "caller", wire.Grants{}), issue(t, f, "us", "other", wire.Grants{})
	passed := spendQuota(t, f, caller, "metered", f.Hubs()[:1], 1, 45)
	for i, hub := range f.Hubs() {
		check(t, hub.Stop(t.Context()))
		if i == 0 {
			if all := spendQuota(t, f, other, "metered", f.Hubs()[2:], 1, 70); all != 60 {
				t.Errorf("%d calls passed a quota of 60 while a hub was stopped", all)
			}
		}
		check(t, f.Restart(t.Context(), hub))
	}
	for _, hub := range f.Hubs() {
		check(t, hub.Kill())
	}
	check(t, f.Restart(t.Context(), f.Hubs()...))
	if rest := spendQuota(t, f, caller, "metered", f.Hubs(), 1, 30); passed != 45 || rest != 15 {
		t.Fatalf("%d calls passed a quota of 60 before the restarts, and %d after", passed, rest)
	}
	if again := spendQuota(t, f, other, "metered", f.Hubs(), 1, 5); again != 0 {
		t.Errorf("%d calls came back with the stopped hub", again)
	}
}
