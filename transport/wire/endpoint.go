package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Endpoint says how hubs reach one instance. With no Transport, the instance
// is the connection that registered.
type Endpoint struct {
	Transport      *Transport `json:"transport,omitzero"`
	Auth           *Auth      `json:"auth,omitzero"`
	Heartbeat      *Heartbeat `json:"heartbeat,omitzero"`
	ConnectionPool *Pool      `json:"connection_pool,omitzero"`
	// Protocol is AgentProtocol for an endpoint that takes each payload in an envelope.
	Protocol string `json:"protocol,omitempty"`
}

// AgentProtocol is spoken by the endpoint of a definition in the agent form. Every
// operation goes to the one address, as {request_id, from, capability, payload}.
const AgentProtocol = "agent-reach/json-v1"

// The types of [Transport].
const (
	TransportHTTP  = "http"
	TransportHTTPS = "https"
	TransportNATS  = "nats"
	TransportMCP   = "mcp"
	TransportA2A   = "a2a"
)

// SchemeNATSOverTLS begins the URL of a queue whose server must speak TLS.
const SchemeNATSOverTLS = "tls"

const (
	natsPort        = "4222"
	maxSubjectBytes = 255
	defaultPoolSize = 256
	maxPoolSize     = 1 << 16
)

// Transport is an endpoint's protocol and address.
type Transport struct {
	Type    string `json:"type,omitempty"`
	BaseURL string `json:"base_url,omitempty"`
	// URL is another way to write BaseURL. Checking a definition moves it there.
	URL string `json:"url,omitempty"`
	// CAID names the secret that holds the roots to trust for TLS.
	CAID string `json:"ca_id,omitempty"`
}

// DescribesItself reports whether the endpoint, which may be nil, is asked for its operations.
func (t *Transport) DescribesItself() bool {
	return t != nil && (t.Type == TransportMCP || t.Type == TransportA2A)
}

// HostPort is where the transport's URL points.
func (t *Transport) HostPort() (host string, port int) {
	base, err := url.Parse(t.BaseURL)
	if err != nil {
		return "", 0
	}
	service := base.Scheme
	if service == TransportNATS || service == SchemeNATSOverTLS {
		service = natsPort
	}
	port, _ = net.LookupPort("tcp", cmp.Or(base.Port(), service)) // Zero matches no grant of one port.
	return base.Hostname(), port
}

// CheckSubject says why requests cannot go to a NATS subject.
func CheckSubject(subject string) error {
	unfit := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) || r == unicode.ReplacementChar }
	switch {
	case subject == "":
		return errors.New("the subject is missing; write nats://HOST/SUBJECT, such as nats://queue.internal/stock.check")
	case len(subject) > maxSubjectBytes:
		return fmt.Errorf("the subject is over %d bytes; shorten it", maxSubjectBytes)
	case strings.ContainsAny(subject, "*>"):
		return fmt.Errorf("the subject %q has a wildcard; name the one subject that calls go to", subject)
	case strings.ContainsFunc(subject, unfit) || strings.Contains("."+subject+".", ".."):
		return fmt.Errorf("the subject %q has white space, a control character or an empty part; write words joined by dots", subject)
	case subject[0] == '$' || strings.HasPrefix(subject, "_INBOX."):
		return fmt.Errorf("the subject %q belongs to NATS itself; choose another", subject)
	default:
		return nil
	}
}

// The modes of [Auth], as a checked definition spells them.
const (
	AuthNone   = "none"
	AuthBearer = "bearer"
	AuthHeader = "header"
	AuthBasic  = "basic"
	AuthOAuth2 = "oauth2"
	AuthMTLS   = "mTLS"
)

// Auth says how the hub proves itself to an endpoint. It names secrets and holds none.
type Auth struct {
	Mode     string `json:"mode"`
	SecretID string `json:"secret_id,omitempty"`
	// CertID names a PEM certificate with its key. It can go with any mode but none.
	CertID string `json:"cert_id,omitempty"`
	// Header carries the secret in the mode header. The default is X-API-Key.
	Header string `json:"header,omitempty"`
	// Username goes with the mode basic. Without it the secret is USER:PASSWORD.
	Username string `json:"username,omitempty"`

	// The rest describe an OAuth2 client credentials grant.
	TokenURL string   `json:"token_url,omitempty"`
	ClientID string   `json:"client_id,omitempty"`
	Scopes   []string `json:"scopes,omitempty"`
	Audience string   `json:"audience,omitempty"`
}

// UnmarshalJSONFrom also takes a bare mode, as in `auth: none`.
func (a *Auth) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '"' {
		return json.UnmarshalDecode(decoder, &a.Mode)
	}
	type members Auth
	return json.UnmarshalDecode(decoder, (*members)(a))
}

// ReservedHeader reports whether the hub sets a request header itself, so that a definition cannot.
func ReservedHeader(name string) bool {
	switch name = strings.ToLower(name); name {
	case "host", "connection", "content-length", "transfer-encoding", "te", "trailer", "upgrade", "expect", "traceparent":
		return true
	default:
		return strings.HasPrefix(name, "reach-")
	}
}

// Pool sizes the connections that each hub keeps to an endpoint.
type Pool struct {
	MinIdle     int      `json:"min_idle,omitzero"`
	MaxSize     int      `json:"max_size,omitzero"`
	MaxOverflow int      `json:"max_overflow,omitzero"`
	IdleTimeout Duration `json:"idle_timeout,omitzero"`
	MaxLifetime Duration `json:"max_lifetime,omitzero"`
}

// Size is max_size, or its default.
func (p *Pool) Size() int { return cmp.Or(p.MaxSize, defaultPoolSize) }

// Check says why there can be no such pool.
func (p *Pool) Check() error {
	if min(p.MinIdle, p.MaxSize, p.MaxOverflow) < 0 || max(p.MaxSize, p.MaxOverflow) > maxPoolSize || p.MinIdle > p.Size() {
		return fmt.Errorf("sizes must be from 0 to %d, and min_idle must not be over max_size", maxPoolSize)
	}
	return nil
}
