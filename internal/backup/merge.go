package backup

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/backup/archive"
	"github.com/agent-reach/reach/internal/rulebook"
	"github.com/agent-reach/reach/internal/secrets"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// merge restores an upload. It carries all that only the proposer can know.
type merge struct {
	Upload string          `json:"upload"`
	Admin  registry.Holder `json:"admin"`
	// Age is the backup's, in seconds.
	Age int64 `json:"age"`
	// Roots are the fingerprints of those that the proposer trusts.
	Roots []string `json:"roots"`
	// Recall is what the regions in Heard remember, taken together.
	Recall registry.Recall `json:"recall"`
	Heard  []string        `json:"heard"`
}

// opened is a backup that this hub has read whole.
type opened struct {
	State
	origin   wire.BackupOrigin
	sections map[string][]byte
}

func (m *Machine) open(file []byte) (*opened, error) {
	manifest, sections, err := archive.Unpack(file, m.key)
	if err != nil {
		return nil, err
	}
	saved, err := Load(m.region, sections)
	return &opened{saved, manifest.BackupOrigin, sections}, err
}

// plan returns the registry that a merge makes, and the account of it. It changes nothing.
func (m *Machine) plan(index uint64, c *merge, saved *opened) (*registry.View, result) {
	running := m.state.Registry.View()
	next, refusal := running.Restored(saved.Registry.View(), index, c.Recall, c.Admin)
	if refusal != nil {
		return nil, result{Refusal: refusal}
	}
	return next, result{Restored: account(m.state, saved, next)}
}

// merge halts the hub if it cannot read the file: the proposer could, so others will have applied it.
func (m *Machine) merge(index uint64, c *merge) ([]byte, error) {
	held, file := m.current()
	if held.Upload != c.Upload {
		return json.Marshal(result{Refusal: noUpload(c.Upload)})
	}
	saved, err := m.open(file)
	if err != nil {
		return nil, fmt.Errorf("this hub cannot read the backup that its region is restoring: %w", err)
	}
	next, out := m.plan(index, c, saved)
	if out.Refusal != nil {
		m.drop(c.Upload)
		return json.Marshal(out)
	}
	s := m.state
	s.Approvals.Void()
	s.Approvals.AbsorbFactors(saved.Approvals)
	s.Once.Absorb(saved.Once, c.Age)
	s.Rotation.Absorb(saved.Rotation, c.Roots)
	// Rules and secrets come first, so that no service is back without them.
	if err := errors.Join(
		s.Rules.Restore(bytes.NewReader(saved.sections[rulebook.Machine])),
		s.Secrets.Restore(bytes.NewReader(saved.sections[secrets.Machine])),
	); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(out)
	m.mu.Lock()
	m.memory, m.file = memory{Forgetful: true, Heard: c.Heard}, nil
	m.mu.Unlock()
	s.Registry.Replace(next)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.merged.upload, m.merged.result = c.Upload, encoded
	return encoded, err
}

// outcome returns the result of merging an upload, or nil while this hub has not.
func (m *Machine) outcome(upload string) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.merged.upload != upload {
		return nil
	}
	return m.merged.result
}
