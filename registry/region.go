package registry

import (
	"iter"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// RemoveRegion has this region forget another, with its visitors' grants, bans
// and revocations. It is kept, so that the region stays gone while a later one
// of the same name, which has newer keys and a newer epoch, gets in.
type RemoveRegion struct {
	Region string `json:"region"`
	// Epoch is that of the region's last summary, or zero if none was held.
	Epoch uint64 `json:"epoch"`
	// At is the proposer's clock, in Unix seconds.
	At int64 `json:"at"`
}

func (r *RemoveRegion) apply(d *draft) *wire.Error {
	if r.Region == "" {
		return wire.Refuse(wire.InvalidPayload, "name the region to remove")
	}
	for known := range d.Identities("") {
		if !strings.HasSuffix(known.Name, "@"+r.Region) {
			continue
		}
		visitor := *known
		if refusal := d.keepAnAdmin(&visitor); refusal != nil {
			return refusal
		}
		visitor.Revoked = false
		d.strip(&visitor)
	}
	d.revocations = d.revocations.without(r.Region)
	d.removed = d.removed.with(r.Region, r)
	d.touch(false)
	return nil
}

// RemovedRegions yields the last removal of each region that has had one, in order of name.
func (v *View) RemovedRegions() iter.Seq[*RemoveRegion] { return v.removed.values("") }

// RefuseRemoved refuses what a region's authority made at keyed has signed, if
// the region has been removed since.
func (v *View) RefuseRemoved(region string, keyed time.Time) *wire.Error {
	if removal := v.removed.get(region); removal != nil && keyed.Unix() < removal.At {
		return wire.Refuse(wire.Unauthenticated, "region %s was removed here at %s, and its keys and credentials with it; use credentials of another region",
			region, time.Unix(removal.At, 0).UTC().Format(time.RFC3339))
	}
	return nil
}

// RegionsRemoved reports whether the removed regions may differ.
func (c Change) RegionsRemoved() bool { return c.Before.removed != c.After.removed }
