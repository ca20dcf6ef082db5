package api

import (
	"context"
	"crypto/x509"
	"errors"
	"time"

	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerRenew = "reach.peer.renew"
	// leaderlessLimit bounds how long a hub that may have missed a revocation goes on renewing.
	leaderlessLimit = 24 * time.Hour
)

func addRenewMethods(t *table) {
	t.clients[wire.MethodRenew], t.hubs[peerRenew] = answer(renew).onAuthPath(), anyHub(renewVisitor)
	t.clients[wire.MethodAuthStatus] = answer(authStatus)
}

// renew needs no Raft, so that credentials outlive a loss of quorum.
func renew(ctx context.Context, s *session, request wire.RenewRequest) (issued wire.Issued, err error) {
	if s.proof.Bearer {
		return issued, wire.Refuse(wire.PermissionDenied, "a bearer token is not renewed; ask an admin to issue a new one")
	}
	chain, err := s.currentChain(request)
	if err != nil {
		return issued, wire.Refuse(wire.Unauthenticated, "cert.pem cannot be renewed: %v; replace it with `reach auth issue`", err)
	}
	if refusal := s.Revocations.Check(s.caller.Load()); refusal != nil {
		return issued, refusal
	}
	if s.proof.Region == s.Region {
		issued, err = s.renewAtHome(s.proof.Principal, chain, request.ReadOnly, time.Now())
	} else {
		request.Certificate = string(pki.EncodeCertificates(chain...))
		issued, err = s.relayRenewal(ctx, request)
	}
	if err != nil {
		return wire.Issued{}, err
	}
	return issued, s.carry(issued.Token)
}

func (s *session) currentChain(request wire.RenewRequest) (chain []*x509.Certificate, err error) {
	if chain = s.proof.Chain; request.Certificate != "" {
		if chain, err = pki.ParseCertificates([]byte(request.Certificate)); err != nil {
			return nil, err
		}
	}
	return chain, s.Keys.CheckHolder(s.proof, chain, time.Now())
}

// carry has the session live on a renewed token.
func (s *session) carry(token string) error {
	proof, err := s.Keys.VerifyToken(token, time.Now())
	if err != nil {
		return wire.Refuse(wire.NoAvailableAgent, "hub %s does not accept the token that region %s gave: %v", s.Node, s.proof.Region, err)
	}
	if proof.Principal != s.proof.Principal {
		return wire.Refuse(wire.NoAvailableAgent, "region %s gave hub %s the token of another identity; try another hub", s.proof.Region, s.Node)
	}
	s.caller.Store(s.callerOf(proof))
	if s.conn != nil {
		s.expiry.Reset(untilExpired(proof.Expires))
	}
	return nil
}

// relayedRenewal is a visitor's request, as the hub that holds its connection puts it to its home.
type relayedRenewal struct {
	wire.RenewRequest
	Token string `json:"token"`
}

func (s *session) relayRenewal(ctx context.Context, request wire.RenewRequest) (wire.Issued, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return federation.Ask[wire.Issued](ctx, s.Federation, s.proof.Region, peerRenew, relayedRenewal{request, s.caller.Load().Token})
}

func renewVisitor(_ context.Context, s *Server, from peer.Hub, request relayedRenewal) (wire.Issued, error) {
	chain, _ := pki.ParseCertificates([]byte(request.Certificate)) // Authenticate refuses an empty chain.
	proof, err := s.Keys.Authenticate(chain, request.Token, time.Now())
	if err != nil && !errors.Is(err, identity.ErrTokenExpired) {
		return wire.Issued{}, wire.Refuse(wire.Unauthenticated, "%v", err)
	}
	if proof.Bearer || proof.Region != s.Region {
		return wire.Issued{}, wire.Refuse(wire.PermissionDenied, "region %s does not renew the token that hub %s showed", s.Region, from)
	}
	if refusal := s.Revocations.Check(s.callerOf(proof)); refusal != nil {
		return wire.Issued{}, refusal
	}
	return s.renewAtHome(proof.Principal, proof.Chain, request.ReadOnly, time.Now())
}

func (s *Server) renewAtHome(principal identity.Principal, chain []*x509.Certificate, readOnly bool, now time.Time) (wire.Issued, error) {
	if heard := s.Cluster.Status().LastContact; !heard.IsZero() && now.Sub(heard) > leaderlessLimit {
		refusal := wire.Decline("hub %s has had no leader for a day, and renews nothing; bring back a majority of region %s", s.Node, s.Region)
		refusal.Reason = wire.NoQuorum
		return wire.Issued{}, refusal
	}
	renewal, err := s.Keys.Renew(principal, chain, !readOnly)
	return wire.Issued{
		Name: principal.Name, Region: principal.Region, Token: renewal.Token, Certificate: string(renewal.ChainPEM),
		Roots: string(s.Keys.RootsPEM()), Hubs: s.View().APIAddresses(),
	}, err
}

func authStatus(_ context.Context, s *session, _ none) (wire.AuthStatus, error) {
	status := wire.AuthStatus{Identity: s.name(), Node: s.Node, Region: s.Region, Roots: s.rootFingerprints(), Retiring: s.Keys.Retiring(s.proof)}
	if known := s.View().Identity(s.name()); known != nil {
		status.Grants = known.Grants
	}
	return status, nil
}

func (s *Server) rootFingerprints() (fingerprints []string) {
	for _, root := range s.Keys.Roots() {
		fingerprints = append(fingerprints, pki.Fingerprint(root))
	}
	return fingerprints
}
