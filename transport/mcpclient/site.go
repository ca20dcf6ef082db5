package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/outbound"
	"github.com/agent-reach/reach/transport/wire"
)

const peer outbound.Peer = "the MCP server"

// site makes the HTTP requests to one server.
type site struct {
	*outbound.Site
	config *Config
	url    *url.URL
}

func newSite(config *Config) (*site, error) {
	address, err := url.Parse(cmp.Or(config.Endpoint.Transport.BaseURL, config.Endpoint.Transport.URL))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, errors.New("transport.url must be an http or https URL, such as https://tool.internal/mcp")
	}
	// Parts of the URL and the headers may be credentials.
	secrets := slices.Concat(slices.Collect(maps.Values(address.Query()))...)
	for name, value := range config.Headers {
		if namesSecret(name) {
			secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	way, err := outbound.New(outbound.Config{
		Peer: peer, URL: address, Endpoint: config.Endpoint, Dialer: config.Dialer, Secrets: config.Secrets, Limits: config.Limits,
		Headers: config.Headers, Redactor: egress.NewRedactor(secrets...),
	})
	if err != nil {
		return nil, err
	}
	return &site{Site: way, config: config, url: address}, nil
}

// namesSecret reports whether a header or variable is named as credentials are.
func namesSecret(name string) bool {
	return slices.ContainsFunc([]string{"auth", "key", "token", "secret", "passw", "cookie"}, func(word string) bool {
		return strings.Contains(strings.ToLower(name), word)
	})
}

// do returns an answer with a status of success, which the caller closes.
func (s *site) do(ctx context.Context, v outbound.Visit) (*outbound.Answer, error) {
	a, err := s.Do(ctx, v)
	if err != nil || a.StatusCode < http.StatusMultipleChoices {
		return a, err
	}
	defer a.Close()
	excerpt, e := a.Failure()
	if a.Redirects() {
		return nil, wire.Refuse(wire.AllAgentsFailed, "the MCP server redirects in a loop, or to another origin; give the URL that it leads to")
	}
	// A stateless server gives its JSON-RPC errors such a status.
	if batch, err := decode(excerpt); err == nil && len(batch) == 1 && batch[0].Error.Kind() == '{' && e.Reason == wire.AgentError {
		e = serverError(batch[0].Error, s.config.Limits)
		e.Status = a.StatusCode
	}
	return nil, e
}

// fetch gets a health check's path, from the root of the server's origin.
func (s *site) fetch(ctx context.Context, path string) error {
	target := s.Within(s.url, "/"+strings.TrimLeft(path, "/"))
	if target == nil {
		return wire.Refuse(wire.InvalidPayload, "heartbeat.path is not a path; write one such as /health")
	}
	end := egress.Leg(ctx, wire.LegHealth)
	a, err := s.do(ctx, outbound.Visit{Method: http.MethodGet, URL: target, Header: http.Header{}})
	if end(err); err == nil {
		a.Close()
	}
	return err
}
