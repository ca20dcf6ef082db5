package identity

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// PublicCertificate is a certificate from outside the federation, for clients that have no ca.pem.
type PublicCertificate struct {
	certFile, keyFile string
	certPEM           []byte
	pair              atomic.Pointer[tls.Certificate]
}

// ServePublic has the API port show the certificate in these files to clients that ask for one of its names.
func (k *Keyring) ServePublic(certFile, keyFile string) (*PublicCertificate, error) {
	public := &PublicCertificate{certFile: certFile, keyFile: keyFile}
	if _, err := public.Reload(); err != nil {
		return nil, err
	}
	k.public.Store(public)
	return public, nil
}

// Reload takes up the files if they have changed. On an error the old
// certificate stays in use. One goroutine at a time may call it.
func (p *PublicCertificate) Reload() (changed bool, err error) {
	certPEM, certErr := pki.ReadFile(p.certFile)
	keyPEM, keyErr := pki.ReadFile(p.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil || p.certPEM != nil && bytes.Equal(certPEM, p.certPEM) {
		return false, err
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return false, fmt.Errorf("%s and %s: %w", p.certFile, p.keyFile, err)
	}
	p.certPEM = certPEM
	p.pair.Store(&pair)
	return true, nil
}

// Pair returns the certificate in use.
func (p *PublicCertificate) Pair() *tls.Certificate { return p.pair.Load() }

func (k *Keyring) apiCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if public := k.public.Load(); public != nil && !slices.Contains(hello.SupportedProtos, pki.FederationProtocol) {
		if pair := public.Pair(); pair.Leaf.VerifyHostname(hello.ServerName) == nil {
			return pair, nil
		}
	}
	return k.serverCertificate(hello)
}
