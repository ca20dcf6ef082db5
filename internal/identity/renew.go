package identity

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/atomicfile"
	"github.com/agent-reach/reach/internal/identity/pki"
)

// Renewal is what the holder of a certificate gets in place of its credentials.
type Renewal struct {
	Token string
	// ChainPEM is empty while the certificate is not due.
	ChainPEM []byte
}

// Renew makes a token for the holder of chain, which [Keyring.CheckHolder] has
// accepted. A certificate that is half spent, or whose root is being retired, is
// replaced by one of the same key and lifetime. kept says that the holder can store it.
func (k *Keyring) Renew(p Principal, chain []*x509.Certificate, kept bool) (r Renewal, err error) {
	m, cert := k.current.Load(), chain[0]
	superseded := m.roots.Retiring(chain[1]) && !m.roots.Retiring(m.authority.cert)
	if superseded || !time.Now().Before(pki.HalfLife(cert)) {
		if r.ChainPEM, err = m.authority.IssueCertificate(p, cert.PublicKey, pki.Lifetime(cert)); err != nil {
			return Renewal{}, err
		}
	}
	if r.Token, _, err = m.authority.IssueToken(p, cert.PublicKey, k.tokenTTL); err == nil && kept {
		k.noteIssued(m, p)
	}
	return r, err
}

// CheckHolder checks that chain is valid now, and is of the identity and key
// that opened session. A connection can outlive the certificate it began with.
func (k *Keyring) CheckHolder(session Session, chain []*x509.Certificate, now time.Time) error {
	leaf, err := k.current.Load().leaf(chain, now)
	switch {
	case err != nil:
		return err
	case len(chain) < 2 || !chain[1].Equal(leaf.authority):
		return fmt.Errorf("%w, or its authority is missing", ErrCertificateForeign)
	case principalOf(leaf.Subject) != session.Principal || !bytes.Equal(chain[0].RawSubjectPublicKeyInfo, session.Certificate.RawSubjectPublicKeyInfo):
		return ErrTokenMismatch
	}
	return nil
}

// Retiring reports whether the token or certificate that opened session will
// be refused once the rotation of the CA is finished, or is refused already.
func (k *Keyring) Retiring(session Session) bool {
	m := k.current.Load()
	claims, err := m.claims(session.Token, time.Now())
	return err != nil || m.roots.Retiring(claims.authority) || !session.Bearer && m.roots.Retiring(session.Chain[1])
}

// RenewSelf renews the hub's certificate if it is half spent. If the new one
// cannot be saved, it is in use all the same, and the error says so.
func (k *Keyring) RenewSelf(now time.Time) (renewed bool, err error) {
	k.changing.Lock()
	defer k.changing.Unlock()
	m := k.current.Load()
	cert := m.pair.Leaf
	due := pki.HalfLife(cert)
	if !m.issuer.Equal(m.authority.cert) {
		// Clients that know only the old root need this certificate for as long as it can wait.
		due = cert.NotAfter.Add(-pki.Lifetime(cert) / 10)
	} else if cert.NotAfter.Equal(m.issuer.NotAfter) {
		return false, nil // It cannot outlive its authority.
	}
	if now.Before(due) {
		return false, nil
	}
	err = k.certifySelf(m)
	return k.current.Load() != m, err
}

// certifySelf keeps the hub's key, so that one file changes.
func (k *Keyring) certifySelf(m *material) error {
	old := m.pair.Leaf
	hosts := slices.Clone(old.DNSNames)
	for _, ip := range old.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	chainPEM, err := m.authority.IssueCertificate(m.self, old.PublicKey, CertificateTTL, hosts...)
	if err != nil {
		return err
	}
	chain, err := pki.ParseCertificates(chainPEM)
	if err != nil {
		return err
	}
	next, pair := *m, *m.pair
	pair.Leaf, pair.Certificate = chain[0], [][]byte{chain[0].Raw, chain[1].Raw}
	next.pair, next.issuer = &pair, chain[1]
	k.current.Store(&next)
	return k.save(pki.CertFile, chainPEM)
}

func (k *Keyring) save(name string, data []byte) error {
	path := filepath.Join(k.dir, name)
	if err := atomicfile.Write(path, data); err != nil {
		return fmt.Errorf("cannot save %s: %w; let the hub write to its keys_dir", path, err)
	}
	return nil
}
