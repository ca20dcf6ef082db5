package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestWriteIsVisibleEverywhereWhenAcknowledged(t *testing.T) {
	for _, size := range []int{1, 3, 5} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			r := startRegion(t, size)
			for i := range 30 {
				r.write(r.hubs[i%size], fmt.Sprint("w", i), r.hubs...)
			}
		})
	}
}

func TestCommitIsAppliedOnTheLeader(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	leader, others := r.roles()
	result, err := others[0].Commit(t.Context(), "journal", []byte("a"))
	if err != nil || string(result) != "0" || len(leader.journal.all()) != 1 {
		t.Fatalf("got %q, %v; the leader holds %q", result, err, leader.journal.all())
	}
	r.converge(r.hubs...)
}

func TestLargeCommands(t *testing.T) {
	r := startRegion(t, 3)
	_, others := r.roles()
	for _, size := range []int{0, partSize, partSize + 1, MaxCommandSize} {
		r.write(others[0], strings.Repeat("0123456", size/7+1)[:size], r.hubs...)
	}
	if _, err := others[0].Propose(t.Context(), "journal", make([]byte, MaxCommandSize+1)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("oversized command: %v", err)
	}
	if _, err := others[0].Propose(t.Context(), "other", nil); err == nil {
		t.Error("a write to an unknown machine succeeded")
	}
}

func TestNoQuorum(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	leader, others := r.roles()
	for _, h := range others {
		h.Kill()
	}
	r.eventually("the leader steps down", func() bool { return !leader.IsLeader() })
	if _, err := leader.Propose(t.Context(), "journal", []byte("refused")); !errors.Is(err, ErrNoQuorum) {
		t.Fatalf("got %v, want ErrNoQuorum", err)
	}
	if !leader.isReady() {
		t.Error("readiness was withdrawn")
	}
	r.start(others[0])
	r.write(leader, "accepted")
	if lines := leader.journal.all(); !slices.Equal(lines, []string{"accepted"}) {
		t.Errorf("journal = %q", lines)
	}
}

func TestWritesStopWaitingForAFrozenFollower(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	leader, others := r.roles()
	r.write(leader, "before", r.hubs...)
	lagging := func() bool {
		leader, _ := r.roles()
		office := leader.reign.Load().office
		if office == nil {
			return true
		}
		office.audience.mu.Lock()
		defer office.audience.mu.Unlock()
		f := office.audience.followers[others[0].id]
		return f != nil && f.lagging
	}
	r.isolated.Store(others[0].id)
	r.write(leader, "during", others[1])
	if !lagging() {
		t.Error("the next write would wait for the frozen follower again")
	}
	r.isolated.Store("")
	r.eventually("the follower is healthy", func() bool { return !lagging() })
	r.write(leader, "after", r.hubs...)
}

// traffic writes unique commands without pause and remembers what became of each.
type traffic struct {
	acknowledged atomic.Int64
	fates        sync.Map // command to error
	stopped      atomic.Bool
	writers      sync.WaitGroup
}

func startTraffic(t *testing.T, through ...*hub) *traffic {
	tr := &traffic{}
	for w := range 2 * len(through) {
		tr.writers.Go(func() {
			for i := 0; !tr.stopped.Load() && t.Context().Err() == nil; i++ {
				command := fmt.Sprint(w, "-", i)
				_, err := through[w/2].Propose(t.Context(), "journal", []byte(command))
				tr.fates.Store(command, err)
				if err == nil {
					tr.acknowledged.Add(1)
				}
			}
		})
	}
	return tr
}

func (tr *traffic) flow(r *region) {
	r.t.Helper()
	goal := tr.acknowledged.Load() + 40
	r.eventually("writes flow", func() bool { return tr.acknowledged.Load() >= goal })
}

// check stops the traffic, compares each write's fate with the journals, and counts failures.
func (tr *traffic) check(r *region, hubs ...*hub) (failures int) {
	tr.stopped.Store(true)
	tr.writers.Wait()
	applied := map[any]int{}
	for _, line := range r.converge(hubs...) {
		applied[line]++
	}
	for command, fate := range tr.fates.Range {
		err, _ := fate.(error)
		if n := applied[command]; n > 1 || err == nil && n == 0 || errors.Is(err, ErrNoQuorum) && n > 0 {
			r.t.Errorf("%s was applied %d times after the answer %v", command, n, err)
		}
		if err != nil {
			failures++
		}
	}
	return failures
}

func TestLosingTheLeaderFailsNoWrite(t *testing.T) {
	for name, stop := range map[string]func(*Node){"kill": (*Node).Kill, "close": func(n *Node) { n.Close() }} {
		t.Run(name, func(t *testing.T) {
			r := startRegion(t, 3)
			leader, others := r.roles()
			tr := startTraffic(t, others...)
			tr.flow(r)
			stop(leader.Node)
			tr.flow(r)
			if failures := tr.check(r, others...); failures > 0 {
				t.Errorf("%d writes failed", failures)
			}
		})
	}
}

func TestLeaderCutOffAndHealedRepeatedly(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	tr := startTraffic(t, r.hubs...)
	for range 4 {
		leader, _ := r.roles()
		r.isolated.Store(leader.id)
		r.roles()
		tr.flow(r)
		r.isolated.Store("")
		tr.flow(r)
	}
	tr.check(r, r.hubs...)
}

func BenchmarkWrite(b *testing.B) {
	calls := map[string]func(*Node, context.Context, string, []byte) ([]byte, error){"propose": (*Node).Propose, "commit": (*Node).Commit}
	for name, call := range calls {
		for _, writers := range []int{1, 64} {
			b.Run(fmt.Sprintf("%s/writers=%d", name, writers), func(b *testing.B) {
				r := startRegion(b, 3)
				var started atomic.Int64
				var running sync.WaitGroup
				b.ResetTimer()
				for w := range writers {
					running.Go(func() {
						for started.Add(1) <= int64(b.N) {
							must(call(r.hubs[w%3].Node, b.Context(), "journal", make([]byte, 200)))
						}
					})
				}
				running.Wait()
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "writes/s")
			})
		}
	}
}
