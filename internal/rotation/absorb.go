package rotation

import (
	"maps"
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// Absorb takes in a backup's rotation, unless the region has come further: keys
// never go back. trusted are the fingerprints of the roots in a hub's keys
// folder, which outlives the log.
func (m *Machine) Absorb(saved *Machine, trusted []string) {
	defer m.notify()
	m.mu.Lock()
	defer m.mu.Unlock()
	next := saved.plan
	switch {
	case next.Phase == wire.CAUnchanged:
		return
	case next.To == m.plan.To:
		m.plan.Phase = max(m.plan.Phase, next.Phase)
	case m.plan.Phase == wire.CAUnchanged || next.From == m.plan.To && !m.plan.underWay():
		m.plan, m.moved = next, map[string]bool{}
		if !slices.Contains(trusted, next.From) { // It was finished after the backup.
			m.plan.Phase = wire.CAFinished
		}
	default:
		return
	}
	if m.plan.underWay() {
		maps.Copy(m.moved, saved.moved)
	}
}
