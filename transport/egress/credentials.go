package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"golang.org/x/net/http/httpguts"
)

const defaultHeader = "X-API-Key"

// Credentials prove the hub to one endpoint, whatever client speaks to it. They
// read their secrets at each use. Their errors are of calls that did not run.
type Credentials struct {
	auth    wire.Auth
	caID    string
	origin  Origin
	secrets Secrets
	tokens  *tokens // nil unless the mode is oauth2

	proof    memo[string, Proof]
	security memo[pems, *tls.Config]
}

// Proof is the header that authenticates a request. It is zero if none is needed.
type Proof struct {
	Header, Value string
	// Redactor takes the credential out of whatever answers that request.
	Redactor *Redactor
}

// NewCredentials returns the credentials of a checked endpoint whose requests
// all go to the origin of base. OAuth2 tokens are fetched through dialer.
func NewCredentials(base *url.URL, endpoint wire.Endpoint, secrets Secrets, dialer Dialer) (*Credentials, error) {
	c := &Credentials{auth: *cmp.Or(endpoint.Auth, &wire.Auth{Mode: wire.AuthNone}), caID: endpoint.Transport.CAID, origin: OriginOf(base), secrets: secrets}
	if secrets == nil && cmp.Or(c.auth.SecretID, c.auth.CertID, c.caID) != "" {
		return nil, errors.New("the endpoint names a secret, but there is nowhere to read secrets from")
	}
	switch c.auth.Mode {
	case wire.AuthNone, wire.AuthMTLS, wire.AuthBearer, wire.AuthHeader, wire.AuthBasic:
		return c, nil
	case wire.AuthOAuth2:
		client, err := newOAuth2Client(c, dialer)
		if err != nil {
			return nil, err
		}
		c.tokens = newTokens(client)
		return c, nil
	default:
		return nil, fmt.Errorf("auth.mode %.32q is not known", c.auth.Mode)
	}
}

// Proof returns the header for the next request. Only OAuth2 can wait, for a
// token, and it does so until deadline unless that is zero.
func (c *Credentials) Proof(ctx context.Context, deadline time.Time) (Proof, error) {
	switch c.auth.Mode {
	case wire.AuthNone, wire.AuthMTLS:
		return Proof{}, nil
	case wire.AuthOAuth2:
		return c.tokens.proof(ctx, deadline)
	}
	secret, err := c.secrets(c.auth.SecretID, Use{c.origin, SendToEndpoint})
	if err != nil {
		return Proof{}, err
	}
	return c.proof.of(secret, c.staticProof)
}

func (c *Credentials) staticProof(secret string) (Proof, error) {
	if !httpguts.ValidHeaderFieldValue(secret) {
		return Proof{}, unusable(c.auth.SecretID, "one line of text, as a header needs")
	}
	if c.auth.Mode == wire.AuthBasic {
		return basicProof(c.auth.Username, secret), nil
	}
	secret = strings.TrimSpace(secret)
	proof := Proof{Header: "Authorization", Value: "Bearer " + secret}
	if c.auth.Mode == wire.AuthHeader {
		proof = Proof{Header: cmp.Or(c.auth.Header, defaultHeader), Value: secret}
	}
	// A secret such as "Token abc" may be quoted without its scheme.
	proof.Redactor = NewRedactor(secret, secret[strings.LastIndexByte(secret, ' ')+1:])
	return proof, nil
}

func basicProof(username, secret string) Proof {
	username, password := userAndPassword(username, secret)
	encoded := base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
	// Some APIs take their key as the user name, with no password.
	return Proof{"Authorization", "Basic " + encoded, NewRedactor(encoded, cmp.Or(password, username))}
}

// Rejected notes that the endpoint answered 401, so that an access token is not sent again.
func (c *Credentials) Rejected(proof Proof) {
	if c.tokens != nil {
		c.tokens.drop(proof)
	}
}

// Close ends a token fetch that is under way.
func (c *Credentials) Close() {
	if c.tokens != nil {
		c.tokens.close()
	}
}

// unusable is a denial, because no retry can mend it and it says nothing of the endpoint's health.
func unusable(id, wanted string) *wire.Error {
	return wire.Refuse(wire.PermissionDenied, "the secret %s is not %s; an admin replaces it with `reach secret set %[1]s`", id, wanted)
}

// memo keeps what was made of the latest key, failure included.
type memo[K comparable, V any] struct{ latest atomic.Pointer[made[K, V]] }

type made[K comparable, V any] struct {
	key   K
	value V
	err   error
}

func (m *memo[K, V]) of(key K, build func(K) (V, error)) (V, error) {
	for {
		latest := m.latest.Load()
		if latest != nil && latest.key == key {
			return latest.value, latest.err
		}
		next := &made[K, V]{key: key}
		if next.value, next.err = build(key); m.latest.CompareAndSwap(latest, next) {
			return next.value, next.err
		}
	}
}
