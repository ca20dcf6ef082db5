package identity

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// cacheSize bounds each cache, to about 30 MB for tokens.
const cacheSize = 8192

// verifier checks certificates and tokens against one set of roots. It remembers
// the signatures that held, but checks lifetimes every time.
type verifier struct {
	roots  *pki.Roots
	leaves *lru.Cache[[sha256.Size]byte, *signedLeaf]
	tokens *lru.Cache[string, *signedClaims]
}

// signedLeaf is a certificate whose chain holds.
type signedLeaf struct {
	pki.Subject
	binding   pki.Binding
	authority *x509.Certificate
}

func newVerifier(roots *pki.Roots) (*verifier, error) {
	leaves, err := lru.New[[sha256.Size]byte, *signedLeaf](cacheSize)
	if err != nil {
		return nil, err
	}
	tokens, err := lru.New[string, *signedClaims](cacheSize)
	return &verifier{roots: roots, leaves: leaves, tokens: tokens}, err
}

func (v *verifier) leaf(chain []*x509.Certificate, now time.Time) (*signedLeaf, error) {
	if len(chain) == 0 {
		return nil, ErrNoCertificate
	}
	digest := sha256.Sum256(chain[0].Raw)
	if leaf, ok := v.leaves.Get(digest); ok && pki.CheckLifetime(leaf.authority, now) == nil {
		return leaf, pki.CheckLifetime(chain[0], now)
	}
	subject, err := v.roots.VerifyLeaf(chain, now)
	if err != nil {
		return nil, err
	}
	if err := CheckName(subject.Name); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCertificateForeign, err)
	}
	leaf := &signedLeaf{Subject: subject, binding: pki.Bind(chain[0].RawSubjectPublicKeyInfo), authority: chain[1]}
	v.leaves.Add(digest, leaf)
	return leaf, nil
}

func (v *verifier) claims(token string, now time.Time) (*signedClaims, error) {
	if token == "" {
		return nil, fmt.Errorf("%w; send the content of the token file as `Authorization: Bearer TOKEN`", ErrNoToken)
	}
	claims, ok := v.tokens.Get(token)
	if !ok || now.After(claims.authority.NotAfter) {
		var err error
		if claims, err = parseToken(v.roots, token, now); err != nil {
			return nil, fmt.Errorf("%w: %w; send the token file that `reach auth issue` wrote", ErrTokenInvalid, err)
		}
		v.tokens.Add(token, claims)
	}
	if issued := claims.Issued(); now.Add(Skew).Before(issued) {
		return nil, fmt.Errorf("%w: it was issued in the future, at %s; check the hubs' clocks", ErrTokenInvalid, issued.Format(time.RFC3339))
	}
	return claims, nil
}
