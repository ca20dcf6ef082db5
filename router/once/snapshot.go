package once

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// header is the first line of a snapshot. Each entry follows on a line of its own.
type header struct {
	Format  int    `json:"format"`
	Index   uint64 `json:"index"`
	Clock   int64  `json:"clock"`
	Entries int    `json:"entries"`
}

// Snapshot captures the state in constant time, and returns the function that writes it.
func (m *Machine) Snapshot() func(io.Writer) error {
	m.mu.Lock() // Copy marks the tree as shared.
	defer m.mu.Unlock()
	head, entries := header{format, m.index, m.clock, m.entries.Len()}, m.entries.Copy()
	return func(w io.Writer) error {
		lines := jsontext.NewEncoder(w)
		err := json.MarshalEncode(lines, head)
		for each := entries.Iter(); err == nil && each.Next(); {
			err = json.MarshalEncode(lines, each.Value())
		}
		return err
	}
}

// Restore replaces the state with a snapshot's. An empty one stands for the initial state.
func (m *Machine) Restore(r io.Reader) error {
	restored := newContents()
	if err := restored.read(jsontext.NewDecoder(r, json.RejectUnknownMembers(true))); err != nil {
		return fmt.Errorf("reading the snapshot of the once ledger: %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.contents = restored
	m.announce()
	return nil
}

func (s *contents) read(lines *jsontext.Decoder) error {
	var head header
	err := json.UnmarshalDecode(lines, &head)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err := checkFormat(head.Format, err); err != nil {
		return err
	}
	s.index, s.clock = head.Index, head.Clock
	for range head.Entries {
		e := new(entry)
		if err := json.UnmarshalDecode(lines, e); err != nil {
			return err
		}
		s.put(e)
	}
	return nil
}
