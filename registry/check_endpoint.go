package registry

import (
	"net/url"

	"github.com/agent-reach/reach/transport/wire"
)

func checkEndpoint(e *wire.Endpoint) error {
	t := e.Transport
	if t == nil {
		return checkAuth(e, false)
	}
	base, err := url.Parse(t.BaseURL)
	if err != nil || base.Hostname() == "" {
		return Invalid("/transport/base_url", "give a URL with its scheme and host, such as https://tool.internal")
	}
	if t.Type == "" {
		t.Type = base.Scheme
	}
	switch {
	case t.Type != "http" && t.Type != "https":
		return Invalid("/transport/type", "%q is not a transport; use http or https, or leave transport out to serve over this connection", t.Type)
	case base.Scheme != "https" && base.Scheme != t.Type:
		return Invalid("/transport/base_url", "the scheme is %s but the type is %s; make them agree", base.Scheme, t.Type)
	case base.User != nil:
		return Invalid("/transport/base_url", "a URL must not hold credentials, since definitions are shown to others; use auth")
	case t.CAID != "" && base.Scheme != "https":
		return Invalid("/transport/ca_id", "only an https endpoint has a CA; change base_url, or leave ca_id out")
	}
	if err := wire.CheckSecretID(t.CAID); err != nil && t.CAID != "" {
		return Invalid("/transport/ca_id", "%v", err)
	}
	return checkAuth(e, base.Scheme == "https")
}
