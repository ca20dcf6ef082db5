package once

import (
	"github.com/agent-reach/reach/transport/wire"
)

// Every hub must refuse the same claims, so these are part of the format.
const (
	callerEntries = 100_000
	callerBytes   = 64 << 20
	regionEntries = 500_000
	regionBytes   = 256 << 20
)

// usage counts keys, and the bytes of their outcomes.
type usage struct{ entries, bytes int }

func (u usage) reaches(limit usage) bool { return u.entries >= limit.entries || u.bytes >= limit.bytes }

func (u usage) plus(e *entry, sign int) usage {
	return usage{u.entries + sign, u.bytes + sign*len(e.Sealed)}
}

func (s *contents) count(e *entry, sign int) {
	if e.Caller != voids {
		s.total = s.total.plus(e, sign)
	}
	if s.accounts[e.Caller] = s.accounts[e.Caller].plus(e, sign); s.accounts[e.Caller].entries == 0 {
		delete(s.accounts, e.Caller)
	}
}

func (m *Machine) checkRoom(caller string) *wire.Error {
	whose, limit := "the caller's home region", m.perRegion
	if m.accounts[caller].reaches(m.perCaller) {
		whose, limit = "this caller", m.perCaller
	} else if !m.total.reaches(m.perRegion) {
		return nil
	}
	refusal := wire.Refuse(wire.Overloaded, "the once ledger is full for %s: it keeps %d keys and %d MiB of results, each for an hour; "+
		"try again when some have expired", whose, limit.entries, limit.bytes>>20)
	refusal.RetryAfterMS = tickSeconds * 1000
	return refusal
}

// mayKeep lets the calls that were running when the ledger filled overdraw it by half.
func (m *Machine) mayKeep(caller string, bytes int) bool {
	return m.accounts[caller].bytes+bytes <= m.perCaller.bytes*3/2 && m.total.bytes+bytes <= m.perRegion.bytes*3/2
}

// Size returns the number of keys held, and the bytes of their outcomes.
func (m *Machine) Size() (keys, bytes int) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.total.entries, m.total.bytes
}
