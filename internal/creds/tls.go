package creds

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// ErrUntrustedHub marks a server that is not a valid hub of the client's
// federation. Trying the same server again will not help.
var ErrUntrustedHub = errors.New("the server is not a trusted hub")

// TLS returns a new configuration for dialling hubs. Each handshake uses the
// certificate and roots of that moment, however long the configuration is kept.
//
// The server must prove that it is a hub of this federation. The host name does
// not matter, so tunnels and load balancers work under any name.
func (c *Credentials) TLS() *tls.Config { return c.TLSFor("") }

// TLSFor is TLS for one host:port. A bearer identity then also accepts a proxy
// that ends TLS, if it has an ordinary certificate for that host.
func (c *Credentials) TLSFor(address string) *tls.Config {
	host, _, _ := net.SplitHostPort(address)
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		NextProtos:         []string{"http/1.1", pki.FederationProtocol},
		InsecureSkipVerify: true, // VerifyConnection does it, with the current roots
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := c.current.Load().verifyServer(state.PeerCertificates, host); err != nil {
				return c.untrusted(err)
			}
			return nil
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return c.current.Load().pair, nil
		},
	}
}

func (c *Credentials) untrusted(cause error) error {
	next := "check the hub's address, and that these credentials are for its federation"
	if errors.Is(cause, pki.ErrExpired) {
		next = "check this machine's clock, then the hub's cert.pem"
	}
	return fmt.Errorf("%w according to %s: %w; %s", ErrUntrustedHub, c.folder.path(pki.RootsFile), cause, next)
}

// Explain adds the cause and the next step to a failed TLS handshake with a hub.
// Other errors, and nil, are returned as they are.
func (c *Credentials) Explain(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok && !errors.Is(err, ErrUntrustedHub) {
		return c.untrusted(err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fmt.Errorf("%w; that port does not speak TLS: use the hub's API port (8080 by default)", err)
	}
	return err
}
