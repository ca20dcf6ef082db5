package httptool

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// base is an endpoint's URL, taken apart.
type base struct {
	origin      url.URL // scheme and host only
	address     string
	path, query string // escaped
	ownPath     string // as written, with any closing slash
	parameters  url.Values
	// authorization carries the URL's user and password.
	authorization string
	// redactor knows the parts of the URL that may be credentials.
	redactor *egress.Redactor
}

// parseBase never quotes the URL in an error, since it may hold a password.
func parseBase(transport *wire.Transport) (*base, error) {
	u, err := url.Parse(strings.TrimSpace(transport.BaseURL))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("transport.base_url must be an http or https URL, such as https://tool.internal:8443")
	}
	if transport.Type == "https" && u.Scheme != "https" {
		return nil, fmt.Errorf("transport.type is https but base_url begins with %s://; make them agree", u.Scheme)
	}
	b := &base{
		origin:     url.URL{Scheme: u.Scheme, Host: u.Host},
		address:    addressOf(u),
		path:       strings.TrimSuffix(u.EscapedPath(), "/"),
		ownPath:    cmp.Or(u.EscapedPath(), "/"),
		query:      string(egress.AppendEscaped(nil, u.RawQuery, inURL)),
		parameters: u.Query(),
	}
	var secrets []string
	for _, values := range b.parameters {
		secrets = append(secrets, values...)
	}
	if u.User != nil {
		password, _ := u.User.Password()
		encoded := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
		b.authorization = "Basic " + encoded
		secrets = append(secrets, encoded, cmp.Or(password, u.User.Username()))
	}
	b.redactor = egress.NewRedactor(secrets...)
	return b, nil
}

func addressOf(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

func (b *base) sameOrigin(u *url.URL) bool {
	return u.Scheme == b.origin.Scheme && addressOf(u) == b.address
}
