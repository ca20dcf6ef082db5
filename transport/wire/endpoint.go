package wire

import (
	"cmp"
	"net"
	"net/url"
)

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
