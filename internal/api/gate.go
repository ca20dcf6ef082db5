package api

import (
	"crypto/rand"
	"crypto/x509"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/wire"
)

// authPath serves only the methods by which a client gets a usable token.
const authPath = "/auth"

// Admit authenticates a request. Nothing is trusted for its network address.
func (s *Server) Admit(r *http.Request) (front.Session, error) {
	if err := s.Ready(); err != nil {
		return nil, err
	}
	var chain []*x509.Certificate
	if r.TLS != nil {
		chain = r.TLS.PeerCertificates
	}
	forAuth := r.URL.Path == authPath
	proof, err := s.Keys.Authenticate(chain, bearerToken(r), time.Now())
	if forAuth && errors.Is(err, identity.ErrTokenExpired) && !proof.Bearer {
		err = nil
	}
	if err != nil {
		return nil, s.refuse(r, err)
	}
	session := &session{Server: s, proof: proof, onlyAuth: forAuth}
	session.caller.Store(s.callerOf(proof))
	if header := r.Header.Get(wire.HeaderClient); header != "" {
		session.client = parseClient(header)
	}
	return session, nil
}

func (s *Server) callerOf(proof identity.Session) *wire.Caller {
	caller := &wire.Caller{Name: proof.Name, Region: proof.Region, Generation: proof.Generation}
	if proof.Region != s.Region {
		caller.Token = proof.Token
	}
	return caller
}

func (s *Server) refuse(r *http.Request, cause error) *wire.Error {
	refusal := wire.Refuse(wire.Unauthenticated, "%v", cause)
	refusal.Region = s.Region
	s.Audit.Write(&audit.Record{
		Via: strings.TrimPrefix(r.URL.Path, "/"), Status: string(refusal.Reason), Executed: string(wire.No),
		Detail: r.RemoteAddr + ": " + refusal.Message,
	})
	return refusal
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// client is the process behind a connection, as far as it has said.
type client struct {
	id string
	// fence counts its connections.
	fence uint64
	// moves is set if it understands being asked to leave.
	moves bool
}

func parseClient(header string) client {
	id, number, _ := strings.Cut(header, ".")
	fence, err := strconv.ParseUint(number, 10, 64)
	if err != nil || id == "" || len(id) > wire.MaxIDBytes {
		return client{}
	}
	return client{id: id, fence: fence, moves: true}
}

func anonymousClient() client { return client{id: rand.Text()} }
