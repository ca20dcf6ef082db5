package pki

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// ClaimsVersion is the version of the token format.
const ClaimsVersion = 1

// Claims is the payload of a token, a JWT.
type Claims struct {
	Version    int    `json:"ver"`
	ID         string `json:"jti"`
	Federation string `json:"iss"`
	Region     string `json:"region"`
	Name       string `json:"sub"`
	Generation uint64 `json:"gen"`
	IssuedAt   int64  `json:"iat"`
	ExpiresAt  int64  `json:"exp"`
	// Binding is absent from a bearer token.
	Binding *Binding `json:"cnf,omitzero"`
}

// Binding ties a token to a key rather than to one certificate, so that either
// can be renewed without the other.
type Binding struct {
	KeyDigest string `json:"spki#S256"`
}

// Bind returns the binding to a public key in PKIX DER form.
func Bind(publicKey []byte) Binding {
	digest := sha256.Sum256(publicKey)
	return Binding{KeyDigest: base64.RawURLEncoding.EncodeToString(digest[:])}
}

// ParseClaims reads a token's payload.
func ParseClaims(payload []byte) (Claims, error) {
	var c Claims
	if err := json.Unmarshal(payload, &c); err != nil || c.Version == 0 {
		return Claims{}, errors.New("it is not an Agent-Reach token")
	}
	if c.Version != ClaimsVersion {
		return Claims{}, fmt.Errorf("its format (version %d) needs a newer release", c.Version)
	}
	return c, nil
}

// Subject returns the agent that the token speaks for.
func (c Claims) Subject() Subject {
	return Subject{Federation: c.Federation, Kind: Agent, Region: c.Region, Name: c.Name, Generation: c.Generation}
}

// Issued returns when the token was made.
func (c Claims) Issued() time.Time { return time.Unix(c.IssuedAt, 0).UTC() }

// Expires returns when the token ends.
func (c Claims) Expires() time.Time { return time.Unix(c.ExpiresAt, 0).UTC() }

// Expired reports whether the token ended more than Skew ago.
func (c Claims) Expired(now time.Time) bool { return now.After(c.Expires().Add(Skew)) }
