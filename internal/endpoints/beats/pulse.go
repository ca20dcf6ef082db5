package beats

import (
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// clock counts the ticks during which a beat would have been heard, and this hub told of it.
type clock struct {
	ticks atomic.Int64
	// idle counts this hub's ticks since the clock last moved.
	idle atomic.Int64
}

func (c *clock) advance(ticks int64) {
	c.ticks.Add(ticks)
	c.idle.Store(0)
}

func (c *clock) stalled() bool { return c.idle.Load() > stallTicks }

// beat is a moment on the clock of the hub that heard it.
type beat struct {
	clock *clock
	at    int64
}

func (b *beat) age() int64 { return b.clock.ticks.Load() - b.at }

// Pulse is what a hub knows of one instance's heartbeats. Its methods never block.
type Pulse struct {
	id string
	// life is how many ticks a beat lasts.
	life int64
	last atomic.Pointer[beat]
	// returned may be nil.
	returned atomic.Pointer[func()]
}

func newPulse(id string, interval time.Duration, since *clock) *Pulse {
	// A beat may come at the very end of a tick.
	p := &Pulse{id: id, life: int64(wire.MissesToOffline*interval.Seconds()/tick.Seconds()) + 1}
	p.hear(since, 0)
	return p
}

func (p *Pulse) hear(c *clock, age int64) {
	returned := p.returned.Load()
	back := returned != nil && p.Stopped() && age <= p.life
	p.last.Store(&beat{c, c.ticks.Load() - age})
	if back {
		(*returned)()
	}
}

// OnReturn has f called whenever beats resume after they had stopped, whichever hub hears them. It must not block.
func (p *Pulse) OnReturn(f func()) { p.returned.Store(&f) }

// Stopped reports whether three beats in a row have surely been missed.
func (p *Pulse) Stopped() bool { return p.last.Load().age() > p.life }

// InDoubt reports whether the instance may be sending beats that cannot reach
// this hub. It cannot expire meanwhile, so something else must judge it.
func (p *Pulse) InDoubt() bool {
	last := p.last.Load()
	return last.clock.stalled() && last.age() <= p.life
}
