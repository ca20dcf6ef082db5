package registry

import (
	"net/url"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// shortestInterval keeps health checks from becoming a load of their own.
const shortestInterval = 10 * time.Millisecond

func checkEndpoint(e *wire.Endpoint) error {
	if e.Protocol != "" && e.Protocol != wire.AgentProtocol {
		return Invalid("/protocol", "%.64q is not a protocol; use %s, or leave protocol out", e.Protocol, wire.AgentProtocol)
	}
	if h := e.Heartbeat; h != nil && h.Interval.Or(shortestInterval) < shortestInterval {
		return Invalid("/heartbeat/interval", "give at least %s", shortestInterval)
	}
	t := e.Transport
	if t == nil {
		return checkAuth(e, false)
	}
	if t.URL != "" && t.BaseURL != "" {
		return Invalid("/transport/url", "url and base_url mean the same; give one")
	}
	t.BaseURL, t.URL = t.BaseURL+t.URL, ""
	base, err := url.Parse(t.BaseURL)
	if err != nil || base.Hostname() == "" {
		return Invalid("/transport/base_url", "give a URL with its scheme and host, such as https://tool.internal or nats://queue.internal/stock.check")
	}
	if _, port := t.HostPort(); port == 0 && base.Port() != "" {
		return Invalid("/transport/base_url", "give a port from 1 to 65535")
	}
	if base.User != nil {
		return Invalid("/transport/base_url", "a URL must not hold credentials, since definitions are shown to others; use auth")
	}
	if err := wire.CheckSecretID(t.CAID); err != nil && t.CAID != "" {
		return Invalid("/transport/ca_id", "%v", err)
	}
	if t.Type == "" {
		t.Type = base.Scheme
	}
	switch t.Type {
	case wire.TransportHTTP, wire.TransportHTTPS, wire.TransportMCP, wire.TransportA2A:
		return checkHTTP(e, base)
	case wire.TransportNATS, wire.SchemeNATSOverTLS:
		t.Type = wire.TransportNATS
		return checkNATS(e, base)
	default:
		return Invalid("/transport/type", "%q is not a transport; use http, https, nats, mcp or a2a, or leave transport out to serve over this connection", t.Type)
	}
}

func checkHTTP(e *wire.Endpoint, base *url.URL) error {
	t, secure := e.Transport, base.Scheme == wire.TransportHTTPS
	switch {
	case !secure && (base.Scheme != wire.TransportHTTP || t.Type == wire.TransportHTTPS):
		return schemeDisagrees(t, base)
	case !secure && t.CAID != "":
		return Invalid("/transport/ca_id", "only an https endpoint has a CA; change base_url, or leave ca_id out")
	case e.Heartbeat != nil && strings.Contains(strings.SplitN(e.Heartbeat.Path, "?", 2)[0], "://"):
		return Invalid("/heartbeat/path", "give only a path, such as /health; it is fetched from the endpoint's own host")
	}
	if p := e.ConnectionPool; p != nil {
		if err := p.Check(); err != nil {
			return Invalid("/connection_pool", "%v", err)
		}
	}
	return checkAuth(e, secure)
}

func checkNATS(e *wire.Endpoint, base *url.URL) error {
	switch {
	case base.Scheme != wire.TransportNATS && base.Scheme != wire.SchemeNATSOverTLS:
		return schemeDisagrees(e.Transport, base)
	case strings.ContainsAny(e.Transport.BaseURL, "?#"):
		return Invalid("/transport/base_url", "write nats://HOST[:PORT]/SUBJECT, with no ? or #")
	case e.ConnectionPool != nil:
		return Invalid("/connection_pool", "calls to a NATS server share one connection; leave connection_pool out")
	}
	if err := wire.CheckSubject(strings.TrimPrefix(base.Path, "/")); err != nil {
		return Invalid("/transport/base_url", "%v", err)
	}
	if h := e.Heartbeat; h != nil && h.Path != "" {
		if err := wire.CheckSubject(strings.TrimPrefix(h.Path, "/")); err != nil {
			return Invalid("/heartbeat/path", "%v", err)
		}
	}
	if err := checkAuth(e, true); err != nil {
		return err
	}
	if a := e.Auth; a != nil && (a.Mode == wire.AuthHeader || a.Mode == wire.AuthOAuth2) {
		return Invalid("/auth/mode", "a NATS server takes bearer (its token), basic (user and password) or mTLS")
	}
	return nil
}

func schemeDisagrees(t *wire.Transport, base *url.URL) error {
	return Invalid("/transport/base_url", "the scheme is %s but the type is %s; make them agree", base.Scheme, t.Type)
}
