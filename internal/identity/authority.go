package identity

import (
	"cmp"
	"crypto"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// Authority issues the certificates and tokens of one region. It also holds the
// region's secret, which stays the same when the signing key is rotated.
type Authority struct {
	*signer
	secret []byte
}

// Files returns the authority as the files that LoadAuthority reads.
func (a *Authority) Files() pki.Files {
	return pki.Files{
		authorityFile:    pki.EncodeCertificates(a.cert),
		authorityKeyFile: a.keyPEM,
		regionSecretFile: encodeSecret(a.secret),
	}
}

// IssueCertificate returns p's certificate followed by the authority's. Only a
// hub's can serve TLS: for its name, for loopback and for hosts.
func (a *Authority) IssueCertificate(p Principal, publicKey crypto.PublicKey, ttl time.Duration, hosts ...string) (chainPEM []byte, err error) {
	subject, err := a.subjectFor(p)
	if err != nil {
		return nil, err
	}
	if key, ok := publicKey.(*rsa.PublicKey); ok && key.N.BitLen() < 2048 {
		return nil, errors.New("an RSA key needs at least 2048 bits; make a new key, preferably ECDSA P-256")
	}
	cert := template(subject, p.Name, cmp.Or(ttl, CertificateTTL))
	cert.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	if p.Hub {
		serveAs(cert, append([]string{p.Name, "localhost", "127.0.0.1", "::1"}, hosts...))
	}
	if cert, err = a.certify(cert, publicKey); err != nil {
		return nil, err
	}
	return pki.EncodeCertificates(cert, a.cert), nil
}

func serveAs(cert *x509.Certificate, hosts []string) {
	cert.ExtKeyUsage = append(cert.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	slices.Sort(hosts)
	for _, host := range slices.Compact(hosts) {
		if ip := net.ParseIP(host); ip != nil {
			cert.IPAddresses = append(cert.IPAddresses, ip)
		} else {
			cert.DNSNames = append(cert.DNSNames, host)
		}
	}
}

// Enrol makes a key for an agent, with a certificate and a token of the default lifetimes.
func (a *Authority) Enrol(p Principal) (keyPEM, chainPEM []byte, token string, err error) {
	key, keyPEM, err := pki.NewKey()
	if err != nil {
		return nil, nil, "", err
	}
	if chainPEM, err = a.IssueCertificate(p, key.Public(), CertificateTTL); err != nil {
		return nil, nil, "", err
	}
	token, _, err = a.IssueToken(p, key.Public(), TokenTTL)
	return keyPEM, chainPEM, token, err
}

// subjectFor checks that this authority may speak for p.
func (a *Authority) subjectFor(p Principal) (pki.Subject, error) {
	if p.Region != a.subject.Region {
		return pki.Subject{}, fmt.Errorf("region %s cannot issue credentials for %q; ask a hub of its home region", a.subject.Region, p)
	}
	kind, check := pki.Agent, CheckName
	if p.Hub {
		kind, check = pki.Hub, CheckLabel
	}
	return pki.Subject{Federation: a.subject.Federation, Kind: kind, Region: p.Region, Name: p.Name, Generation: p.Generation}, check(p.Name)
}
