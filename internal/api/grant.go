package api

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	patternBytes     = 256
	identityPageSize = 500
)

func checkGrants(grants wire.Grants) error {
	if grants.Count() > registry.MaxGrants {
		return wire.Refuse(wire.TooLarge, "an identity can have %d grants; use wider patterns", registry.MaxGrants)
	}
	roles := []string{registry.RoleAgent, registry.RoleApprover, registry.RoleAuditor, registry.RoleAdmin}
	for _, role := range grants.Roles {
		if !slices.Contains(roles, role) {
			return wire.Refuse(wire.InvalidPayload, "there is no role %.64q; the roles are %s", role, strings.Join(roles, ", "))
		}
	}
	for _, pattern := range slices.Concat(grants.Provide, grants.Endpoints) {
		if pattern == "" || len(pattern) > patternBytes || strings.ContainsFunc(pattern, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
			return wire.Refuse(wire.InvalidPayload, "the pattern %.64q must be 1 to %d bytes without spaces, such as stock*", pattern, patternBytes)
		}
	}
	if slices.ContainsFunc(grants.Endpoints, func(pattern string) bool { return strings.ContainsAny(pattern, "/@") }) {
		return wire.Refuse(wire.InvalidPayload, "an endpoint pattern is HOST or HOST:PORT, not a URL or a CIDR range; write it as *.wh.internal or 10.0.0.*")
	}
	return nil
}

// localName turns NAME or NAME@HOME into what this region calls it. home is empty unless it is a visitor.
func (s *Server) localName(written string) (name, home string, err error) {
	name, home, qualified := strings.Cut(written, "@")
	switch err := identity.CheckName(name); {
	case err != nil:
		return "", "", wire.Refuse(wire.InvalidPayload, "%v", err)
	case !qualified || home == s.Region:
		return name, "", nil
	case s.View().Identity(written) == nil && !slices.Contains(s.otherRegions(), home):
		return "", "", wire.Refuse(wire.ServiceNotFound, "there is no region %.64q; `reach federation status` lists them", home)
	default:
		return written, home, nil
	}
}

// otherRegions includes those of which only the hubs are known.
func (s *Server) otherRegions() (names []string) {
	for _, status := range s.Gossip.Regions() {
		if status.Region != s.Region {
			names = append(names, status.Region)
		}
	}
	return names
}

// describeGrant is the change as the audit log has it, such as "ann -role:admin".
func describeGrant(request wire.GrantRequest) string {
	words, sign := []string{request.Name}, "+"
	if request.Remove {
		sign = "-"
	}
	if request.Unban {
		words = append(words, "unban")
	}
	add := func(kind string, values []string) {
		if len(values) > 0 {
			words = append(words, sign+kind+":"+strings.Join(values, ","))
		}
	}
	add("role", request.Roles)
	add("provide", request.Provide)
	add("endpoint", request.Endpoints)
	if request.JQ {
		words = append(words, sign+"jq")
	}
	return strings.Join(words, " ")
}

func changeGrants(ctx context.Context, s *session, request wire.GrantRequest) (status wire.IdentityStatus, err error) {
	if request.Count() == 0 && !request.Unban {
		return status, wire.Refuse(wire.InvalidPayload, "give a role, a provide pattern or an endpoint pattern")
	}
	name, home, err := s.localName(request.Name)
	if err = cmp.Or(err, checkGrants(request.Grants)); err != nil {
		return status, err
	}
	if home != "" && !request.Remove {
		// A grant goes to the holder that this region knows of, which should be today's.
		s.Revocations.CatchUp(ctx, s.Federation, home)
	}
	request.Name = name
	if err := s.Catalog.Apply(ctx, registry.Command{Grant: &registry.Grant{GrantRequest: request}}); err != nil {
		return status, err
	}
	return s.identityStatus(name), nil
}

func (s *Server) identityStatus(name string) wire.IdentityStatus {
	return new(s.View().IdentityOrBlank(name)).Status()
}

func listIdentities(_ context.Context, s *session, query wire.IdentityQuery) (page wire.IdentityPage, _ error) {
	view, now := s.View(), time.Now().UnixMilli()
	for known := range view.Identities(query.Cursor) {
		if len(page.Identities) == identityPageSize {
			page.NextCursor = known.Name
			break
		}
		page.Identities = append(page.Identities, known.Status())
	}
	if query.Cursor != "" {
		return page, nil
	}
	for open := range view.Invites() {
		if now < open.Expires {
			page.Invites = append(page.Invites, invitationOf(open))
		}
	}
	slices.SortFunc(page.Invites, func(a, b wire.Invitation) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.Expires.Compare(b.Expires))
	})
	return page, nil
}
