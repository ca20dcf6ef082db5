// Package beats keeps the heartbeats of the agents that registered a URL, and
// shares them among the hubs of a region. It is soft state, kept out of Raft.
//
// Silence is counted in ticks of the hub that heard the last beat, and only as
// that hub reports them. So no instance expires because a hub was frozen,
// restarted or cut off: its ticks then stop coming too.
package beats

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	tick = 100 * time.Millisecond
	// stallTicks is how long a sibling may say nothing before it is taken to be out of touch.
	stallTicks = 10
)

// Table is one hub's record of heartbeats.
type Table struct {
	boot uint64 // tells this run's ticks from an earlier one's
	// own times the beats that this hub heard. It stands still without a
	// majority, since agents then turn to the other hubs.
	own clock
	// all times the instances that have not been heard since this hub started.
	// It stands still while any sibling, which may be hearing them, is out of touch.
	all clock

	mu       sync.Mutex
	pulses   map[string]*Pulse
	siblings map[string]*sibling
	running  bool
}

// New returns an empty table. Nothing expires until [Table.Run].
func New() *Table {
	return &Table{boot: rand.Uint64(), pulses: map[string]*Pulse{}, siblings: map[string]*sibling{}}
}

// Track starts to expect beats from an instance, which counts as alive. It replaces an earlier pulse of that id.
func (t *Table) Track(id string, heartbeat *wire.Heartbeat) *Pulse {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := newPulse(id, time.Duration(heartbeat.Filled().Interval), &t.all)
	t.pulses[id] = p
	return p
}

// Forget ends the tracking that returned p.
func (t *Table) Forget(p *Pulse) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pulses[p.id] != p {
		return
	}
	delete(t.pulses, p.id)
	for _, s := range t.siblings {
		delete(s.untold, p.id)
	}
}

// Hear records a beat that came to this hub. If it brings the instance back,
// Hear returns once the siblings that are in touch know.
func (t *Table) Hear(ctx context.Context, p *Pulse) {
	var telling sync.WaitGroup
	defer telling.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pulses[p.id] != p {
		return
	}
	back := p.Stopped()
	p.hear(&t.own, 0)
	for _, s := range t.siblings {
		if s.untold[p.id] = true; back && !s.clock.stalled() {
			telling.Go(func() { t.tell(ctx, s, false) })
		}
	}
}

// Run counts ticks and keeps the siblings informed until ctx ends. The hub must
// have caught up with the registry, so that it knows the instances it is told of.
func (t *Table) Run(ctx context.Context) {
	var telling sync.WaitGroup
	defer telling.Wait()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		for _, s := range t.advance() {
			telling.Go(func() { t.tell(ctx, s, true) })
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// advance counts one tick, and returns the siblings that are due a report.
func (t *Table) advance() (due []*sibling) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running = true; len(t.pulses) == 0 {
		return nil
	}
	hubs, heard := len(t.siblings)+1, 1
	for _, s := range t.siblings {
		// Two ticks allow for reports that are out of step with this hub's ticks.
		if s.clock.idle.Add(1) <= 2 {
			heard++
		}
		if len(s.turn) == 0 {
			due = append(due, s)
		}
	}
	t.own.idle.Add(1)
	t.all.idle.Add(1)
	if 2*heard > hubs {
		t.own.advance(1)
	}
	if heard == hubs {
		t.all.advance(1)
	}
	return due
}
