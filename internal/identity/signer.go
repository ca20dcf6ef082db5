package identity

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// Lifetimes. Wherever a ttl is asked for, zero means the default given here.
const (
	TokenTTL       = time.Hour
	CertificateTTL = 365 * 24 * time.Hour
	authorityTTL   = 10 * CertificateTTL
	rootTTL        = 20 * CertificateTTL

	// Skew is how long after its end a certificate or token is still accepted.
	Skew = pki.Skew
)

// signer is a root or an authority, with its key.
type signer struct {
	subject pki.Subject
	cert    *x509.Certificate
	key     *ecdsa.PrivateKey
	keyPEM  []byte
}

// newSigner makes a root, or with a parent, an authority.
func newSigner(parent *signer, subject pki.Subject, ttl time.Duration) (*signer, error) {
	key, keyPEM, err := pki.NewKey()
	if err != nil {
		return nil, err
	}
	// The random part keeps the names of old and new signers apart in a rotation.
	cert := template(subject, fmt.Sprintf("Agent-Reach %s %.8s", subject.Kind, rand.Text()), ttl)
	cert.IsCA = true
	cert.KeyUsage |= x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	if parent == nil {
		cert.MaxPathLen = 1
		parent = &signer{cert: cert, key: key}
	} else {
		cert.MaxPathLenZero = true
	}
	if cert, err = parent.certify(cert, key.Public()); err != nil {
		return nil, err
	}
	return &signer{subject: subject, cert: cert, key: key, keyPEM: keyPEM}, nil
}

// signerFrom joins a root's or an authority's certificate with its key.
func signerFrom(cert *x509.Certificate, keyPEM []byte) (*signer, error) {
	subject, err := pki.SubjectOf(cert)
	if err != nil {
		return nil, err
	}
	pair, err := pki.Pair([]*x509.Certificate{cert}, keyPEM)
	if err != nil {
		return nil, err
	}
	key, ok := pair.PrivateKey.(*ecdsa.PrivateKey)
	if !ok || key.Curve != elliptic.P256() {
		return nil, errors.New("is not an ECDSA P-256 key")
	}
	return &signer{subject: subject, cert: cert, key: key, keyPEM: keyPEM}, nil
}

func template(subject pki.Subject, commonName string, ttl time.Duration) *x509.Certificate {
	name := pkix.Name{CommonName: commonName, Organization: []string{subject.Federation}}
	if subject.Region != "" {
		name.OrganizationalUnit = []string{subject.Region}
	}
	now := time.Now()
	return &x509.Certificate{
		Subject:               name,
		URIs:                  []*url.URL{subject.URI()},
		NotBefore:             now.Add(min(ttl, 0) - Skew),
		NotAfter:              now.Add(ttl),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
}

// certify signs a certificate, cut short so that it does not outlive the signer's.
func (s *signer) certify(cert *x509.Certificate, publicKey crypto.PublicKey) (*x509.Certificate, error) {
	if cert.NotAfter.After(s.cert.NotAfter) {
		cert.NotAfter = s.cert.NotAfter
	}
	der, err := x509.CreateCertificate(rand.Reader, cert, s.cert, publicKey, s.key)
	if err != nil {
		return nil, fmt.Errorf("sign the certificate of %q: %w", cert.Subject.CommonName, err)
	}
	return x509.ParseCertificate(der)
}
