package once

import (
	"context"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

// The machine counts seconds of its own, and no hub's date enters into it. A
// hub reads the count, lets a tick pass, and proposes the count plus that tick.
// So the count never outruns real time by more than one tick, however many
// hubs propose and whatever their clocks say.
const (
	tickSeconds     = 30
	lifetime        = time.Hour
	lifetimeSeconds = int64(lifetime / time.Second)
)

// KeepTime ages the entries until ctx ends. An empty ledger writes nothing.
func (h *Home) KeepTime(ctx context.Context) {
	for next := int64(0); ; {
		clock, _ := h.machine.age()
		next = max(next, clock) + tickSeconds
		if !sleep.For(ctx, tickSeconds*time.Second) {
			return
		}
		if clock, empty := h.machine.age(); empty || clock >= next {
			next = 0
		} else if _, err := h.commit(ctx, command{Tick: &tick{To: next}}); err != nil {
			next = 0 // Entries only last longer.
		}
	}
}

// tick moves the machine's clock, and drops what has expired.
type tick struct {
	To int64 `json:"to"`
}

func (t *tick) apply(m *Machine) Answer {
	if t.To <= m.clock {
		return Answer{}
	}
	m.clock = t.To
	var expired []*entry
	m.entries.Scan(func(_ string, e *entry) bool {
		if e.Expires <= m.clock {
			expired = append(expired, e)
		}
		return true
	})
	for _, e := range expired {
		m.remove(e)
	}
	return Answer{}
}

// after is the count by which at least seconds have really passed.
func (m *Machine) after(seconds int64) int64 { return m.clock + seconds + tickSeconds }

func (m *Machine) age() (clock int64, empty bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.clock, m.entries.Len() == 0
}
