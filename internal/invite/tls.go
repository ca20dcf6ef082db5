package invite

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// ErrNotItsHub marks a server that the code's roots do not vouch for.
var ErrNotItsHub = errors.New("the server is not a hub of the region that made this invite")

// TLS returns a configuration whose handshake succeeds only with a hub of the
// code's region, so that nobody else is ever sent the secret.
func (c Code) TLS() *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		NextProtos:         []string{"http/1.1", pki.FederationProtocol},
		InsecureSkipVerify: true, // VerifyConnection does it, with the pinned roots
		VerifyConnection:   func(state tls.ConnectionState) error { return c.verify(state.PeerCertificates, time.Now()) },
	}
}

func (c Code) verify(chain []*x509.Certificate, now time.Time) error {
	if len(chain) < 2 || !c.names(chain[0], pki.Hub) || !c.names(chain[1], pki.Authority) ||
		chain[0].CheckSignatureFrom(chain[1]) != nil || !c.rootSigned(chain[1]) {
		return fmt.Errorf("%w; check the address, or ask for a new invite if the CA has been rotated since", ErrNotItsHub)
	}
	return errors.Join(pki.CheckLifetime(chain[0], now), pki.CheckLifetime(chain[1], now))
}

func (c Code) names(cert *x509.Certificate, kind pki.Kind) bool {
	subject, err := pki.SubjectOf(cert)
	return err == nil && subject.Kind == kind && subject.Region == c.Region
}

func (c Code) rootSigned(cert *x509.Certificate) bool {
	return slices.ContainsFunc(c.roots, func(key *ecdsa.PublicKey) bool {
		root := x509.Certificate{PublicKey: key}
		return root.CheckSignature(cert.SignatureAlgorithm, cert.RawTBSCertificate, cert.Signature) == nil
	})
}
