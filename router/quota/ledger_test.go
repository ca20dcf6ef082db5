package quota

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	day     = 24 * time.Hour
	latency = 100 * time.Microsecond
)

// inRegion runs test on a fake clock.
func inRegion(t *testing.T, hubs int, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, hubs, latency)
		defer r.close()
		test(t, r)
	})
}

func TestTheWholeCountAndNoMore(t *testing.T) {
	ways := map[string]func(*rig, int, []wire.Allowance, ...int) int64{"in turn": (*rig).inTurn, "at once": (*rig).atOnce}
	for _, a := range [][]wire.Allowance{per(1, day), per(2, time.Minute), per(20, time.Second), per(60, time.Minute), per(1000, time.Hour)} {
		for _, hubs := range []int{1, 3, 5} {
			for name, call := range ways {
				for _, used := range [][]int{{2}, {0, 1, 2, 3, 4}} {
					t.Run(fmt.Sprint(a[0].Count, " on ", used, " of ", hubs, " ", name), func(t *testing.T) {
						inRegion(t, hubs, func(t *testing.T, r *rig) {
							for range 2 {
								r.want("left", r.on(1).Left(t.Context(), alice, a[0]), a[0].Count)
								r.want("passed", call(r, 2*int(a[0].Count)+5, a, used...), a[0].Count)
								time.Sleep(a[0].Per * 9 / 10)
								r.want("passed late in the period", call(r, 5, a, used...), 0)
								r.want("left when spent", r.on(0).Left(t.Context(), alice, a[0]), 0)
								time.Sleep(a[0].Per / 5)
							}
						})
					})
				}
			}
		}
	}
}

func TestRefusalSaysWhenToRetry(t *testing.T) {
	inRegion(t, 3, func(t *testing.T, r *rig) {
		a := per(2, time.Minute)
		r.inTurn(1, a, 0)
		time.Sleep(20 * time.Second)
		r.inTurn(1, a, 1)
		refusal := r.take(2, a)
		if refusal.Reason != wire.QuotaExceeded || refusal.Rule != "r" || refusal.Executed != wire.No ||
			refusal.Message != `alice@us has reached the quota of rule "r", 2 per minute; retry in 40s` {
			t.Fatalf("refusal: %#v", refusal)
		}
		if other := r.on(2).Take(t.Context(), &wire.Caller{Name: "alice", Region: "eu"}, a); other != nil {
			t.Fatalf("another caller was refused: %v", other)
		}
		time.Sleep(time.Duration(refusal.RetryAfterMS) * time.Millisecond)
		r.want("passed at the stated time", r.inTurn(2, a, 2), 1)
	})
}

func TestSteadyCallers(t *testing.T) {
	const seconds = 5
	for _, limit := range []int64{20, 1000} {
		for _, percent := range []int64{95, 98, 300} {
			t.Run(fmt.Sprint(percent, "% of ", limit), func(t *testing.T) {
				inRegion(t, 3, func(t *testing.T, r *rig) {
					calls, passed := seconds*limit*percent/100, int64(0)
					tick := time.NewTicker(seconds * time.Second / time.Duration(calls))
					for range calls {
						passed += r.inTurn(1, per(limit, time.Second), 1)
						<-tick.C
					}
					if percent < 100 {
						r.want("passed", passed, calls)
					} else if passed < seconds*limit*95/100 || passed > (seconds+1)*limit {
						t.Fatalf("%d calls passed in %d s", passed, seconds)
					}
				})
			})
		}
	}
}

func TestABusyCallerBorrowsAheadAndGivesBack(t *testing.T) {
	inRegion(t, 3, func(t *testing.T, r *rig) {
		a := per(300_000, time.Minute)
		var waited time.Duration
		for range 2000 {
			began := time.Now()
			r.want("passed", r.inTurn(100, a, 0), 100)
			waited += time.Since(began)
			time.Sleep(time.Millisecond)
		}
		if asks := r.asks.Load(); waited > 2*latency || asks > 100 {
			t.Fatalf("calls waited %s for %d requests; only the first call should wait", waited, asks)
		}
		time.Sleep(time.Second)
		r.want("left", r.on(1).Left(t.Context(), alice, a[0]), 100_000)
	})
}

func TestAnExhaustedCallerCausesLittleTraffic(t *testing.T) {
	inRegion(t, 3, func(t *testing.T, r *rig) {
		a := slices.Concat(per(2, day), per(1, time.Second))
		for range 2 {
			r.want("passed", r.inTurn(1, a, 2), 1)
			time.Sleep(2 * time.Second)
		}
		r.asks.Store(0)
		for range 10_000 {
			r.want("passed", r.inTurn(1, a, 2), 0)
			time.Sleep(time.Millisecond)
		}
		if asks := r.asks.Load(); asks > 80 {
			t.Fatalf("%d requests between hubs in 10 s", asks)
		}
	})
}

func TestAllOrNothing(t *testing.T) {
	inRegion(t, 3, func(t *testing.T, r *rig) {
		quota, rate := per(30, time.Minute), per(20, time.Second)
		both := slices.Concat(quota, rate)
		r.want("first burst", r.atOnce(100, both, 0, 1, 2), 20)
		r.want("quota left", r.on(0).Left(t.Context(), alice, quota[0]), 10)
		time.Sleep(2 * time.Second)
		r.want("second burst", r.atOnce(100, both, 0), 10)
		time.Sleep(time.Millisecond)
		r.want("rate left", r.on(0).Left(t.Context(), alice, rate[0]), 10)
	})
}

func TestRefundedAndAbandonedCallsCostNothing(t *testing.T) {
	for hub := range 3 {
		inRegion(t, 3, func(t *testing.T, r *rig) {
			a := per(1, day)
			ctx, cancel := context.WithTimeout(t.Context(), latency)
			defer cancel()
			if refusal := r.on(hub).Take(ctx, alice, a); refusal == nil || refusal.Reason != wire.Timeout {
				t.Fatalf("an abandoned call got %v", refusal)
			}
			for range 5 {
				r.want("passed", r.inTurn(1, a, hub), 1)
				r.on(hub).Refund(alice, a)
			}
			r.want("passed at last", r.inTurn(6, a, hub, 0, 1), 1)
		})
	}
}

func TestChangingTheCountKeepsWhatWasSpent(t *testing.T) {
	for count, want := range map[int64]int64{5: 0, 20: 0, 25: 5, 100: 80} {
		inRegion(t, 3, func(t *testing.T, r *rig) {
			r.inTurn(20, per(60, time.Hour), 0)
			r.want(fmt.Sprint("passed under ", count), r.inTurn(200, per(count, time.Hour), 2, 1, 0), want)
		})
	}
}

func TestAnAddedHubBringsNoNewCalls(t *testing.T) {
	inRegion(t, 5, func(t *testing.T, r *rig) {
		a := per(60, time.Hour)
		for i := range 3 {
			r.on(i).SetHubs(r.nodes[:3])
		}
		r.want("passed on three", r.inTurn(50, a, 0, 1, 2), 50)
		for i := range 3 {
			r.on(i).SetHubs(r.nodes)
		}
		r.want("passed on five", r.inTurn(50, a, 4, 3, 2, 1, 0), 10)
	})
}

func TestCutOffHubsSplitWhatWasLeft(t *testing.T) {
	inRegion(t, 3, func(t *testing.T, r *rig) {
		a := per(60, time.Minute)
		r.inTurn(30, a, 0, 1, 2)
		r.hubs[2].side.Store(1)
		r.want("the pair", r.inTurn(60, a, 0), 20)
		r.want("the lone hub", r.inTurn(60, a, 2), 10)
	})
}

func TestIdleCountersGoAway(t *testing.T) {
	inRegion(t, 3, func(t *testing.T, r *rig) {
		r.inTurn(60, per(60, time.Minute), 0)
		time.Sleep(3 * idleLife)
		for i := range r.hubs {
			r.on(i).each(func(c *counter, _ instant) { t.Errorf("hub %d still has %v", i, c.id) })
		}
	})
}

func TestTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "quota.json")
	config := Config{Node: "a", Store: File(path), Logger: slog.New(slog.DiscardHandler)}
	for _, passes := range []bool{true, false} {
		l, err := Open(config)
		if err != nil {
			t.Fatal(err)
		}
		refusal := l.Take(t.Context(), alice, per(1, day))
		if err := l.Close(); err != nil || (refusal == nil) != passes {
			t.Fatalf("Take: %v; Close: %v", refusal, err)
		}
	}
	for content, want := range map[string]string{"": "damaged", `{"version":1,"counters":[`: "damaged", `{"version":2,"counters":7}`: "version 2"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("opening %q: %v, want %q", content, err, want)
		}
	}
}

func TestTheCommonCallAllocatesNothing(t *testing.T) {
	inRegion(t, 3, func(t *testing.T, r *rig) {
		a := slices.Concat(per(1e9, time.Minute), per(1e9, time.Second))
		r.want("allocations", int64(testing.AllocsPerRun(1000, func() { r.inTurn(1, a, 0) })), 0)
	})
}

func BenchmarkTake(b *testing.B) {
	for name, a := range map[string][]wire.Allowance{
		"quota":          per(1e12, time.Minute),
		"quota and rate": slices.Concat(per(1e12, time.Minute), per(1e10, time.Second)),
		"refused":        per(1, day),
	} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, 3, 0)
			defer r.close()
			b.ReportAllocs()
			for l := r.on(0); b.Loop(); {
				_ = l.Take(context.Background(), alice, a)
			}
		})
	}
}
