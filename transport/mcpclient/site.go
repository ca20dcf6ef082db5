package mcpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

const maxRedirects = 3

// site makes the HTTP requests to one server. Unlike net/http's client it
// never repeats one, and knows of each failure whether anything was sent.
type site struct {
	config      *Config
	url         *url.URL
	credentials *egress.Credentials
	pool        *egress.Pool
	// redactor knows the parts of the URL and the headers that may be credentials.
	redactor *egress.Redactor
	buffers  sync.Pool
}

func newSite(config *Config) (*site, error) {
	address, err := url.Parse(cmp.Or(config.Endpoint.Transport.BaseURL, config.Endpoint.Transport.URL))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, errors.New("transport.url must be an http or https URL, such as https://tool.internal/mcp")
	}
	s := &site{config: config, url: address}
	s.buffers.New = func() any { return bufio.NewReadWriter(bufio.NewReader(nil), bufio.NewWriter(nil)) }
	secrets := slices.Concat(slices.Collect(maps.Values(address.Query()))...)
	for name, value := range config.Headers {
		if namesSecret(name) {
			secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	s.redactor = egress.NewRedactor(secrets...)
	if s.credentials, err = egress.NewCredentials(address, config.Endpoint, config.Secrets, config.Dialer); err != nil {
		return nil, err
	}
	s.pool, err = egress.NewPool(egress.PoolConfig{
		Dialer: config.Dialer, Address: net.JoinHostPort(address.Hostname(), egress.OriginOf(address).Port),
		TLS: s.credentials.TLS, Size: config.Endpoint.ConnectionPool,
	})
	if err != nil {
		s.credentials.Close()
		return nil, err
	}
	return s, nil
}

// namesSecret reports whether a header or variable is named as credentials are.
func namesSecret(name string) bool {
	return slices.ContainsFunc([]string{"auth", "key", "token", "secret", "passw", "cookie"}, func(word string) bool {
		return strings.Contains(strings.ToLower(name), word)
	})
}

func (s *site) close() {
	s.pool.Close()
	s.credentials.Close()
}

// visit is one HTTP request.
type visit struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
	// pooled is for calls. All else takes a connection of its own, so that it neither waits for them nor holds them up.
	pooled bool
}

// do returns an answer with a status of success, which the caller closes.
func (s *site) do(ctx context.Context, v visit) (*answer, error) {
	for redirects := 0; ; redirects++ {
		a, err := s.exchange(ctx, v)
		if err != nil || a.StatusCode < 300 {
			return a, err
		}
		failure := a.failure()
		a.close()
		if a.StatusCode != http.StatusTemporaryRedirect && a.StatusCode != http.StatusPermanentRedirect {
			return nil, failure
		}
		if v.url = s.within(v.url, a.Header.Get("Location")); v.url == nil || redirects == maxRedirects {
			return nil, wire.Refuse(wire.AllAgentsFailed, "the MCP server redirects in a loop, or to another origin; give the URL that it leads to")
		}
	}
}

// within resolves a reference, and returns nil if it leads where the credentials must not go.
func (s *site) within(from *url.URL, reference string) *url.URL {
	target, err := from.Parse(reference)
	if err != nil || egress.OriginOf(target) != egress.OriginOf(s.url) {
		return nil
	}
	return target
}

func (s *site) exchange(ctx context.Context, v visit) (*answer, error) {
	a := &answer{site: s, pooled: v.pooled}
	var err error
	if a.proof, err = s.credentials.Proof(ctx, time.Time{}); err != nil {
		return nil, notSent(err)
	}
	for name, value := range s.config.Headers {
		if v.header.Get(name) == "" {
			v.header.Set(name, value)
		}
	}
	if a.proof.Header != "" {
		v.header.Set(a.proof.Header, a.proof.Value)
	}
	if v.pooled {
		a.conn, err = s.pool.Get(ctx, time.Time{})
	} else {
		a.conn, err = s.pool.Dial(ctx)
	}
	if err != nil {
		return nil, notSent(err)
	}
	request := &http.Request{Method: v.method, URL: v.url, Header: v.header, ContentLength: int64(len(v.body))}
	if len(v.body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(v.body))
	}
	if err := a.start(ctx, request); err != nil {
		a.close()
		return nil, err
	}
	if a.StatusCode == http.StatusUnauthorized {
		s.credentials.Rejected(a.proof)
	}
	return a, nil
}

// fetch gets a health check's path, from the root of the server's origin.
func (s *site) fetch(ctx context.Context, path string) error {
	target := s.within(s.url, "/"+strings.TrimLeft(path, "/"))
	if target == nil {
		return wire.Refuse(wire.InvalidPayload, "heartbeat.path is not a path; write one such as /health")
	}
	end := egress.Leg(ctx, wire.LegHealth)
	a, err := s.do(ctx, visit{method: http.MethodGet, url: target, header: http.Header{}})
	if end(err); err == nil {
		a.close()
	}
	return err
}
