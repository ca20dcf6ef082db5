package stepup

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/transport/wire"
)

// Name is the ledger's name in the region's log.
const Name = "approvals"

const (
	// lifetime is how long an approval stays in each of its states.
	lifetime = 15 * time.Minute
	// maxPending is per caller, and maxEntries for the region.
	maxPending = 100
	maxEntries = 10_000
)

// Ledger is the state machine that holds approvals and TOTP secrets.
type Ledger struct {
	mu    sync.RWMutex
	state state
	size  int
}

// state is also the snapshot. Its slices and entries are replaced, never changed.
type state struct {
	Format int `json:"format"`
	// Entries holds each caller's approvals, at most one per digest.
	Entries map[string][]*entry `json:"entries"`
	Factors map[string]factor   `json:"factors"`
}

// entry is an approval whose preview is sealed.
type entry struct {
	wire.Approval
	Digest string `json:"digest"`
	Sealed []byte `json:"sealed"`
}

func (e *entry) expired(now time.Time) bool { return !now.Before(e.Expires) }

func emptyState() state {
	return state{Format: format, Entries: map[string][]*entry{}, Factors: map[string]factor{}}
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger { return &Ledger{state: emptyState()} }

// Apply runs one command. An error means that it is not understood and the hub must stop.
func (l *Ledger) Apply(_ uint64, encoded []byte) ([]byte, error) {
	now, change, err := decodeCommand(encoded)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for caller := range l.state.Entries { // Any order gives the same state.
		l.remove(caller, func(e *entry) bool { return e.expired(now) })
	}
	var out outcome
	out.Entry, out.Refusal = change.apply(l, now)
	return json.Marshal(out)
}

// Snapshot captures the state, and returns the function that writes it.
func (l *Ledger) Snapshot() func(io.Writer) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	captured := state{Format: format, Entries: maps.Clone(l.state.Entries), Factors: maps.Clone(l.state.Factors)}
	return func(w io.Writer) error { return json.MarshalWrite(w, captured, json.Deterministic(true)) }
}

// Restore replaces the state with a snapshot's. An empty one stands for the initial state.
func (l *Ledger) Restore(r io.Reader) error {
	data, err := io.ReadAll(r)
	restored := emptyState()
	if err == nil && len(data) > 0 {
		err = decode(data, &restored)
	}
	if err != nil {
		return fmt.Errorf("reading the approvals snapshot: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state, l.size = restored, 0
	for _, entries := range restored.Entries {
		l.size += len(entries)
	}
	return nil
}

// lookUp is find for readers.
func (l *Ledger) lookUp(caller, digest string, mfa bool, now time.Time) (*entry, *wire.Error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.find(caller, digest, mfa, now)
}

// find returns the approval that answers a call. If there is none, it says why
// none can be opened, or returns nothing.
func (l *Ledger) find(caller, digest string, mfa bool, now time.Time) (*entry, *wire.Error) {
	pending, soonest := 0, lifetime
	for _, e := range l.state.Entries[caller] {
		switch {
		case e.expired(now):
		case e.Digest == digest && (e.MFA || !mfa || e.State == wire.Denied):
			return e, nil
		case e.Digest != digest && e.State == wire.Pending:
			pending++
			soonest = min(soonest, e.Expires.Sub(now))
		}
	}
	if pending >= maxPending {
		return nil, retryAfter(soonest, "%s has %d calls waiting for approval, which is the limit; have an approver decide on some", caller, pending)
	}
	return nil, nil
}

func retryAfter(wait time.Duration, message string, args ...any) *wire.Error {
	refusal := wire.Refuse(wire.RateLimited, message, args...)
	refusal.RetryAfterMS = max(wait.Milliseconds(), 1)
	return refusal
}

// live returns the approvals that have not expired, in no order.
func (l *Ledger) live(now time.Time) []*entry {
	l.mu.RLock()
	defer l.mu.RUnlock()
	all := make([]*entry, 0, l.size)
	for _, entries := range l.state.Entries {
		all = append(all, entries...)
	}
	return slices.DeleteFunc(all, func(e *entry) bool { return e.expired(now) })
}

// put gives an approval a new state, in place of any other for the same call.
func (l *Ledger) put(e entry, state wire.ApprovalState, now time.Time) *entry {
	e.State, e.Expires = state, now.Add(lifetime)
	l.remove(e.Caller, func(old *entry) bool { return old.Digest == e.Digest })
	l.state.Entries[e.Caller] = append(slices.Clip(l.state.Entries[e.Caller]), &e)
	l.size++
	return &e
}

// remove drops a caller's matching approvals, and returns the first of them, or nil.
func (l *Ledger) remove(caller string, matches func(*entry) bool) *entry {
	before := l.state.Entries[caller]
	first := slices.IndexFunc(before, matches)
	if first < 0 {
		return nil
	}
	after := slices.DeleteFunc(slices.Clone(before), matches)
	l.size -= len(before) - len(after)
	if l.state.Entries[caller] = after; len(after) == 0 {
		delete(l.state.Entries, caller)
	}
	return before[first]
}
