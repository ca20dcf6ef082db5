package pki

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Skew is how far clocks may differ. Certificates start this early, and
// certificates and tokens are accepted this long after they end.
const Skew = 5 * time.Minute

var (
	// ErrForeign marks a certificate that the trusted roots do not vouch for.
	ErrForeign = errors.New("the certificate was not issued by this federation")
	// ErrExpired marks a certificate used outside its lifetime.
	ErrExpired = errors.New("the certificate is expired or not yet valid")
)

// Roots are the trusted roots of one federation: one, or several during a rotation.
type Roots struct {
	federation string
	pool       *x509.CertPool
	certs      []*x509.Certificate
	// vouched holds the authorities that a root has been found to have signed, which are few and come with every handshake.
	vouched sync.Map
	// known holds those and the roots.
	known atomic.Pointer[x509.CertPool]
}

// ParseRoots reads the content of a ca.pem.
func ParseRoots(data []byte) (*Roots, error) {
	certs, err := ParseCertificates(data)
	if err != nil {
		return nil, err
	}
	return NewRoots(certs...)
}

// NewRoots trusts certs, which are the roots of one federation, oldest first.
func NewRoots(certs ...*x509.Certificate) (*Roots, error) {
	r := &Roots{pool: x509.NewCertPool(), certs: certs}
	for _, cert := range certs {
		s, err := SubjectOf(cert)
		if err != nil || s.Kind != Root {
			return nil, fmt.Errorf("certificate %q is not the root of a federation; use the ca.pem that `reach init` wrote", cert.Subject.CommonName)
		}
		if r.federation != "" && r.federation != s.Federation {
			return nil, errors.New("holds the roots of two federations; keep only one federation's")
		}
		r.federation = s.Federation
		r.pool.AddCert(cert)
	}
	r.known.Store(r.pool)
	return r, nil
}

// Federation returns the federation's id, which outlives any one root.
func (r *Roots) Federation() string { return r.federation }

// PEM returns the roots as the content of a ca.pem.
func (r *Roots) PEM() []byte { return EncodeCertificates(r.certs...) }

// Certificates returns the roots, oldest first.
func (r *Roots) Certificates() []*x509.Certificate { return slices.Clone(r.certs) }

// IssuerOf returns the root that signed an authority's certificate, or nil.
func (r *Roots) IssuerOf(authority *x509.Certificate) *x509.Certificate {
	for _, root := range r.certs {
		if bytes.Equal(authority.RawIssuer, root.RawSubject) {
			return root
		}
	}
	return nil
}

// Retiring reports whether an authority belongs to any root but the newest.
func (r *Roots) Retiring(authority *x509.Certificate) bool {
	return r.IssuerOf(authority) != r.certs[len(r.certs)-1]
}

// Options returns what x509 needs to check a certificate against these roots.
func (r *Roots) Options(now time.Time) x509.VerifyOptions {
	return x509.VerifyOptions{Roots: r.pool, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
}

// SignerOptions are [Roots.Options] for a certificate that [Roots.VerifyAuthority] is yet to
// check. They spare the root's signature a second look.
func (r *Roots) SignerOptions(now time.Time) x509.VerifyOptions {
	options := r.Options(now)
	options.Roots = r.known.Load()
	return options
}

// VerifyAuthority checks that a root signed cert as a region's authority.
func (r *Roots) VerifyAuthority(cert *x509.Certificate, now time.Time) (Subject, error) {
	s, err := SubjectOf(cert)
	if err != nil || s.Federation != r.federation || s.Kind != Authority {
		return Subject{}, fmt.Errorf("%w: the signer is not the authority of one of its regions", ErrForeign)
	}
	if err := CheckLifetime(cert, now); err != nil {
		return Subject{}, fmt.Errorf("the authority of region %s: %w", s.Region, err)
	}
	if now.After(cert.NotAfter) {
		now = cert.NotAfter // within the skew, which x509 knows nothing of
	}
	root := r.IssuerOf(cert)
	if root == nil {
		return Subject{}, fmt.Errorf("%w under a root that is trusted now; `reach ca rotate --finish` retires a root", ErrForeign)
	}
	digest := sha256.Sum256(cert.Raw)
	if _, known := r.vouched.Load(digest); known && !now.Before(root.NotBefore) && !now.After(root.NotAfter) {
		return s, nil
	}
	if _, err := cert.Verify(r.Options(now)); err != nil {
		return Subject{}, fmt.Errorf("%w: %w", ErrForeign, err)
	}
	r.vouched.Store(digest, true)
	known := r.known.Load().Clone()
	known.AddCert(cert)
	r.known.Store(known) // One that a race loses is only checked in full.
	return s, nil
}

// VerifyLeaf checks the chain of a hub or an agent: the leaf, then the
// authority of the leaf's own region. One region cannot vouch for another's.
func (r *Roots) VerifyLeaf(chain []*x509.Certificate, now time.Time) (Subject, error) {
	if len(chain) == 0 {
		return Subject{}, fmt.Errorf("%w: none was presented", ErrForeign)
	}
	leaf := chain[0]
	s, err := SubjectOf(leaf)
	switch {
	case err != nil:
		return Subject{}, fmt.Errorf("%w: %w", ErrForeign, err)
	case s.Federation != r.federation:
		return Subject{}, fmt.Errorf("%w (%s) but by %q", ErrForeign, r.federation, s.Federation)
	case s.Kind != Hub && s.Kind != Agent:
		return Subject{}, fmt.Errorf("%w to a hub or an agent", ErrForeign)
	case len(chain) < 2:
		return Subject{}, fmt.Errorf("%w, or its authority is missing: both certificates of cert.pem are needed", ErrForeign)
	}
	issuer, err := r.VerifyAuthority(chain[1], now)
	if err != nil {
		return Subject{}, err
	}
	if err := leaf.CheckSignatureFrom(chain[1]); err != nil {
		return Subject{}, fmt.Errorf("%w: %w", ErrForeign, err)
	}
	if issuer.Region != s.Region {
		return Subject{}, fmt.Errorf("%w: region %s cannot vouch for an identity of region %q", ErrForeign, issuer.Region, s.Region)
	}
	if err := CheckLifetime(leaf, now); err != nil {
		return Subject{}, err
	}
	return s, nil
}

// CheckLifetime returns ErrExpired, with the date, unless cert is valid now.
func CheckLifetime(cert *x509.Certificate, now time.Time) error {
	if now.Before(cert.NotBefore) {
		return fmt.Errorf("%w: it starts at %s; check the clocks", ErrExpired, cert.NotBefore.Format(time.RFC3339))
	}
	if now.After(cert.NotAfter.Add(Skew)) {
		return fmt.Errorf("%w: it expired at %s", ErrExpired, cert.NotAfter.Format(time.RFC3339))
	}
	return nil
}

// Lifetime is how long cert was issued for.
func Lifetime(cert *x509.Certificate) time.Duration {
	return max(cert.NotAfter.Sub(cert.NotBefore)-Skew, time.Second)
}

// HalfLife is when cert is due for renewal.
func HalfLife(cert *x509.Certificate) time.Time { return cert.NotAfter.Add(-Lifetime(cert) / 2) }

// Fingerprint names a certificate: its SHA-256 digest, in hexadecimal.
func Fingerprint(cert *x509.Certificate) string {
	digest := sha256.Sum256(cert.Raw)
	return hex.EncodeToString(digest[:])
}
