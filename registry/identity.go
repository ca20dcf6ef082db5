package registry

import (
	"iter"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// The roles. Each holds in its own region only, and none allows a call.
const (
	RoleAgent    = "agent"
	RoleApprover = "approver"
	RoleAuditor  = "auditor"
	RoleAdmin    = "admin"
)

// Founder is the admin that every region has from its start.
const Founder = "admin"

// firstGeneration is that of a name which was never revoked.
const firstGeneration = 1

// Identity is what a region has granted to one name.
type Identity struct {
	// Name is bare for the region's own identities, and name@home for others.
	Name string `json:"name"`
	wire.Grants
	// Generation is that of the credentials to which the grants belong.
	Generation uint64 `json:"generation"`
	// Revoked marks an own name that nobody holds now, or a banned visitor. It has no grants.
	Revoked bool `json:"revoked,omitzero"`
}

// Identity returns the identity of that name, or nil.
func (v *View) Identity(name string) *Identity { return v.identities.get(name) }

// Identities yields the identities in order of name, starting at from.
func (v *View) Identities(from string) iter.Seq[*Identity] { return v.identities.values(from) }

// Generation is the one in force for NAME or NAME@HOME. Credentials of a lower one are revoked.
func (v *View) Generation(name string) uint64 {
	name, home, _ := strings.Cut(name, "@")
	return v.Revocations(home).Generation(name)
}

// HasRole reports whether the identity, which may be nil, has role.
func (i *Identity) HasRole(role string) bool { return i != nil && slices.Contains(i.Roles, role) }

// Active reports whether the identity, which may be nil, is neither revoked nor banned.
func (i *Identity) Active() bool { return i != nil && !i.Revoked }

// MayProvide reports whether the identity, which may be nil, may provide a service name or shared id.
func (i *Identity) MayProvide(name string) bool {
	return i.Active() && (name == i.Name && !i.isVisitor() || wire.MatchAny(i.Provide, name))
}

// MayProvideAll is [Identity.MayProvide] for each of names.
func (i *Identity) MayProvideAll(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !i.MayProvide(name) })
}

// MayUseJQ reports whether the identity, which may be nil, may register a jq adapter.
func (i *Identity) MayUseJQ() bool { return i.Active() && (i.JQ || i.HasRole(RoleAdmin)) }

func (i *Identity) isVisitor() bool { return strings.Contains(i.Name, "@") }

// Status describes the identity to an admin.
func (i *Identity) Status() wire.IdentityStatus {
	status := wire.IdentityStatus{Name: i.Name, State: wire.IdentityActive, Grants: i.Grants, Generation: i.Generation}
	switch {
	case i.isVisitor() && i.Revoked:
		status.State = wire.IdentityBanned
	case i.isVisitor():
		status.State = wire.IdentityVisitor
	case i.Revoked:
		status.State = wire.IdentityRevoked
	}
	return status
}

// IdentityOrBlank returns a copy of the identity of that name, or else one without grants.
func (v *View) IdentityOrBlank(name string) Identity {
	if known := v.Identity(name); known != nil {
		return *known
	}
	return Identity{Name: name, Generation: v.Generation(name)}
}

// putIdentity stores identity, and keeps what is derived from it in step.
// A visitor with neither a grant nor a ban is not stored.
func (d *draft) putIdentity(identity *Identity) {
	name := identity.Name
	d.identities = d.identities.with(name, identity)
	d.touch(false)
	switch {
	case !identity.isVisitor():
		if d.raise("", Revocation{name, identity.Generation}) {
			d.touch(true)
		}
	case identity.Revoked:
		d.banned = d.banned.with(name, true)
	default:
		if d.banned.get(name) {
			d.banned = d.banned.without(name)
		}
		if identity.Count() == 0 {
			d.identities = d.identities.without(name)
		}
	}
}

// Enrol makes an identity of this region, or adds to the grants of one that exists.
type Enrol struct {
	Name string `json:"name"`
	wire.Grants
	// Generation, if set, is that of the credentials which the proposer is about to hand out.
	Generation uint64 `json:"generation,omitzero"`
}

func (e *Enrol) apply(d *draft) *wire.Error {
	identity := d.IdentityOrBlank(e.Name)
	if e.Generation != 0 && e.Generation != identity.Generation {
		return wire.Refuse(wire.Conflict, "%s was revoked a moment ago; repeat this to give the name a new holder", e.Name)
	}
	if !d.Identity(e.Name).Active() && len(e.Roles) == 0 {
		identity.Roles = []string{RoleAgent}
	}
	identity.Revoked = false
	return d.extend(&identity, e.Grants)
}
