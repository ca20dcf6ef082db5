package identity

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"time"
)

// ErrBadSignature marks a body that no region of this federation signed.
var ErrBadSignature = errors.New("the signature is not valid")

const (
	signatureVersion = 1
	// signatureDomain starts no token and no certificate, so a signature over a
	// body cannot pass for one over either.
	signatureDomain = "agent-reach signed body v1\x00"
)

// envelope is what Sign returns, in DER.
type envelope struct {
	Version   int
	Authority []byte
	Signature []byte
}

// Sign signs body in the name of this region. The signature, of about 700
// bytes, carries the authority's certificate.
func (k *Keyring) Sign(body []byte) (signature []byte, err error) {
	authority := k.current.Load().authority
	raw, err := ecdsa.SignASN1(rand.Reader, authority.key, bodyDigest(body))
	if err != nil {
		return nil, err
	}
	return asn1.Marshal(envelope{Version: signatureVersion, Authority: authority.cert.Raw, Signature: raw})
}

// Verify returns the region that signed body.
func (k *Keyring) Verify(body, signature []byte) (region string, err error) {
	var e envelope
	if rest, err := asn1.Unmarshal(signature, &e); err != nil || len(rest) > 0 || e.Version != signatureVersion {
		return "", fmt.Errorf("%w: unknown format", ErrBadSignature)
	}
	cert, err := x509.ParseCertificate(e.Authority)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadSignature, err)
	}
	authority, err := k.current.Load().roots.VerifyAuthority(cert, time.Now())
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadSignature, err)
	}
	if key, ok := cert.PublicKey.(*ecdsa.PublicKey); !ok || !ecdsa.VerifyASN1(key, bodyDigest(body), e.Signature) {
		return "", fmt.Errorf("%w: region %s did not sign this body", ErrBadSignature, authority.Region)
	}
	return authority.Region, nil
}

func bodyDigest(body []byte) []byte {
	hash := sha256.New()
	hash.Write([]byte(signatureDomain))
	hash.Write(body)
	return hash.Sum(nil)
}
