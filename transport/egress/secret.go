package egress

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSecretBytes bounds a secret. It leaves room for a bundle of roots.
const MaxSecretBytes = 256 << 10

// Secrets returns the value of a secret if it may be put to that use, and
// otherwise an error that a caller may see. It is asked at every call, so
// it must be quick, and a new value holds at once.
type Secrets func(id string, use Use) (string, error)

// Use is what a secret is wanted for.
type Use struct {
	// Origin is the scheme, host and port that it will be used with.
	Origin  Origin
	Purpose Purpose
}

// Purpose says what an origin gets out of a secret.
type Purpose int

const (
	// SendToEndpoint puts the secret itself in requests to the endpoint.
	SendToEndpoint Purpose = iota
	// UseWithEndpoint gives the endpoint only what comes of it: a TLS handshake or an access token.
	UseWithEndpoint
	// UseWithTokenURL sends it to an OAuth2 token endpoint, or trusts it for one.
	UseWithTokenURL
)

// Origin is where a URL leads, in a form that can be compared.
type Origin struct {
	TLS        bool
	Host, Port string
}

// OriginOf returns the origin of an http or https URL.
func OriginOf(u *url.URL) Origin {
	origin := Origin{TLS: u.Scheme == "https", Port: u.Port()}
	origin.Host, _ = canonicalHost(u.Hostname())
	switch {
	case origin.Port != "":
	case origin.TLS:
		origin.Port = "443"
	default:
		origin.Port = "80"
	}
	return origin
}

// SecretText returns the secret in a file, without what editors and shells
// add: a byte order mark, UTF-16, and line breaks around it.
func SecretText(file []byte) (string, error) {
	if len(file) > MaxSecretBytes {
		return "", fmt.Errorf("a secret can have at most %d KiB; check that this is the right file", MaxSecretBytes>>10)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	text := strings.Trim(string(decoded), "\r\n")
	switch {
	case err != nil || !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", errors.New("a secret must be text; save it as UTF-8, and convert a certificate or key to PEM")
	case strings.TrimSpace(text) == "":
		return "", errors.New("the secret is empty; check the file or the command that wrote it")
	}
	return text, nil
}
