package quota

import (
	"flag"
	"log"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

// burst is a number of calls that passed between two times.
type burst struct {
	began, ended time.Time
	calls        int64
}

// TestNeverMoreAndAllUsable runs bursts among cuts, lost answers, restarts and crashes.
func TestNeverMoreAndAllUsable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			r := newRig(t, rapid.SampledFrom([]int{1, 3, 5}).Draw(t, "hubs"), latency)
			defer r.close()
			count := rapid.SampledFrom([]int64{1, 2, 7, 60, 600}).Draw(t, "count")
			period := rapid.SampledFrom([]time.Duration{time.Second, time.Minute}).Draw(t, "period")
			a, anyHub := per(count, period), rapid.IntRange(0, len(r.hubs)-1)
			var history []burst
			// since adds up the bursts that surely lie after a time, or with loosely those that may.
			since := func(from time.Time, loosely bool) (calls int64) {
				for _, b := range history {
					if b.began.After(from) || loosely && b.ended.After(from) {
						calls += b.calls
					}
				}
				return calls
			}
			var lostAt time.Time // when a loan may last have been lost
			call := func(t *rapid.T, calls int) int64 {
				way, began := r.inTurn, time.Now()
				if rapid.Bool().Draw(t, "at once") {
					way = r.atOnce
				}
				passed := way(calls, a, rapid.SliceOfN(anyHub, 1, 3).Draw(t, "through")...)
				history = append(history, burst{began, time.Now(), passed})
				if within := since(time.Now().Add(-period), false); within > count {
					t.Fatalf("%d calls passed in one period", within)
				}
				return passed
			}
			t.Repeat(map[string]func(*rapid.T){
				"call": func(t *rapid.T) { call(t, rapid.IntRange(1, int(count)+1).Draw(t, "calls")) },
				"wait": func(t *rapid.T) { time.Sleep(period * time.Duration(rapid.IntRange(1, 120).Draw(t, "percent")) / 100) },
				"cut": func(t *rapid.T) {
					r.hubs[anyHub.Draw(t, "hub")].side.Store(rapid.Int64Range(0, 2).Draw(t, "side"))
					lostAt = time.Now()
				},
				"lose answers": func(t *rapid.T) { r.hubs[anyHub.Draw(t, "hub")].deaf.Store(true) },
				"restart": func(t *rapid.T) {
					hub, crash := anyHub.Draw(t, "hub"), rapid.Bool().Draw(t, "crash")
					if crash || period == time.Second {
						time.Sleep(time.Second + 2*latency) // The last second's calls are the overshoot that a fault may cause.
					}
					r.stop(hub, crash)
					if period > time.Second && rapid.Bool().Draw(t, "call meanwhile") && len(r.hubs) > 1 {
						began, through := time.Now(), hub+rapid.IntRange(1, len(r.hubs)-1).Draw(t, "sibling")
						passed := r.inTurn(rapid.IntRange(1, int(count)).Draw(t, "calls"), a, through)
						history = append(history, burst{began, time.Now(), passed})
					}
					r.start(hub)
					lostAt = time.Now()
				},
				"heal and use the rest": func(t *rapid.T) {
					for _, h := range r.hubs {
						if wasCut, wasDeaf := h.side.Swap(0) != 0, h.deaf.Swap(false); wasCut || wasDeaf {
							lostAt = time.Now()
						}
					}
					margin := period + period/50
					time.Sleep(max(maxBackoff, time.Until(lostAt.Add(margin))))
					rest := count - since(time.Now().Add(-margin), true)
					if passed := call(t, int(count)); passed < rest-count/50 {
						t.Fatalf("%d calls passed, but %d were left", passed, rest)
					}
				},
			})
		})
	})
}
