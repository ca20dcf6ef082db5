package secrets

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/internal/seal"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
)

const (
	// format is the version of commands and snapshots.
	format = 1
	// maxSecrets keeps the whole list within one message.
	maxSecrets = 4096
)

// record is a secret as Raft holds it.
type record struct {
	wire.SecretInfo
	Sealed []byte `json:"sealed"`
}

// command sets one secret or deletes one.
type command struct {
	Format int     `json:"format"`
	Set    *record `json:"set,omitzero"`
	Delete string  `json:"delete,omitempty"`
}

type snapshot struct {
	Format  int      `json:"format"`
	Secrets []record `json:"secrets"`
}

// entry is a record made ready for calls.
type entry struct {
	record
	// open unseals the value at its first use.
	open func() (*opened, error)
}

// table maps ids to entries. It is never changed once it is published.
type table map[string]*entry

// Store is the state machine. One goroutine applies and restores; any reads.
type Store struct {
	box   *seal.Box
	table atomic.Pointer[table]
}

// NewStore returns an empty store whose values are sealed with a 32-byte key.
func NewStore(key []byte) (*Store, error) {
	box, err := seal.New(key)
	s := &Store{box: box}
	s.table.Store(&table{})
	return s, err
}

func (s *Store) newEntry(r record) *entry {
	return &entry{r, sync.OnceValues(func() (*opened, error) { return s.open(r) })}
}

// Apply runs one command. Its result is empty, or a refusal.
func (s *Store) Apply(_ uint64, encoded []byte) ([]byte, error) {
	var c command
	err := json.Unmarshal(encoded, &c, json.RejectUnknownMembers(true))
	if err != nil || c.Format != format || (c.Set == nil) == (c.Delete == "") {
		return nil, fmt.Errorf("a secrets command of format %d is not understood, so upgrade this hub: %w", c.Format, errors.Join(err, errors.ErrUnsupported))
	}
	next := maps.Clone(*s.table.Load())
	switch {
	case c.Set != nil:
		if next[c.Set.ID] = s.newEntry(*c.Set); len(next) > maxSecrets {
			return wire.Refuse(wire.TooLarge, "the region already has %d secrets; delete those that are not used", maxSecrets).Append(nil), nil
		}
	case next[c.Delete] == nil:
		return wire.Refuse(wire.ServiceNotFound, "there is no secret %s in this region; `reach secret list` shows what there is", c.Delete).Append(nil), nil
	default:
		delete(next, c.Delete)
	}
	s.table.Store(&next)
	return nil, nil
}

// records lists the secrets in order of id.
func (t table) records() []record {
	records := make([]record, 0, len(t))
	for _, e := range t {
		records = append(records, e.record)
	}
	slices.SortFunc(records, func(a, b record) int { return strings.Compare(a.ID, b.ID) })
	return records
}

// Snapshot captures the secrets, still sealed.
func (s *Store) Snapshot() func(io.Writer) error {
	captured := s.table.Load()
	return func(w io.Writer) error { return json.MarshalWrite(w, snapshot{format, captured.records()}) }
}

// Restore replaces the secrets with those of a snapshot.
func (s *Store) Restore(r io.Reader) error {
	encoded, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	var saved snapshot
	if len(encoded) > 0 {
		if err := json.Unmarshal(encoded, &saved, json.RejectUnknownMembers(true)); err != nil || saved.Format != format {
			return fmt.Errorf("a secrets snapshot of format %d is not understood, so upgrade this hub: %w", saved.Format, errors.Join(err, errors.ErrUnsupported))
		}
	}
	next := make(table, len(saved.Secrets))
	for _, r := range saved.Secrets {
		next[r.ID] = s.newEntry(r)
	}
	s.table.Store(&next)
	return nil
}
