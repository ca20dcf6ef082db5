package rulebook

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/transport/wire"
)

// format is the first byte of commands and snapshots. Gzipped JSON follows.
const format = 1

// command is one change. Exactly one of Put, Delete and Rollback is set.
type command struct {
	Author   string          `json:"author"`
	Time     time.Time       `json:"time"`
	Put      *revision       `json:"put,omitzero"`
	Delete   *wire.RuleQuery `json:"delete,omitzero"`
	Rollback *wire.RuleQuery `json:"rollback,omitzero"`
}

// result is what a command gives its proposer.
type result struct {
	Change  wire.RuleChange `json:"change"`
	Refusal *wire.Error     `json:"refusal,omitzero"`
}

func encode(w io.Writer, value any) error {
	if _, err := w.Write([]byte{format}); err != nil {
		return err
	}
	packed := gzip.NewWriter(w)
	return errors.Join(json.MarshalWrite(packed, value, json.Deterministic(true)), packed.Close())
}

func decode(r io.Reader, into any) error {
	var version [1]byte
	if _, err := io.ReadFull(r, version[:]); err != nil {
		return err
	}
	if version[0] != format {
		return fmt.Errorf("the rules are stored in format %d, but this hub reads %d; upgrade it", version[0], format)
	}
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	return json.UnmarshalRead(unpacked, into, json.RejectUnknownMembers(true))
}

// Apply runs the command at this log index. An error means that it is not understood.
func (b *Book) Apply(index uint64, encoded []byte) ([]byte, error) {
	var c command
	if err := decode(bytes.NewReader(encoded), &c); err != nil {
		return nil, fmt.Errorf("reading a change of rules: %w", err)
	}
	if (c.Put == nil || c.Put.Set == nil) && c.Delete == nil && c.Rollback == nil {
		return nil, errors.New("a change of rules says nothing that this hub understands; upgrade it")
	}
	sets := b.state.Load().sets
	next, refusal := c.plan(sets)
	if refusal != nil {
		return json.Marshal(result{Refusal: refusal})
	}
	earlier := sets[next.Name]
	if earlier.has(&next) {
		return json.Marshal(result{Change: wire.RuleChange{RuleRevision: earlier[0].RuleRevision}})
	}
	next.Author, next.Time, next.Index, next.Revision = c.Author, c.Time, index, earlier.newest()+1
	sets = maps.Clone(sets)
	sets[next.Name] = append(history{&next}, earlier[:min(len(earlier), keptRevisions-1)]...)
	forgetDeleted(sets)
	if err := b.publish(sets, next.Set); err != nil {
		return nil, err
	}
	return json.Marshal(result{Change: wire.RuleChange{RuleRevision: next.RuleRevision, Changed: true}})
}

// plan returns the state that the command gives its set.
func (c *command) plan(sets map[string]history) (revision, *wire.Error) {
	if c.Put != nil {
		next := *c.Put
		next.Undo = sets[next.Name].newest()
		return next, nil
	}
	query := *cmp.Or(c.Delete, c.Rollback)
	named, refusal := lookUp(sets, query)
	switch {
	case refusal != nil:
		return revision{}, refusal
	case c.Delete != nil:
		return revision{RuleRevision: wire.RuleRevision{Name: query.Name, Deleted: true}, Undo: sets[query.Name].newest()}, nil
	case query.Revision == 0:
		if named = sets[query.Name].find(named.Undo); named == nil {
			return revision{}, wire.Refuse(wire.Conflict, "rule set %s has no earlier revision to go back to; `reach policy delete %[1]s` removes it", query.Name)
		}
	}
	// It keeps its own Undo, so that a second rollback goes further back.
	return *named, nil
}

func (h history) newest() int {
	if len(h) == 0 {
		return 0
	}
	return h[0].Revision
}

// has reports whether the set is already as r would make it.
func (h history) has(r *revision) bool {
	return len(h) > 0 && h[0].Deleted == r.Deleted && h[0].Source == r.Source
}

// forgetDeleted drops the set that was deleted first, once there are too many.
func forgetDeleted(sets map[string]history) {
	var deleted []*revision
	for _, h := range sets {
		if h[0].Deleted {
			deleted = append(deleted, h[0])
		}
	}
	if len(deleted) > keptDeleted {
		delete(sets, slices.MinFunc(deleted, func(a, b *revision) int { return cmp.Compare(a.Index, b.Index) }).Name)
	}
}

// Snapshot captures the present state, and returns the function that writes it.
func (b *Book) Snapshot() func(io.Writer) error {
	sets := b.state.Load().sets
	return func(w io.Writer) error { return encode(w, sets) }
}

// Restore replaces the state with a snapshot's. An empty snapshot is an empty book.
func (b *Book) Restore(r io.Reader) error {
	sets, buffered := map[string]history{}, bufio.NewReader(r)
	if _, err := buffered.Peek(1); !errors.Is(err, io.EOF) {
		if err := decode(buffered, &sets); err != nil {
			return fmt.Errorf("reading the stored rules: %w", err)
		}
	}
	return b.publish(sets, inForce(sets)...)
}
