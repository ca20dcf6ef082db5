package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func (s *Server) addAuthMethods() {
	s.methods[wire.MethodIssue] = action(issue, issueName).needs(registry.RoleAdmin)
}

func issueName(request wire.IssueRequest) string { return request.Name }

func issue(ctx context.Context, s *session, request wire.IssueRequest) (wire.Issued, error) {
	if err := identity.CheckName(request.Name); err != nil {
		return wire.Issued{}, wire.Refuse(wire.InvalidPayload, "%v", err)
	}
	roles := []string{registry.RoleAgent, registry.RoleApprover, registry.RoleAuditor, registry.RoleAdmin}
	for _, role := range request.Roles {
		if !slices.Contains(roles, role) {
			return wire.Issued{}, wire.Refuse(wire.InvalidPayload, "there is no role %q; the roles are %s", role, strings.Join(roles, ", "))
		}
	}
	key, err := pki.ParsePublicKey([]byte(request.PublicKey))
	if err != nil {
		return wire.Issued{}, wire.Refuse(wire.InvalidPayload, "public_key: %v", err)
	}
	if err := s.Catalog.Apply(ctx, registry.Command{Enrol: &registry.Enrol{Name: request.Name, Grants: request.Grants}}); err != nil {
		return wire.Issued{}, err
	}
	principal := identity.Principal{Region: s.Region, Name: request.Name, Generation: s.View().Identity(request.Name).Generation}
	certificate, err := s.Keys.IssueCertificate(principal, key, time.Duration(request.TTL))
	if err != nil {
		return wire.Issued{}, wire.Refuse(wire.InvalidPayload, "%v", err)
	}
	issued, _, err := s.issueToken(principal, key)
	issued.Certificate = string(certificate)
	return issued, err
}
