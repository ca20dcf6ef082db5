package creds

import (
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

var errNoRoot = errors.New("holds no root of a federation; use the ca.pem that `reach auth issue` wrote")

// trust is the content of ca.pem.
type trust struct {
	// roots may be nil for a bearer identity, which then reaches hubs only through a proxy.
	roots *pki.Roots
	// others are ordinary CAs, which vouch for proxies and never for hubs.
	others []*x509.Certificate
}

func parseTrust(data []byte) (t trust, err error) {
	certs, err := pki.ParseCertificates(data)
	var roots []*x509.Certificate
	for _, cert := range certs {
		if ofFederation(cert) {
			roots = append(roots, cert)
		} else {
			t.others = append(t.others, cert)
		}
	}
	if len(roots) > 0 {
		t.roots, err = pki.NewRoots(roots...)
	}
	return t, err
}

func ofFederation(cert *x509.Certificate) bool {
	_, err := pki.SubjectOf(cert)
	return err == nil
}

// verifyServer checks a federation's certificate by who it names, and any other by its host.
func (s *state) verifyServer(chain []*x509.Certificate, host string) error {
	if len(chain) > 0 && !ofFederation(chain[0]) {
		if s.claims.Binding != nil || host == "" {
			return fmt.Errorf("%w, and only a bearer identity works through a proxy that ends TLS", pki.ErrForeign)
		}
		return s.verifyProxy(chain, host)
	}
	if s.roots == nil {
		return fmt.Errorf("it %w", errNoRoot)
	}
	subject, err := s.roots.VerifyLeaf(chain, time.Now())
	if err == nil && subject.Kind != pki.Hub {
		return fmt.Errorf("its certificate is that of the agent %q", subject.Name)
	}
	return err
}

// verifyProxy leaves the federation's roots out, so nothing that a region signs can pass here.
func (t trust) verifyProxy(chain []*x509.Certificate, host string) error {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, cert := range t.others {
		roots.AddCert(cert)
	}
	intermediates := x509.NewCertPool()
	for _, cert := range chain[1:] {
		intermediates.AddCert(cert)
	}
	_, err = chain[0].Verify(x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: intermediates})
	return err
}
