package identity

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/identity/pki"
)

const (
	tokenType = "reach+jwt"
	// maxTokenBytes is several times the longest token issued.
	maxTokenBytes = 8 << 10
)

// IssueToken returns a token for an agent that works only with a certificate of
// the key boundTo. With a nil key it is a bearer token, which works alone.
func (a *Authority) IssueToken(p Principal, boundTo crypto.PublicKey, ttl time.Duration) (token string, expires time.Time, err error) {
	if p.Hub {
		return "", time.Time{}, errors.New("tokens are for agents; a hub has only its certificate")
	}
	subject, err := a.subjectFor(p)
	if err != nil {
		return "", time.Time{}, err
	}
	now := time.Now()
	claims := pki.Claims{
		Version: pki.ClaimsVersion, ID: rand.Text(),
		Federation: subject.Federation, Region: p.Region, Name: p.Name, Generation: p.Generation,
		IssuedAt: now.Unix(), ExpiresAt: now.Add(cmp.Or(ttl, TokenTTL)).Unix(),
	}
	if boundTo != nil {
		der, err := x509.MarshalPKIXPublicKey(boundTo)
		if err != nil {
			return "", time.Time{}, fmt.Errorf("bind the token: %w", err)
		}
		claims.Binding = new(pki.Bind(der))
	}
	token, err = a.signClaims(claims)
	return token, claims.Expires(), err
}

func (a *Authority) signClaims(claims pki.Claims) (string, error) {
	payload, err := json.Marshal(claims)
	if err != nil {
		return "", err
	}
	options := new(jose.SignerOptions).WithType(tokenType).WithHeader("x5c", []string{base64.StdEncoding.EncodeToString(a.cert.Raw)})
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: a.key}, options)
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// signedClaims are claims whose signature holds. Their lifetime is not yet checked.
type signedClaims struct {
	pki.Claims
	authority *x509.Certificate
}

// parseToken checks a token's signature. Its errors never quote the token.
func parseToken(roots *pki.Roots, token string, now time.Time) (*signedClaims, error) {
	if len(token) > maxTokenBytes {
		return nil, errors.New("it is too long to be one")
	}
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.ES256})
	if err != nil || signed.Signatures[0].Protected.ExtraHeaders[jose.HeaderType] != tokenType {
		return nil, errors.New("it is damaged, or not an Agent-Reach token")
	}
	chains, err := signed.Signatures[0].Protected.Certificates(roots.SignerOptions(now))
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return nil, fmt.Errorf("its signer is not valid at this hub's time, %s; check the hubs' clocks", now.UTC().Format(time.RFC3339))
	}
	if err != nil {
		return nil, errors.New("its signer is not a current authority of this federation")
	}
	authority := chains[0][0]
	issuer, err := roots.VerifyAuthority(authority, now)
	if err != nil {
		return nil, errors.New("its signer is not a region's authority")
	}
	payload, err := signed.Verify(authority.PublicKey)
	if err != nil {
		return nil, errors.New("its signature is wrong")
	}
	claims, err := pki.ParseClaims(payload)
	if err != nil {
		return nil, err
	}
	if claims.Federation != issuer.Federation || claims.Region != issuer.Region {
		return nil, fmt.Errorf("region %s cannot vouch for an identity of region %q", issuer.Region, claims.Region)
	}
	return &signedClaims{Claims: claims, authority: authority}, CheckName(claims.Name)
}
