package egress

import (
	"slices"
	"time"
)

const (
	// refillInterval is how soon a pool that is short of min_idle dials again.
	refillInterval = 5 * time.Second
	fastestTending = 10 * time.Millisecond
)

// tend retires old connections and keeps min_idle open, until the pool closes.
func (p *Pool) tend() {
	interval := min(p.idleTimeout, p.maxLifetime) / 4
	if p.minIdle > 0 {
		interval = min(interval, refillInterval)
	}
	tick := time.NewTicker(max(interval, fastestTending))
	defer tick.Stop()
	for {
		p.refill()
		select {
		case <-tick.C:
			p.retire()
		case <-p.lifetime.Done():
			return
		}
	}
}

func (p *Pool) retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	spare := len(p.idle) - p.minIdle
	p.idle = slices.DeleteFunc(p.idle, func(conn *Conn) bool {
		unneeded := spare > 0 && time.Since(conn.idleSince) >= p.idleTimeout
		if !unneeded && time.Since(conn.opened) < p.maxLifetime && conn.peek() != ended {
			return false
		}
		spare--
		conn.Abort()
		return true
	})
}

// refill gives up at the first failure: calls and health checks report it.
func (p *Pool) refill() {
	for range p.minIdle {
		if !p.takeSparePlace() {
			return
		}
		conn, err := p.Dial(p.lifetime)
		if err != nil {
			<-p.places
			return
		}
		p.Put(conn, true)
	}
}

// takeSparePlace takes a place if the pool is short of min_idle and has room below max_size.
func (p *Pool) takeSparePlace() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) >= p.minIdle || len(p.idle)+len(p.places) >= p.maxSize {
		return false
	}
	select {
	case p.places <- struct{}{}:
		return true
	default:
		return false
	}
}
