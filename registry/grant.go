package registry

import (
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// MaxGrants bounds the roles and patterns of one identity.
const MaxGrants = 1024

// Grant changes the grants of an identity of this region, or of a visitor.
type Grant struct{ wire.GrantRequest }

func (g *Grant) apply(d *draft) *wire.Error {
	identity := d.IdentityOrBlank(g.Name)
	switch {
	case !identity.isVisitor() && !d.Identity(g.Name).Active():
		return wire.Refuse(wire.ServiceNotFound, "nobody holds the name %s in this region; use `reach auth issue` or `invite`, or name@home for a visitor", g.Name)
	case identity.Revoked && !g.Unban:
		return wire.Refuse(wire.Conflict, "%s is banned from this region; add --unban to let it in again", g.Name)
	}
	identity.Revoked = false
	if g.Remove {
		return d.reduce(&identity, g.Grants)
	}
	return d.extend(&identity, g.Grants)
}

func (d *draft) extend(identity *Identity, grants wire.Grants) *wire.Error {
	if identity.Grants = union(identity.Grants, grants); identity.Count() > MaxGrants {
		return wire.Refuse(wire.TooLarge, "%s would have more than %d grants; use wider patterns", identity.Name, MaxGrants)
	}
	d.putIdentity(identity)
	return nil
}

func (d *draft) reduce(identity *Identity, grants wire.Grants) *wire.Error {
	// Passing over a pattern that is not held as written would leave a wider one in force unnoticed.
	if absent := difference(grants, identity.Grants); absent.Count() > 0 {
		return wire.Refuse(wire.InvalidPayload, "%s has no grant %q; write it as `reach auth list` shows it",
			identity.Name, slices.Concat(absent.Roles, absent.Provide, absent.Endpoints, []string{"jq"})[0])
	}
	if slices.Contains(grants.Roles, RoleAdmin) {
		if refusal := d.keepAnAdmin(identity); refusal != nil {
			return refusal
		}
	}
	before := *identity
	identity.Grants = difference(identity.Grants, grants)
	d.putIdentity(identity)
	d.removeEndpoints(identity.Name, func(v *Version) bool {
		return slices.ContainsFunc(v.Claims(), func(name string) bool { return before.MayProvide(name) && !identity.MayProvide(name) })
	})
	// Or a later join would bring the grants back.
	for invite := range d.Invites() {
		if invite.Name == identity.Name {
			reduced := *invite
			reduced.Grants = difference(invite.Grants, grants)
			d.invites = d.invites.with(invite.Hash, &reduced)
		}
	}
	return nil
}

// keepAnAdmin refuses to take the role from the last admin among the region's own identities.
// A visitor does not count, since its home region can revoke it.
func (v *View) keepAnAdmin(leaving *Identity) *wire.Error {
	if leaving.isVisitor() || !leaving.HasRole(RoleAdmin) {
		return nil
	}
	for other := range v.Identities("") {
		if other.Name != leaving.Name && !other.isVisitor() && other.HasRole(RoleAdmin) {
			return nil
		}
	}
	return wire.Refuse(wire.Conflict, "%s is the last admin of this region; first make another with `reach auth issue NAME --role admin`", leaving.Name)
}

// Claims lists the names that an agent must be granted to serve the version.
// An operator's definition stands by itself, so its shared ids are not among them.
func (v *Version) Claims() []string {
	names := []string{v.Definition.Service}
	for _, capability := range v.Definition.Capabilities {
		if capability.SharedID != "" && !v.Operator {
			names = append(names, capability.SharedID)
		}
	}
	return names
}

// removeEndpoints removes what owner registered under the versions that lost picks.
func (d *draft) removeEndpoints(owner string, lost func(*Version) bool) {
	owned := func(e *Endpoint) bool { return e.Owner == owner }
	for old := range d.Services("") {
		for i, version := range old.Versions {
			if !slices.ContainsFunc(version.Endpoints, owned) || !lost(version) {
				continue
			}
			service, rest := *d.Service(old.Name), *version
			rest.Endpoints = slices.DeleteFunc(slices.Clone(version.Endpoints), owned)
			service.Versions = slices.Clone(service.Versions)
			service.Versions[i] = &rest
			d.putService(&service)
		}
	}
}

func union(a, b wire.Grants) wire.Grants {
	return combine(a, b, a.JQ || b.JQ, func(a, b []string) []string {
		all := slices.Concat(a, b)
		slices.Sort(all)
		return slices.Compact(all)
	})
}

func difference(a, b wire.Grants) wire.Grants {
	return combine(a, b, a.JQ && !b.JQ, func(a, b []string) []string {
		return slices.DeleteFunc(slices.Clone(a), func(s string) bool { return slices.Contains(b, s) })
	})
}

func combine(a, b wire.Grants, jq bool, how func(a, b []string) []string) wire.Grants {
	return wire.Grants{Roles: how(a.Roles, b.Roles), Provide: how(a.Provide, b.Provide), Endpoints: how(a.Endpoints, b.Endpoints), JQ: jq}
}
