package once

import "slices"

// Absorb adds the keys of a backup that was taken some seconds ago, for what
// is left of their hour. Keys that m holds stay as they are, so that none which
// has run since can run again.
func (m *Machine) Absorb(saved *Machine, seconds int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.announce()
	shift := m.clock - saved.clock - seconds
	saved.entries.Scan(func(name string, e *entry) bool {
		if _, held := m.entries.Get(name); !held && e.Expires+shift > m.clock {
			moved := *e
			// Nobody is left to settle a run that was under way.
			moved.Due, moved.Expires = m.clock, e.Expires+shift
			moved.Aliases = slices.DeleteFunc(slices.Clone(e.Aliases), func(alias string) bool { return m.aliases[alias] != nil })
			m.put(&moved)
		}
		return true
	})
}
