package identity

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// endorsementDomain sets a root's word for its successor apart from all else that is signed.
const endorsementDomain = "successor root\x00"

// Successor makes a federation with the same id and gossip key, and a new root.
// The endorsement is the present root's signature on that one.
func (f *Federation) Successor() (next *Federation, endorsement []byte, err error) {
	next = &Federation{gossipKey: f.gossipKey}
	if next.root, err = newSigner(nil, f.root.subject, rootTTL); err != nil {
		return nil, nil, err
	}
	if next.roots, err = pki.NewRoots(next.root.cert); err != nil {
		return nil, nil, err
	}
	endorsement, err = ecdsa.SignASN1(rand.Reader, f.root.key, endorsementDigest(next.root.cert))
	return next, endorsement, err
}

func endorsementDigest(root *x509.Certificate) []byte {
	return bodyDigest(append([]byte(endorsementDomain), root.Raw...))
}

// Succeed makes the authority that replaces old under this federation's root.
// The region's secret stays, so that what is sealed with it can still be read.
func (f *Federation) Succeed(old *Authority) (*Authority, error) {
	authority, err := f.NewAuthority(old.subject.Region)
	if err == nil {
		authority.secret = old.secret
	}
	return authority, err
}

// PEM returns the authority's certificate and its key.
func (a *Authority) PEM() (certPEM, keyPEM []byte) { return pki.EncodeCertificates(a.cert), a.keyPEM }

// Succession is a new root, with one region's authority under it.
type Succession struct {
	root      *x509.Certificate
	authority *signer
}

// ParseSuccession checks that the parts belong together and to this hub's region.
func (k *Keyring) ParseSuccession(rootPEM, authorityPEM, authorityKeyPEM []byte) (*Succession, error) {
	roots, err := pki.ParseRoots(rootPEM)
	if err != nil {
		return nil, fmt.Errorf("the new root: %w", err)
	}
	certs, err := pki.ParseCertificates(authorityPEM)
	if err != nil {
		return nil, fmt.Errorf("the new authority: %w", err)
	}
	subject, err := roots.VerifyAuthority(certs[0], time.Now())
	if err != nil {
		return nil, fmt.Errorf("the new authority: %w", err)
	}
	if subject != k.current.Load().authority.subject {
		return nil, fmt.Errorf("the new authority is not for region %s of this federation", k.Self().Region)
	}
	authority, err := signerFrom(certs[0], authorityKeyPEM)
	if err != nil {
		return nil, fmt.Errorf("the new authority's key %w", err)
	}
	return &Succession{root: roots.IssuerOf(certs[0]), authority: authority}, nil
}

// Root returns the new root.
func (s *Succession) Root() *x509.Certificate { return s.root }

// Endorser returns the trusted root that has endorsed the new one. Without
// that, one region's admin could bring a root that speaks for every region.
func (k *Keyring) Endorser(s *Succession, endorsement []byte) (*x509.Certificate, error) {
	for _, root := range k.Roots() {
		if key, ok := root.PublicKey.(*ecdsa.PublicKey); ok && ecdsa.VerifyASN1(key, endorsementDigest(s.root), endorsement) {
			return root, nil
		}
	}
	return nil, errors.New("no trusted root has endorsed the new one; use the folder that holds the federation's current root key")
}

// The four steps of a succession follow, in order. Each can be repeated, and
// after a crash at any point the keys folder still loads.

// TrustRoot trusts the new root beside the old.
func (k *Keyring) TrustRoot(s *Succession) error {
	return k.step(func(m *material) error {
		if slices.ContainsFunc(m.roots.Certificates(), s.root.Equal) {
			return nil
		}
		return k.save(pki.RootsFile, append(m.roots.PEM(), pki.EncodeCertificates(s.root)...))
	})
}

// UseAuthority signs with the new authority from now on.
func (k *Keyring) UseAuthority(s *Succession) error {
	return k.step(func(m *material) error {
		// Two files cannot change at once, so for a moment the key file fits both certificates.
		if err := k.save(authorityKeyFile, slices.Concat(s.authority.keyPEM, m.authority.keyPEM)); err != nil {
			return err
		}
		if err := k.save(authorityFile, pki.EncodeCertificates(s.authority.cert)); err != nil {
			return err
		}
		return k.save(authorityKeyFile, s.authority.keyPEM)
	})
}

// ServeUnder gives the hub a certificate of the new authority.
func (k *Keyring) ServeUnder(s *Succession) error {
	return k.step(func(m *material) error {
		if m.issuer.Equal(s.authority.cert) {
			return k.save(pki.CertFile, pki.EncodeCertificates(m.pair.Leaf, m.issuer))
		}
		return k.certifySelf(m)
	})
}

// TrustOnly refuses every root but the new one.
func (k *Keyring) TrustOnly(s *Succession) error {
	return k.step(func(*material) error { return k.save(pki.RootsFile, pki.EncodeCertificates(s.root)) })
}

func (k *Keyring) step(write func(*material) error) error {
	k.changing.Lock()
	defer k.changing.Unlock()
	if err := write(k.current.Load()); err != nil {
		return err
	}
	return k.reload()
}
