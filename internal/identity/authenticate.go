package identity

import (
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// Why a caller or a peer is refused. The errors that wrap these are fit to show to the caller.
var (
	ErrNoCertificate      = errors.New("no client certificate was presented")
	ErrCertificateForeign = pki.ErrForeign
	ErrCertificateExpired = pki.ErrExpired
	ErrHubCertificate     = errors.New("a hub's certificate cannot be used to call")
	ErrNoToken            = errors.New("no token was sent")
	ErrTokenInvalid       = errors.New("the token is not valid")
	ErrTokenMismatch      = errors.New("the token was issued for another certificate")
	ErrTokenExpired       = errors.New("the token expired")
)

// Session is an authenticated caller.
type Session struct {
	Principal
	// Bearer is set when the token works without a certificate.
	Bearer bool
	Token  string
	// Expires is the token's own end. It is accepted for Skew longer.
	Expires time.Time
	// Keyed is when the authority that signed the token was made.
	Keyed time.Time
	// Certificate is nil for a bearer, and from VerifyToken.
	Certificate *x509.Certificate
	// Chain is Certificate, followed by its authority's.
	Chain []*x509.Certificate
}

// Authenticate checks a caller's TLS chain and token. Repeats are cheap.
//
// ErrTokenExpired means that all else holds and comes with the Session, because
// renewal accepts an expired token with its certificate. Whether the generation
// is revoked is for the registry to say.
func (k *Keyring) Authenticate(chain []*x509.Certificate, token string, now time.Time) (Session, error) {
	m := k.current.Load()
	if len(chain) == 0 && token == "" {
		return Session{}, fmt.Errorf("%w and %w; use cert.pem, key.pem and token from a folder that `reach auth issue` wrote", ErrNoCertificate, ErrNoToken)
	}
	claims, err := m.claims(token, now)
	if err != nil {
		return Session{}, err
	}
	if claims.Binding == nil {
		return sessionOf(claims, token, nil, now)
	}
	leaf, err := m.leaf(chain, now)
	switch {
	case errors.Is(err, ErrNoCertificate):
		return Session{}, fmt.Errorf("%w; this token works only with the cert.pem and key.pem beside it", err)
	case err != nil:
		return Session{}, fmt.Errorf("%w; replace cert.pem with `reach auth issue`", err)
	case leaf.Kind == pki.Hub:
		return Session{}, fmt.Errorf("%w; make an identity with `reach auth issue`", ErrHubCertificate)
	case leaf.binding != *claims.Binding || leaf.Subject != claims.Subject():
		return Session{}, fmt.Errorf("%w; use cert.pem and token from the same credentials folder", ErrTokenMismatch)
	}
	return sessionOf(claims, token, []*x509.Certificate{chain[0], leaf.authority}, now)
}

// VerifyToken checks a visitor's token that a peer shows. It does not check the
// binding: that was for the peer, which holds the visitor's connection, to do.
// As with Authenticate, ErrTokenExpired comes with the Session.
func (k *Keyring) VerifyToken(token string, now time.Time) (Session, error) {
	claims, err := k.current.Load().claims(token, now)
	if err != nil {
		return Session{}, err
	}
	return sessionOf(claims, token, nil, now)
}

func sessionOf(claims *signedClaims, token string, chain []*x509.Certificate, now time.Time) (Session, error) {
	s := Session{
		Principal: principalOf(claims.Subject()), Bearer: claims.Binding == nil,
		Token: token, Expires: claims.Expires(), Chain: chain, Keyed: keyedAt(claims.authority),
	}
	if chain != nil {
		s.Certificate = chain[0]
	}
	if !claims.Expired(now) {
		return s, nil
	}
	next := "renew it over a connection with its certificate"
	if s.Bearer {
		next = "ask an admin for a new one"
	}
	return s, fmt.Errorf("%w at %s; %s", ErrTokenExpired, s.Expires.Format(time.RFC3339), next)
}
