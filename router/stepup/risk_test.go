package stepup

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// callFor makes sensitive calls at a steady rate, through each hub in turn, and counts those that pass.
func callFor(span time.Duration, perSecond float64, hubs ...*Risk) (passed, held int) {
	for i := range int(span.Seconds() * perSecond) {
		if hubs[i%len(hubs)].Sensitive(shop) < HighRisk {
			passed++
		} else {
			held++
		}
		time.Sleep(time.Duration(float64(time.Second) / perSecond))
	}
	return passed, held
}

func TestBurstIsHeldOnOneHubOrThree(t *testing.T) {
	for _, count := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			hubs := []*Risk{NewRisk(), NewRisk(), NewRisk()}[:count]
			for i, hub := range hubs {
				go hub.Share(t.Context(), func(_ context.Context, report Report) {
					for _, sibling := range slices.Concat(hubs[:i], hubs[i+1:]) {
						sibling.Hear(report)
					}
				})
			}
			if passed, _ := callFor(10*time.Second, 10, hubs...); passed < 30 || passed > 40 {
				t.Errorf("%d of 100 calls passed through %d hubs", passed, count)
			}
			if other := hubs[0].Score(&wire.Caller{Name: "shop", Region: "eu", Generation: 1}); other != 0 {
				t.Errorf("a namesake scores %d", other)
			}
			time.Sleep(time.Minute)
			if score := hubs[0].Score(shop); score != 0 {
				t.Errorf("the score is %d a minute later", score)
			}
		})
	}
}

func TestHistoryIsLearntAndKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRisk()
		for _, rate := range []float64{2, 5, 10} {
			if _, held := callFor(time.Hour, rate, r); held > 0 {
				t.Fatalf("%d calls were held at %v a second", held, rate)
			}
		}
		saved, err := r.Save()
		check(t, err)
		restarted, wiped := NewRisk(), NewRisk()
		time.Sleep(60 * time.Hour)
		check(t, restarted.Load(saved))
		restarted.Sensitive(shop)
		wiped.Hear(Report{restarted.takeUnshared()})
		for name, hub := range map[string]*Risk{"restarted": restarted, "wiped": wiped} {
			if _, held := callFor(time.Minute, 10, hub); held > 0 {
				t.Errorf("the %s hub held %d usual calls after a weekend", name, held)
			}
			if _, held := callFor(10*time.Second, 100, hub); held == 0 {
				t.Errorf("the %s hub let ten times the usual rate through", name)
			}
		}
	})
}

func TestHeldCallsTeachNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if passed, _ := callFor(2*time.Hour, 10, NewRisk()); passed > 40 {
			t.Errorf("%d calls passed", passed)
		}
	})
}

func TestDenialsLowerTheBarButHoldNoHandful(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRisk()
		for range 1000 {
			r.Denied(shop)
		}
		if passed, _ := callFor(2*time.Second, 10, r); passed < 5 || passed > 10 {
			t.Errorf("%d of 20 calls passed", passed)
		}
	})
}

func TestRiskMemoryIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRisk()
		callFor(10*time.Second, 10, r)
		for i := range 4 * shardSize {
			r.Denied(&wire.Caller{Name: shop.Name, Region: strconv.Itoa(i)})
		}
		s := r.shard(shop.Name)
		if len(s.records) > shardSize || len(s.unshared) > shardSize || r.Score(shop) < HighRisk {
			t.Errorf("%d records, %d unshared, and the burst scores %d", len(s.records), len(s.unshared), r.Score(shop))
		}
		time.Sleep(10 * historySpan)
		_, err := r.Save()
		if check(t, err); len(s.records) > 0 {
			t.Errorf("%d records outlived their history", len(s.records))
		}
	})
}

func BenchmarkScoreWithoutRecord(b *testing.B) {
	r := NewRisk()
	for b.Loop() {
		r.Score(shop)
	}
}
