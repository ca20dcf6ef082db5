package identity

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/asn1"
	"time"
)

// keyedAt is when a region's authority was made. It tells a region from an earlier one of the same name.
func keyedAt(authority *x509.Certificate) time.Time { return authority.NotBefore.Add(Skew) }

// PeerKeyed is when the authority behind a handshake was made, or zero if it is not to be trusted.
func (k *Keyring) PeerKeyed(state tls.ConnectionState) time.Time {
	leaf, err := k.current.Load().leaf(state.PeerCertificates, time.Now())
	if err != nil {
		return time.Time{}
	}
	return keyedAt(leaf.authority)
}

// SignerKeyed is when the authority was made whose signature [Keyring.Verify] has accepted.
func SignerKeyed(signature []byte) time.Time {
	var e envelope
	if _, err := asn1.Unmarshal(signature, &e); err != nil {
		return time.Time{}
	}
	authority, err := x509.ParseCertificate(e.Authority)
	if err != nil {
		return time.Time{}
	}
	return keyedAt(authority)
}
