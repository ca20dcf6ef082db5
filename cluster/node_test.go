package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestAllRestartOnNewAddresses(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	r.write(r.hubs[0], "in-snapshot", r.hubs...)
	if err := r.hubs[0].Snapshot(); err != nil {
		t.Fatal(err)
	}
	r.write(r.hubs[1], "in-log")
	for _, h := range r.hubs {
		h.Kill()
		r.move(h)
	}
	r.start(r.hubs[0])
	r.eventually("it stands for election", func() bool { return r.hubs[0].Status().State == "candidate" })
	if r.hubs[0].isReady() {
		t.Fatal("ready without quorum")
	}
	r.start(r.hubs[1:]...)
	for _, h := range r.hubs {
		r.ready(h)
		if lines := h.journal.all(); !slices.Equal(lines, []string{"in-snapshot", "in-log"}) {
			t.Errorf("%s is ready with %q", h.id, lines)
		}
	}
}

func TestCatchUpThroughASnapshot(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	leader, others := r.roles()
	behind := others[0]
	behind.Kill()
	for i := range 20 {
		r.write(leader, fmt.Sprint(i))
	}
	if err := errors.Join(leader.Snapshot(), others[1].Snapshot()); err != nil {
		t.Fatal(err)
	}
	r.start(behind)
	r.ready(behind)
	r.write(leader, "after", r.hubs...)
	if behind.journal.restores == 0 {
		t.Error("no snapshot was installed")
	}
}

func TestWipedFounderRejoins(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	wiped, others := r.roles()
	r.write(wiped, "kept")
	wiped.Kill()
	wiped.dir = t.TempDir()
	r.start(wiped)
	r.ready(wiped)
	r.write(others[0], "after", r.hubs...)
	others[0].Kill()
	r.write(wiped, "needs-its-vote", others[1])
}

func TestWipedFoundersNeitherVoteNorFoundAgain(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	r.write(r.hubs[0], "kept", r.hubs...)
	for _, h := range r.hubs {
		h.Kill()
	}
	wiped, intact := r.hubs[:2], r.hubs[2]
	for _, h := range wiped {
		h.dir = t.TempDir()
	}
	for _, starting := range [][]*hub{wiped, {intact}} {
		r.start(starting...)
		if _, err := starting[0].Propose(t.Context(), "journal", []byte("x")); !errors.Is(err, ErrNoQuorum) {
			t.Fatalf("got %v, want ErrNoQuorum", err)
		}
		for _, h := range wiped {
			if status := h.Status(); status.Term != 0 || len(status.Members) != 0 {
				t.Fatalf("a wiped member took part: %+v", status)
			}
		}
	}
}

func TestJoinAndRemove(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	r.write(r.hubs[0], "before")
	joiner := r.add()
	r.start(joiner)
	r.ready(joiner)
	if members := joiner.Status().Members; len(members) != 4 || !members[3].Voter {
		t.Fatalf("members = %+v", members)
	}
	r.write(joiner, "joined", r.hubs...)

	leader, others := r.roles()
	if err := others[0].Remove(t.Context(), leader.id); err != nil {
		t.Fatal(err)
	}
	leader.Kill()
	r.write(others[0], "removed", others...)
	if members := others[0].Status().Members; len(members) != 3 {
		t.Fatalf("members = %+v", members)
	}
}

func TestRemoveKeepsAMajority(t *testing.T) {
	t.Parallel()
	only := startRegion(t, 1).hubs[0]
	if err := only.Remove(t.Context(), only.id); err == nil || !strings.Contains(err.Error(), "no running majority") {
		t.Fatalf("got %v", err)
	}
}

func TestLeadFollowsLeadership(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	var leading [3]atomic.Bool
	for i, h := range r.hubs {
		h.Lead(func(ctx context.Context) {
			leading[i].Store(true)
			<-ctx.Done()
			leading[i].Store(false)
		})
	}
	for range 2 {
		r.eventually("only the leader leads", func() bool {
			leader, _ := r.roles()
			return !slices.ContainsFunc(r.hubs, func(h *hub) bool { return leading[slices.Index(r.hubs, h)].Load() != (h == leader) })
		})
		leader, _ := r.roles()
		r.isolated.Store(leader.id)
	}
}

func (r *region) failure(h *hub) error {
	r.t.Helper()
	r.eventually(h.id+" fails", func() bool { return len(h.Failed()) > 0 })
	return <-h.Failed()
}

func TestLeaderWithABadDiskGivesWay(t *testing.T) {
	for want, hangs := range map[string]bool{"has hung": true, "no space": false} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := newRegion(t, 3)
			r.adjust = func(cfg *Config) { cfg.diskTimeout = 1500 * time.Millisecond }
			r.start(r.hubs...)
			r.ready(r.hubs...)
			leader, others := r.roles()
			fault := func() error {
				if hangs {
					<-t.Context().Done()
				}
				return syscall.ENOSPC
			}
			leader.disk.Store(&fault)
			r.write(others[0], "survives", others[1])
			if err := r.failure(leader); !strings.Contains(err.Error(), want) {
				t.Errorf("failure = %v", err)
			}
			if err := leader.Close(); (err != nil) != hangs {
				t.Errorf("Close = %v", err)
			}
		})
	}
}

func TestMemberHaltsOnACommandItCannotApply(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	leader, others := r.roles()
	old := others[0]
	old.journal.mu.Lock()
	old.journal.rejects = "new"
	old.journal.mu.Unlock()
	r.write(leader, "new")
	r.write(leader, "later")
	if err := r.failure(old); !errors.Is(err, errUnknownCommand) || len(old.journal.all()) > 0 {
		t.Fatalf("failure = %v, journal = %q", err, old.journal.all())
	}
}

func TestStartRefuses(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 1)
	refuses := func(want string, change func(*Config)) {
		t.Helper()
		cfg := r.config(r.add())
		cfg.Dir = r.hubs[0].dir
		change(&cfg)
		if _, err := Start(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if cfg.Listener.Close() == nil {
			t.Error("the listener was left open")
		}
	}
	refuses("in use by another process", func(*Config) {})
	if err := r.hubs[0].Close(); err != nil {
		t.Fatal(err)
	}
	refuses("belongs to hub0", func(*Config) {})
	refuses("not among the founding members", func(c *Config) { c.Join = false })
	refuses("repeated", func(c *Config) { c.Members = append(c.Members, c.Members...) })
}
