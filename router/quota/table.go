package quota

import (
	"maps"
	"slices"
	"time"
)

const (
	maxCounters = 250_000
	// idleLife is how long a counter with nothing booked is kept.
	idleLife = time.Minute
)

// lock returns a counter, locked. It returns nil if there is none and none may be made.
func (l *Ledger) lock(id counterID, create bool) *counter {
	for {
		l.mu.RLock()
		c := l.counters[id]
		l.mu.RUnlock()
		if c == nil && create {
			c = l.add(id)
		}
		if c == nil {
			return nil
		}
		c.mu.Lock()
		if !c.swept {
			return c
		}
		c.mu.Unlock()
	}
}

func (l *Ledger) add(id counterID) *counter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counters[id] == nil && len(l.counters) < maxCounters {
		id = id.clone()
		l.counters[id] = &counter{ledger: l, id: id, seen: l.now()}
	}
	return l.counters[id]
}

// each visits every counter, locked and up to date.
func (l *Ledger) each(visit func(c *counter, now instant)) {
	l.mu.RLock()
	counters := slices.Collect(maps.Values(l.counters))
	l.mu.RUnlock()
	for _, c := range counters {
		c.mu.Lock()
		now := l.now()
		c.expire(now)
		visit(c, now)
		c.mu.Unlock()
	}
}

func (l *Ledger) keepSwept() {
	for l.pause(idleLife, nil) {
		l.each(func(c *counter, now instant) {
			if c.spent.total == 0 && c.wake == nil && now > c.seen.add(idleLife) {
				c.swept = true
				l.mu.Lock()
				delete(l.counters, c.id)
				l.mu.Unlock()
			}
		})
	}
}
