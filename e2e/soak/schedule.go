//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/sleep"
)

const (
	// faultEvery sets the quota: 200 faults in 30 minutes.
	faultEvery = 9 * time.Second
	// exitWindow is how long after a disk fault a hub may still exit because of it.
	exitWindow = 10 * time.Second
)

// makeFaults harms all regions at once, each with one fault after another.
// However short the run, it goes on until every kind has been made.
func (r *run) makeFaults(ctx context.Context) {
	deck := slices.Clone(r.faults)
	r.dice("deck").Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	end := time.Now().Add(r.duration)
	var lanes sync.WaitGroup
	for i, region := range r.regions {
		l := lane{run: r, region: region, dice: r.dice("faults", region), excused: map[*testbed.Hub]time.Time{}}
		lanes.Go(func() {
			for turn := i; (turn < len(deck) || time.Now().Before(end)) && ctx.Err() == nil; turn += len(r.regions) {
				next := pick(l.dice, deck)
				if turn < len(deck) {
					next = deck[turn]
				}
				if err := l.inflict(ctx, next); err != nil {
					r.fail(recovery, fmt.Errorf("%s in %s at %s: %w", next.name, region, time.Now().Format(time.TimeOnly), err))
				}
			}
		})
	}
	lanes.Wait()
	if got, quota := total(r.made), int(r.duration/faultEvery); got < quota || len(r.made) < len(deck) {
		r.fail(tooThin, fmt.Errorf("%d faults of %d kinds were made, and the quota is %d of %d", got, len(r.made), quota, len(deck)))
	}
}

// lane makes the faults of one region.
type lane struct {
	*run
	region string
	dice   *rand.Rand
	// excused says until when a hub may exit by itself.
	excused map[*testbed.Hub]time.Time
}

// inflict makes a fault, holds it, undoes it, and waits for the region to recover.
func (l *lane) inflict(ctx context.Context, f fault) error {
	targets := l.lab.Hubs(l.region)
	if f.effect != survives {
		targets = mortals(l.lab, l.region)
	}
	s := strike{hub: pick(l.dice, targets), inward: l.dice.IntN(2) == 0, share: 2*l.dice.Float64() - 1}
	if l.dice.IntN(2) == 0 {
		if i := slices.IndexFunc(targets, func(h *testbed.Hub) bool { return leads(ctx, h) }); i >= 0 {
			s.hub = targets[i]
		}
	}
	// Most faults are short, to catch hubs between two states, and a few outlast the timeouts.
	length := l.dice.Float64()
	hold := max(f.atLeast, time.Second+time.Duration(length*length*length*float64(l.longest-time.Second)))
	rest := around(l.dice, l.rest)

	l.journal.Printf("%s %s for %s (inward %v, share %.2f)", f.name, s.hub.Node, hold.Round(time.Millisecond), s.inward, s.share)
	undo, err := f.make(ctx, l.lab, s)
	if err == nil {
		l.countFault(f.name)
		sleep.For(ctx, hold)
	}
	if undo != nil {
		err = errors.Join(err, undo())
	}
	if f.effect == mayExit {
		l.excused[s.hub] = time.Now().Add(exitWindow)
	}
	l.journal.Printf("%s %s undone", f.name, s.hub.Node)
	err = errors.Join(err, l.awaitRegion(ctx))
	sleep.For(ctx, rest)
	return errors.Join(err, l.awaitRegion(ctx))
}

// awaitRegion waits until the region's hubs are ready. As a supervisor does, it starts those that have exited.
func (l *lane) awaitRegion(ctx context.Context) (crashes error) {
	err := testbed.Until(ctx, func(ctx context.Context) (unready error) {
		for _, h := range l.lab.Hubs(l.region) {
			if h.Exited() {
				how := h.Kill()
				l.journal.Printf("%s had exited: %v", h.Node, how)
				if time.Now().After(l.excused[h]) {
					crashes = errors.Join(crashes, fmt.Errorf("%s exited unasked", h.Node), how)
				}
				crashes = errors.Join(crashes, h.Start())
			}
			_, err := probe(ctx, h, "/readyz")
			unready = errors.Join(unready, err)
		}
		if unready != nil {
			sleep.For(ctx, 100*time.Millisecond)
		}
		return unready
	})
	return errors.Join(crashes, err)
}

func leads(ctx context.Context, h *testbed.Hub) bool {
	gauges, err := scrape(ctx, h)
	return err == nil && gauges["reach_raft_leader"] == 1
}
