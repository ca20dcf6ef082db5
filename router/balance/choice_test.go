package balance_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/wire"
)

// provider counts how often it is looked at.
type provider struct {
	wire.Handler
	condition balance.Condition
	looks     int
}

func (p *provider) Condition() balance.Condition {
	p.looks++
	return p.condition
}

func add(d *balance.Directory, count int, version string, p *provider) (added []*balance.Instance) {
	for i := range count {
		added = append(added, &balance.Instance{ID: fmt.Sprint(version, p.condition, i), Service: "s", Version: version, Provider: p})
		d.Swap(nil, added[i])
	}
	return added
}

func TestInstancesThatAreGoneNeitherSlowNorSkewTheChoice(t *testing.T) {
	const instances, calls = 2000, 10_000
	var d balance.Directory
	gone, ready := &provider{condition: balance.Gone}, &provider{condition: balance.Ready}
	add(&d, instances, "1", gone)
	add(&d, instances, "1", ready)
	picks := map[*balance.Instance]int{}
	for range calls {
		var choice balance.Choice
		choice.Offer(d.OfVersion("s", "1"), "1", "")
		best, _ := choice.Best()
		choice.Take(&d)
		best.Finish(balance.Healthy, nil)
		if picks[best]++; picks[best] > 10*calls/instances {
			t.Fatalf("one instance of %d took %d of %d calls", instances, picks[best], calls)
		}
	}
	if looks := (gone.looks + ready.looks) / calls; looks > 50 {
		t.Errorf("a choice looked at %d instances", looks)
	}
}

func TestTheOnlyReadyInstanceIsFound(t *testing.T) {
	for others := range 40 {
		var d balance.Directory
		add(&d, others, "1", &provider{condition: balance.Gone})
		want := add(&d, 1, "1", &provider{condition: balance.Ready})[0]
		for range 50 {
			var choice balance.Choice
			choice.Offer(d.Of("s"), "1", "")
			if best, _ := choice.Best(); best != want {
				t.Fatalf("it was missed among %d others", others)
			}
		}
	}
}

func TestVersionsAreListedApart(t *testing.T) {
	var d balance.Directory
	old := add(&d, 2, "1", new(provider))
	add(&d, 3, "2", new(provider))
	held := d.OfVersion("s", "1")
	d.Swap(old[0], nil)
	d.Swap(old[1], &balance.Instance{Service: "s", Version: "2"})
	if one, two, all := len(d.OfVersion("s", "1")), len(d.OfVersion("s", "2")), len(d.Of("s")); one != 0 || two != 4 || all != 4 {
		t.Errorf("%d of version 1, %d of version 2 and %d in all", one, two, all)
	}
	if held[0] != old[0] || held[1] != old[1] {
		t.Error("a list changed under its reader")
	}
}

func TestOnlyBriskInstancesTakeCallsInRuns(t *testing.T) {
	for cost, wantRun := range map[time.Duration]int{time.Millisecond: 8, time.Second: 1} {
		var d balance.Directory
		instances := add(&d, 3, "1", &provider{condition: balance.Ready})
		for _, instance := range instances {
			for range 1000 {
				instance.Observe(time.Millisecond, false)
			}
			instance.Observe(cost, false)
		}
		picks, run, longest := map[*balance.Instance]int{}, 0, 0
		var last *balance.Instance
		for range 3 * 40 {
			var choice balance.Choice
			choice.Offer(d.Of("s"), "1", "")
			best, _ := choice.Best()
			if choice.Take(&d); best != last {
				last, run = best, 0
			}
			picks[best]++
			run++
			longest = max(longest, run)
			for _, other := range instances {
				if lead := picks[best] - picks[other]; lead > wantRun {
					t.Fatalf("with calls of %s, one instance is %d ahead", cost, lead)
				}
			}
		}
		if longest < wantRun {
			t.Errorf("with calls of %s, the longest run was %d", cost, longest)
		}
	}
}
