package wire

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Definition describes one version of a service. Stored ones are never changed.
type Definition struct {
	Service     string `json:"service"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	// Namespace is a label for lists and policy.
	Namespace string `json:"namespace,omitempty"`

	Endpoint

	Capabilities []Capability `json:"capabilities"`
	// ACL lists the only callers that may call. Nil leaves that to the rules.
	ACL []string `json:"acl,omitzero"`
	// Stateful keeps each session on one instance.
	Stateful    bool     `json:"stateful,omitzero"`
	Timeout     Duration `json:"timeout,omitzero"`
	MaxDuration Duration `json:"max_duration,omitzero"`
	Breaker     *Breaker `json:"breaker,omitzero"`
	// Export false hides the service from other regions.
	Export *bool `json:"export,omitzero"`
	// Failover lists the regions that may serve a call when this one cannot. Nil means any.
	Failover []string `json:"failover,omitzero"`
}

// Endpoint says how hubs reach one instance. With no Transport, the instance
// is the connection that registered.
type Endpoint struct {
	Transport      *Transport `json:"transport,omitzero"`
	Auth           *Auth      `json:"auth,omitzero"`
	Heartbeat      *Heartbeat `json:"heartbeat,omitzero"`
	ConnectionPool *Pool      `json:"connection_pool,omitzero"`
}

// Transport is an endpoint's protocol and address.
type Transport struct {
	Type    string `json:"type,omitempty"`
	BaseURL string `json:"base_url,omitempty"`
	// CAID names the secret that holds the roots to trust for https.
	CAID string `json:"ca_id,omitempty"`
}

// HostPort is where the transport's URL points.
func (t *Transport) HostPort() (host string, port int) {
	base, err := url.Parse(t.BaseURL)
	if err != nil {
		return "", 0
	}
	port, _ = net.LookupPort("tcp", cmp.Or(base.Port(), base.Scheme)) // Zero matches no grant of one port.
	return base.Hostname(), port
}

// Auth says how the hub proves itself to an endpoint.
type Auth struct {
	Mode     string `json:"mode"`
	SecretID string `json:"secret_id,omitempty"`
	CertID   string `json:"cert_id,omitempty"`
}

// Heartbeat says how an endpoint's health is judged.
type Heartbeat struct {
	Interval Duration `json:"interval,omitzero"`
	Timeout  Duration `json:"timeout,omitzero"`
	// Path is fetched by the check. With none, the check is a TCP connect.
	Path string `json:"path,omitempty"`
}

// Pool sizes the connections that each hub keeps to an endpoint.
type Pool struct {
	MinIdle     int      `json:"min_idle,omitzero"`
	MaxSize     int      `json:"max_size,omitzero"`
	MaxOverflow int      `json:"max_overflow,omitzero"`
	IdleTimeout Duration `json:"idle_timeout,omitzero"`
	MaxLifetime Duration `json:"max_lifetime,omitzero"`
}

// Breaker says how many failures in a row degrade an instance, and for how long.
type Breaker struct {
	Failures int      `json:"failures,omitzero"`
	Window   Duration `json:"window,omitzero"`
}

// Capability is one operation of a service.
type Capability struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// SharedID lets callers ask for the operation without naming a service.
	SharedID     string         `json:"capability,omitempty"`
	Schema       jsontext.Value `json:"schema,omitzero"`
	OutputSchema jsontext.Value `json:"output_schema,omitzero"`
	HTTP         *HTTPBinding   `json:"http,omitzero"`
	Idempotent   bool           `json:"idempotent,omitzero"`
	Intent       string         `json:"intent,omitempty"`
	Timeout      Duration       `json:"timeout,omitzero"`
}

// HTTPBinding says which request an operation becomes. In the path and in
// query and header values, {name} stands for that member of the payload.
type HTTPBinding struct {
	Method  string            `json:"method,omitempty"`
	Path    string            `json:"path,omitempty"`
	Query   map[string]string `json:"query,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Exported reports whether other regions may hear of the service.
func (d *Definition) Exported() bool { return d.Export == nil || *d.Export }

// FoldOperation is the form in which operation names are compared: case never matters.
func FoldOperation(name string) string { return strings.ToLower(name) }

// Public returns the definition as a caller may see it: without who else may
// call, or how the hub talks to the provider.
func (d *Definition) Public() Definition {
	public := *d
	public.Endpoint, public.ACL = Endpoint{}, nil
	public.Capabilities = make([]Capability, len(d.Capabilities))
	for i, capability := range d.Capabilities {
		capability.HTTP = nil
		public.Capabilities[i] = capability
	}
	return public
}
