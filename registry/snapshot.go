package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A snapshot is JSON Lines: a header, then one row for each stored thing.
type header struct {
	Format       int    `json:"format"`
	Index        uint64 `json:"index"`
	Epoch        uint64 `json:"epoch"`
	SummaryIndex uint64 `json:"summary_index"`
}

type row struct {
	Hub      *Hub          `json:"hub,omitzero"`
	Identity *Identity     `json:"identity,omitzero"`
	Service  *Service      `json:"service,omitzero"`
	Invite   *Invite       `json:"invite,omitzero"`
	Heed     *Heed         `json:"heed,omitzero"`
	Removed  *RemoveRegion `json:"removed_region,omitzero"`
}

// Snapshot captures the present state, and returns the function that writes it.
func (s *Store) Snapshot() func(io.Writer) error { return s.View().write }

// hashMemo holds the hash of one view, and not that of the drafts copied from it.
type hashMemo struct {
	of   *View
	once sync.Once
	hash string
}

// Hash is equal on all hubs whose views have the same Index. It reads the whole catalog, once for each view.
func (v *View) Hash() string {
	memo := v.hashed
	if memo == nil || memo.of != v {
		return v.hash()
	}
	memo.once.Do(func() { memo.hash = v.hash() })
	return memo.hash
}

func (v *View) hash() string {
	hash := sha256.New()
	_ = v.write(hash) // All that is stored came from JSON.
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func (v *View) write(w io.Writer) error {
	encoder := jsontext.NewEncoder(w, json.Deterministic(true))
	return errors.Join(
		json.MarshalEncode(encoder, header{format, v.Index, v.Epoch, v.SummaryIndex}),
		writeRows(encoder, v.Hubs(), func(h *Hub) row { return row{Hub: h} }),
		writeRows(encoder, v.Identities(""), func(i *Identity) row { return row{Identity: i} }),
		writeRows(encoder, v.Services(""), func(s *Service) row { return row{Service: s} }),
		writeRows(encoder, v.Invites(), func(i *Invite) row { return row{Invite: i} }),
		writeRows(encoder, v.heeded, func(h *Heed) row { return row{Heed: h} }),
		writeRows(encoder, v.RemovedRegions(), func(r *RemoveRegion) row { return row{Removed: r} }),
	)
}

func writeRows[T any](encoder *jsontext.Encoder, values iter.Seq[T], wrap func(T) row) error {
	for value := range values {
		if err := json.MarshalEncode(encoder, wrap(value)); err != nil {
			return err
		}
	}
	return nil
}

// Restore replaces the state with a snapshot's. An empty snapshot is an empty registry.
func (s *Store) Restore(r io.Reader) error {
	d, err := readSnapshot(r)
	if err != nil {
		return fmt.Errorf("reading the registry's snapshot: %w", err)
	}
	for old := range s.View().Services("") {
		if d.Service(old.Name) == nil {
			d.changedServices = append(d.changedServices, old.Name)
		}
	}
	s.publish(d.View, d.changedServices)
	return nil
}

func readSnapshot(r io.Reader) (*draft, error) {
	decoder := jsontext.NewDecoder(r, json.RejectUnknownMembers(true))
	d, head := new(draft), header{Format: format}
	err := json.UnmarshalDecode(decoder, &head)
	if head.Format != format {
		return nil, fmt.Errorf("it has format %d and this release reads %d, so upgrade this hub", head.Format, format)
	}
	for err == nil {
		var next row
		if err = json.UnmarshalDecode(decoder, &next); err == nil {
			d.load(next)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	d.Index, d.Epoch, d.SummaryIndex = head.Index, head.Epoch, head.SummaryIndex
	return d, nil
}

func (d *draft) load(r row) {
	switch {
	case r.Hub != nil:
		d.hubs = d.hubs.with(r.Hub.Node, r.Hub)
	case r.Identity != nil:
		d.putIdentity(r.Identity)
	case r.Service != nil:
		d.putService(r.Service)
	case r.Invite != nil:
		d.invites = d.invites.with(r.Invite.Hash, r.Invite)
	case r.Removed != nil:
		d.removed = d.removed.with(r.Removed.Region, r.Removed)
	case r.Heed != nil:
		for _, revocation := range r.Heed.Revocations {
			d.raise(r.Heed.Region, revocation)
		}
	}
}
