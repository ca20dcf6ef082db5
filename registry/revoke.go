package registry

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"iter"

	"github.com/agent-reach/reach/transport/wire"
)

// Revocation says that a name's credentials below Generation are void.
type Revocation struct {
	Name       string `json:"name"`
	Generation uint64 `json:"generation"`
}

// Revocations are those of one region. They only ever grow.
type Revocations struct {
	generations table[uint64]
	// sum is the XOR of the entries' hashes, so a change does not cost a pass over all.
	sum [16]byte
}

// Revocations returns what another region is known to have revoked, or with "" what this one has.
func (v *View) Revocations(region string) Revocations { return v.revocations.get(region) }

// Banned reports whether this region has banned a visitor.
func (v *View) Banned(visitor *wire.Caller) bool {
	return v.banned.len() > 0 && v.banned.get(visitor.String())
}

// Generation is the lowest that is not revoked for a bare name.
func (r Revocations) Generation(name string) uint64 {
	return max(r.generations.get(name), firstGeneration)
}

// From yields the revocations in order of name, starting at from.
func (r Revocations) From(from string) iter.Seq[Revocation] {
	return func(yield func(Revocation) bool) {
		r.generations.entries(from)(func(name string, generation uint64) bool { return yield(Revocation{name, generation}) })
	}
}

// Digest is equal for equal revocations, and empty for none.
func (r Revocations) Digest() string {
	if r.generations.len() == 0 {
		return ""
	}
	return hex.EncodeToString(r.sum[:])
}

func (r *Revocations) toggle(name string, generation uint64) {
	hash := sha256.Sum256(fmt.Appendf(nil, "%d %s", generation, name))
	subtle.XORBytes(r.sum[:], r.sum[:], hash[:])
}

// raise records a revocation of region's, and reports whether it is news.
func (d *draft) raise(region string, revocation Revocation) bool {
	all := d.Revocations(region)
	old := all.Generation(revocation.Name)
	if revocation.Generation <= old {
		return false
	}
	if old > firstGeneration {
		all.toggle(revocation.Name, old)
	}
	all.toggle(revocation.Name, revocation.Generation)
	all.generations = all.generations.with(revocation.Name, revocation.Generation)
	d.revocations = d.revocations.with(region, all)
	d.touch(false)
	return true
}

// strip takes from an identity its grants, its endpoints and the invites that it made.
func (d *draft) strip(identity *Identity) {
	identity.Grants = wire.Grants{}
	d.putIdentity(identity)
	d.removeEndpoints(identity.Name, func(*Version) bool { return true })
	d.voidInvites(func(i *Invite) bool { return i.By == identity.Name })
}

// refuseRevoked stops a write that was on its way while its author was revoked.
func (v *View) refuseRevoked(name string) *wire.Error {
	if known := v.Identity(name); known != nil && known.Revoked {
		return wire.Refuse(wire.Unauthenticated, "%s has been revoked; ask an admin for new credentials", name)
	}
	return nil
}

// Revoke voids the credentials and invites of one of this region's names, or bans a visitor.
type Revoke struct {
	Name string `json:"name"`
}

func (r *Revoke) apply(d *draft) *wire.Error {
	identity := d.IdentityOrBlank(r.Name)
	if refusal := d.keepAnAdmin(&identity); refusal != nil {
		return refusal
	}
	invited := d.voidInvites(func(i *Invite) bool { return i.Name == r.Name })
	switch {
	case identity.Revoked:
		return nil
	case identity.isVisitor(): // Only its home raises its generation.
	case d.Identity(r.Name) != nil || invited:
		identity.Generation++
	default:
		return wire.Refuse(wire.ServiceNotFound, "this region has no identity %s; `reach auth list` shows what there is", r.Name)
	}
	identity.Revoked = true
	d.strip(&identity)
	return nil
}

// Heed records revocations that another region has made of its own identities.
type Heed struct {
	Region      string       `json:"region"`
	Revocations []Revocation `json:"revocations"`
}

func (h *Heed) apply(d *draft) *wire.Error {
	if h.Region == "" {
		return wire.Refuse(wire.InvalidPayload, "revocations must name their region")
	}
	for _, revocation := range h.Revocations {
		if name := revocation.Name + "@" + h.Region; d.raise(h.Region, revocation) && d.Identity(name) != nil {
			visitor := *d.Identity(name)
			visitor.Generation = revocation.Generation
			d.strip(&visitor)
		}
	}
	return nil
}

// heeded yields the other regions' revocations, one at a time, for a snapshot.
func (v *View) heeded(yield func(*Heed) bool) {
	for region, all := range v.revocations.entries("\x00") { // This region's own follow from its identities.
		for revocation := range all.From("") {
			if !yield(&Heed{region, []Revocation{revocation}}) {
				return
			}
		}
	}
}
