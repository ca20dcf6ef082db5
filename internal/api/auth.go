package api

import (
	"context"
	"crypto"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/revocation"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	day        = 24 * time.Hour
	bearerTTL  = 30 * day
	longestTTL = 3650 * day
)

func addAuthMethods(t *table) {
	t.clients[wire.MethodIssue] = action(issue, func(r wire.IssueRequest) string { return r.Name }).needs(registry.RoleAdmin)
	t.clients[wire.MethodInvite] = action(makeInvite, func(r wire.InviteRequest) string { return r.Name }).needs(registry.RoleAdmin)
	t.clients[wire.MethodGrant] = action(changeGrants, describeGrant).needs(registry.RoleAdmin)
	t.clients[wire.MethodRevoke] = action(revoke, func(r wire.RevokeRequest) string { return r.Name }).needs(registry.RoleAdmin)
	t.clients[wire.MethodIdentities] = answer(listIdentities).needs(registry.RoleAdmin, registry.RoleAuditor)
	t.hubs[revocation.MethodPush] = anyHub(receiveRevocation)
	t.hubs[revocation.MethodPull] = anyHub(listRevocations)
}

func issue(ctx context.Context, s *session, request wire.IssueRequest) (enrolment wire.Enrolment, err error) {
	if err := checkEnrolment(request.Name, request.Grants, request.TTL, longestTTL); err != nil {
		return enrolment, err
	}
	var key crypto.PublicKey
	if !request.Bearer {
		if key, err = parsePublicKey(request.PublicKey); err != nil {
			return enrolment, err
		}
	} else if request.PublicKey != "" {
		return enrolment, wire.Refuse(wire.InvalidPayload, "a bearer token is bound to no key; leave public_key out")
	}
	return s.enrol(ctx, request.Name, key, request.TTL, func(generation uint64) registry.Command {
		return registry.Command{Enrol: &registry.Enrol{Name: request.Name, Grants: request.Grants, Generation: generation}}
	})
}

func checkEnrolment(name string, grants wire.Grants, ttl wire.Duration, longest time.Duration) error {
	if err := identity.CheckName(name); err != nil {
		return wire.Refuse(wire.InvalidPayload, "%v", err)
	}
	if time.Duration(ttl) > longest {
		return wire.Refuse(wire.InvalidPayload, "the ttl can be %d days at most", longest/day)
	}
	return checkGrants(grants)
}

func parsePublicKey(text string) (crypto.PublicKey, error) {
	key, err := pki.ParsePublicKey([]byte(text))
	if err != nil {
		return nil, wire.Refuse(wire.InvalidPayload, "public_key: %v", err)
	}
	return key, nil
}

// enrol makes credentials, and hands them out only if the registry takes the command for their generation.
func (s *Server) enrol(
	ctx context.Context, name string, key crypto.PublicKey, ttl wire.Duration, command func(generation uint64) registry.Command,
) (wire.Enrolment, error) {
	view := s.View()
	principal := identity.Principal{Region: s.Region, Name: name, Generation: view.Generation(name)}
	enrolment, err := s.certify(principal, key, ttl)
	if err != nil {
		return wire.Enrolment{}, wire.Refuse(wire.InvalidPayload, "%v", err)
	}
	if err := s.Catalog.Apply(ctx, command(principal.Generation)); err != nil {
		return wire.Enrolment{}, err
	}
	enrolment.Replica, enrolment.Grants = view.Identity(name).Active(), s.View().IdentityOrBlank(name).Grants
	return enrolment, nil
}

// certify makes a certificate and a token for key, or without a key a bearer token.
func (s *Server) certify(principal identity.Principal, key crypto.PublicKey, ttl wire.Duration) (e wire.Enrolment, err error) {
	e.Name, e.Region, e.Roots, e.Hubs = principal.Name, principal.Region, string(s.Keys.RootsPEM()), s.View().APIAddresses()
	if key == nil {
		e.Token, e.ValidUntil, err = s.Keys.IssueToken(principal, nil, ttl.Or(bearerTTL))
		return e, err
	}
	certificate, err := s.Keys.IssueCertificate(principal, key, time.Duration(ttl))
	if err != nil {
		return e, err
	}
	chain, err := pki.ParseCertificates(certificate)
	if err != nil {
		return e, err
	}
	e.Certificate, e.ValidUntil = string(certificate), chain[0].NotAfter
	e.Token, _, err = s.Keys.IssueToken(principal, key, 0)
	return e, err
}
