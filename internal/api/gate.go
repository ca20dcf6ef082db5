package api

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
)

// authPath serves only the methods by which a client gets a usable token.
const authPath = "/auth"

// Admit authenticates a request. Nothing is trusted for its network address.
func (s *Server) Admit(r *http.Request) (front.Session, error) {
	if err := s.Ready(); err != nil {
		return nil, err
	}
	forAuth := r.URL.Path == authPath
	if forAuth && len(chainOf(r)) == 0 && inbound.Bearer(r) == "" && 0 < r.ContentLength && r.ContentLength <= joinBytes {
		return &stranger{server: s, remote: r.RemoteAddr}, nil
	}
	proof, err := s.authenticate(r)
	if forAuth && errors.Is(err, identity.ErrTokenExpired) && !proof.Bearer {
		err = nil
	}
	if err != nil {
		return nil, s.refuse(r.URL.Path, r.RemoteAddr, wire.Refuse(wire.Unauthenticated, "%v", err))
	}
	if refusal := s.View().RefuseRemoved(proof.Region, proof.Keyed); refusal != nil {
		return nil, s.refuse(r.URL.Path, r.RemoteAddr, refusal)
	}
	caller := s.callerOf(proof)
	standing, refusal := s.Revocations.Admit(r.Context(), caller)
	if refusal != nil {
		return nil, s.refuse(r.URL.Path, r.RemoteAddr, refusal)
	}
	session := &session{Server: s, proof: proof, standing: standing, onlyAuth: forAuth}
	session.caller.Store(caller)
	if header := r.Header.Get(wire.HeaderClient); header != "" {
		session.client = parseClient(header)
	}
	return session, nil
}

type memoKey struct{}

// ConnContext is the [http.Server.ConnContext] of the API port.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(budget.ConnContext(ctx, conn), memoKey{}, new(identity.Memo))
}

func (s *Server) authenticate(r *http.Request) (identity.Session, error) {
	memo, _ := r.Context().Value(memoKey{}).(*identity.Memo)
	return memo.Authenticate(s.Keys, chainOf(r), inbound.Bearer(r), time.Now())
}

func chainOf(r *http.Request) []*x509.Certificate {
	if r.TLS == nil {
		return nil
	}
	return r.TLS.PeerCertificates
}

func (s *Server) callerOf(proof identity.Session) *wire.Caller {
	caller := &wire.Caller{Name: proof.Name, Region: proof.Region, Generation: proof.Generation}
	if proof.Region != s.Region {
		caller.Token = proof.Token
	}
	return caller
}

// refuse records that a client was turned away.
func (s *Server) refuse(path, remote string, refusal *wire.Error) *wire.Error {
	refusal.Region = s.Region
	s.Audit.Write(&audit.Record{
		Via: strings.TrimPrefix(path, "/"), Status: string(refusal.Reason), Executed: string(wire.No),
		Detail: remote + ": " + refusal.Message,
	})
	return refusal
}
