package egress

import (
	"crypto/tls"
	"crypto/x509"
)

// pems are the values of ca_id and cert_id, each empty if it is not named.
type pems struct{ roots, pair string }

// TLS returns the settings for a connection to the endpoint, or nil for plain
// http. They must not be changed, and stay the same pointer until a secret does change.
func (c *Credentials) TLS() (*tls.Config, error) {
	if !c.origin.TLS {
		return nil, nil
	}
	current, err := c.pems()
	if err != nil {
		return nil, err
	}
	return c.security.of(current, func(p pems) (*tls.Config, error) { return c.newTLS(c.origin, p) })
}

func (c *Credentials) pems() (p pems, err error) {
	if p.roots, err = c.optional(c.caID, Use{c.origin, UseWithEndpoint}); err == nil {
		p.pair, err = c.optional(c.auth.CertID, Use{c.origin, UseWithEndpoint})
	}
	return p, err
}

func (c *Credentials) optional(id string, use Use) (string, error) {
	if id == "" {
		return "", nil
	}
	return c.secrets(id, use)
}

func (c *Credentials) newTLS(origin Origin, p pems) (*tls.Config, error) {
	config := &tls.Config{ServerName: origin.Host, NextProtos: []string{"http/1.1"}}
	if p.roots != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(p.roots)) {
			return nil, unusable(c.caID, "a PEM certificate, as ca_id needs")
		}
	}
	if p.pair != "" {
		pair, err := tls.X509KeyPair([]byte(p.pair), []byte(p.pair))
		if err != nil {
			return nil, unusable(c.auth.CertID, "a PEM certificate with its unencrypted key, as cert_id needs")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
