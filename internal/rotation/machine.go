// Package rotation keeps a hub's keys current. It replicates the phases of a
// rotation of the CA within a region, writes each to the hub's keys folder, and
// renews the hub's own certificate.
package rotation

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/transport/wire"
)

// Name is the machine's name in the region's log.
const Name = "rotation"

const formatVersion = 1

// plan is the region's latest rotation.
type plan struct {
	Phase wire.CAPhase `json:"phase"`
	// From and To are the fingerprints of the old and the new root.
	From      string `json:"from"`
	To        string `json:"to"`
	Root      string `json:"root"`
	Authority string `json:"authority"`
	SealedKey []byte `json:"sealed_key"`
}

// command is a step of a plan, or news of identities that have moved to the root To.
type command struct {
	Version int      `json:"version"`
	Advance *plan    `json:"advance,omitzero"`
	To      string   `json:"to,omitempty"`
	Moved   []string `json:"moved,omitempty"`
}

type snapshot struct {
	Version int      `json:"version"`
	Plan    plan     `json:"plan"`
	Moved   []string `json:"moved"`
}

// Machine is the replicated state. The zero value is a region that has never rotated.
type Machine struct {
	// changed runs within Apply, so that a hub which has caught up has the keys too.
	changed func()

	mu    sync.Mutex
	plan  plan
	moved map[string]bool
}

// Apply returns the reason for a refusal, or nothing.
func (m *Machine) Apply(_ uint64, data []byte) ([]byte, error) {
	var c command
	if err := json.Unmarshal(data, &c, json.RejectUnknownMembers(true)); err != nil || c.Version != formatVersion ||
		c.Advance != nil && c.Advance.Phase > wire.CAFinished {
		return nil, fmt.Errorf("a rotation command of version %d is not understood; upgrade this hub", c.Version)
	}
	if c.Advance == nil {
		m.noteMoved(c.To, c.Moved)
		return nil, nil
	}
	defer m.notify()
	return []byte(m.advance(*c.Advance)), nil
}

func (m *Machine) advance(next plan) (refusal string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch same := next.To == m.plan.To; {
	case same && next.Phase <= m.plan.Phase+1:
		m.plan.Phase = max(m.plan.Phase, next.Phase)
	case !same && m.plan.underWay():
		return "a rotation to another root is under way; finish it with the folder that began it"
	case same || next.Phase != wire.CATrusting:
		return "a phase of the rotation would be skipped; run `reach ca rotate` first"
	default:
		m.plan, m.moved = next, map[string]bool{}
	}
	return ""
}

func (p plan) underWay() bool { return p.Phase != wire.CAUnchanged && p.Phase != wire.CAFinished }

func (m *Machine) noteMoved(to string, names []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.plan.underWay() && m.plan.To == to {
		for _, name := range names {
			m.moved[name] = true
		}
	}
}

func (m *Machine) notify() {
	if m.changed != nil {
		m.changed()
	}
}

func (m *Machine) current() plan {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.plan
}

// Phase is how far the region has come in the rotation to a root.
func (m *Machine) Phase(root string) wire.CAPhase {
	if p := m.current(); p.To == root {
		return p.Phase
	}
	return wire.CAUnchanged
}

// Moved reports whether an identity has stored credentials under the newest root.
func (m *Machine) Moved(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.moved[name]
}

// Snapshot captures the state.
func (m *Machine) Snapshot() func(io.Writer) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := snapshot{formatVersion, m.plan, slices.Sorted(maps.Keys(m.moved))}
	return func(w io.Writer) error { return json.MarshalWrite(w, s) }
}

// Restore replaces the state.
func (m *Machine) Restore(r io.Reader) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	var s snapshot
	if len(data) > 0 && (json.Unmarshal(data, &s) != nil || s.Version != formatVersion) {
		return fmt.Errorf("a rotation snapshot of version %d is not understood; upgrade this hub", s.Version)
	}
	m.mu.Lock()
	m.plan, m.moved = s.Plan, map[string]bool{}
	m.mu.Unlock()
	m.noteMoved(s.Plan.To, s.Moved)
	m.notify()
	return nil
}
