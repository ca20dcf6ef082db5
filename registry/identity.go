package registry

import (
	"iter"
	"slices"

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

// Identity is what a region has granted to one name.
type Identity struct {
	// Name is bare for the region's own identities, and name@home for others.
	Name string `json:"name"`
	wire.Grants
	// Generation is that of the credentials in force.
	Generation uint64 `json:"generation"`
}

// Identity returns the identity of that name, or nil.
func (v *View) Identity(name string) *Identity { return v.identities.get(name) }

// Identities yields the identities in order of name.
func (v *View) Identities() iter.Seq[*Identity] { return v.identities.values("") }

// HasRole reports whether the identity, which may be nil, has role.
func (i *Identity) HasRole(role string) bool { return i != nil && slices.Contains(i.Roles, role) }

// MayProvide reports whether the identity, which may be nil, is granted a service name or shared id.
func (i *Identity) MayProvide(name string) bool { return i != nil && wire.MatchAny(i.Provide, name) }

// Enrol makes an identity, or adds to the grants of one that exists.
type Enrol struct {
	Name string `json:"name"`
	wire.Grants
}

func (e *Enrol) apply(d *draft) *wire.Error {
	identity := Identity{Name: e.Name, Generation: 1}
	if old := d.Identity(e.Name); old != nil {
		identity = *old
	}
	identity.Roles = union(identity.Roles, e.Roles)
	identity.Provide = union(identity.Provide, e.Provide)
	identity.Endpoints = union(identity.Endpoints, e.Endpoints)
	d.identities = d.identities.with(e.Name, &identity)
	d.touch(false)
	return nil
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
