package api

import (
	"context"
	"crypto"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/transport/wire"
)

func (s *Server) addRenewMethods() {
	s.methods[wire.MethodRenew] = answer(renew).onAuthPath()
}

// renew needs no Raft, so that credentials outlive a loss of quorum.
func renew(_ context.Context, s *session, _ none) (wire.Issued, error) {
	if s.proof.Bearer {
		return wire.Issued{}, wire.Refuse(wire.PermissionDenied, "a bearer token is not renewed; ask an admin to issue a new one")
	}
	if s.proof.Region != s.Region {
		return wire.Issued{}, wire.Refuse(wire.PermissionDenied, "only the hubs of region %s renew this identity; connect to one of them", s.proof.Region)
	}
	issued, expires, err := s.issueToken(s.proof.Principal, s.proof.Certificate.PublicKey)
	if err == nil && s.conn != nil {
		s.expiry.Reset(untilExpired(expires))
	}
	return issued, err
}

func (s *Server) issueToken(principal identity.Principal, key crypto.PublicKey) (wire.Issued, time.Time, error) {
	token, expires, err := s.Keys.IssueToken(principal, key, 0)
	return wire.Issued{
		Name: principal.Name, Region: principal.Region, Token: token, Roots: string(s.Keys.RootsPEM()), Hubs: s.View().APIAddresses(),
	}, expires, err
}
