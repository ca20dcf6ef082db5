// Package outbound makes HTTP requests to one origin, through the dial guard,
// with an endpoint's credentials and within its pool. Unlike net/http's client
// it never repeats one, and knows of each failure whether anything was sent.
package outbound

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	maxRedirects = 3
	// writeBytes is how much of a request leaves in one write.
	writeBytes = 64 << 10
)

// Config describes one site.
type Config struct {
	Peer     Peer
	URL      *url.URL
	Endpoint wire.Endpoint
	Dialer   egress.Dialer
	Secrets  egress.Secrets
	Limits   wire.Limits
	// Headers go with each request that does not set them itself.
	Headers map[string]string
	// Redactor knows secrets other than the endpoint's credentials. It may be nil.
	Redactor *egress.Redactor
	// FollowMoved has a GET follow 301, 302 and 303, besides 307 and 308.
	FollowMoved bool
}

// Site is the way to one origin.
type Site struct {
	config      Config
	credentials *egress.Credentials
	pool        *egress.Pool
	readers     sync.Pool
	writers     sync.Pool
}

// New checks a site's settings. It does not wait for a connection.
func New(config Config) (s *Site, err error) {
	s = &Site{config: config}
	s.readers.New = func() any { return bufio.NewReader(nil) }
	s.writers.New = func() any { return bufio.NewWriterSize(nil, writeBytes) }
	if s.credentials, err = egress.NewCredentials(config.URL, config.Endpoint, config.Secrets, config.Dialer); err != nil {
		return nil, err
	}
	s.pool, err = egress.NewPool(egress.PoolConfig{
		Dialer: config.Dialer, Address: net.JoinHostPort(config.URL.Hostname(), egress.OriginOf(config.URL).Port),
		TLS: s.credentials.TLS, Size: config.Endpoint.ConnectionPool,
	})
	if err != nil {
		s.credentials.Close()
		return nil, err
	}
	return s, nil
}

// Close closes the idle connections. Running requests finish.
func (s *Site) Close() {
	s.pool.Close()
	s.credentials.Close()
}

// Serves reports whether target is of the site's origin, the only one that may get its credentials.
func (s *Site) Serves(target *url.URL) bool {
	return egress.OriginOf(target) == egress.OriginOf(s.config.URL)
}

// Within resolves a reference, and returns nil if it leads to another origin.
func (s *Site) Within(from *url.URL, reference string) *url.URL {
	target, err := from.Parse(reference)
	if err != nil || !s.Serves(target) {
		return nil
	}
	return target
}

// Visit is one HTTP request.
type Visit struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
	// Pooled is for calls. All else takes a connection of its own, so that it neither waits for them nor holds them up.
	Pooled bool
}

type callerKey struct{}

// ForCaller has the pooled visits made under the returned context wait in the line of call's caller.
func ForCaller(ctx context.Context, call *wire.Call) context.Context {
	return context.WithValue(ctx, callerKey{}, budget.CallerOf(call))
}

// Do follows a few redirects within the origin, and returns the last answer
// whatever its status. The caller closes it.
func (s *Site) Do(ctx context.Context, v Visit) (*Answer, error) {
	for redirects := 0; ; redirects++ {
		a, err := s.exchange(ctx, v)
		if err != nil || redirects == maxRedirects {
			return a, err
		}
		if v.URL = s.next(v, a); v.URL == nil {
			return a, nil
		}
		a.Discard()
	}
}

// next returns where a redirect leads, or nil if there is none to follow.
func (s *Site) next(v Visit, a *Answer) *url.URL {
	moved := a.StatusCode >= http.StatusMovedPermanently && a.StatusCode <= http.StatusSeeOther
	if a.Redirects() || moved && s.config.FollowMoved && v.Method == http.MethodGet {
		if location := a.Header.Get("Location"); location != "" {
			return s.Within(v.URL, location)
		}
	}
	return nil
}

func (s *Site) exchange(ctx context.Context, v Visit) (*Answer, error) {
	a := &Answer{site: s, pooled: v.Pooled}
	proof, err := s.credentials.Proof(ctx, time.Time{})
	if err != nil {
		return nil, NotSent(err)
	}
	for name, value := range s.config.Headers {
		if v.Header.Get(name) == "" {
			v.Header.Set(name, value)
		}
	}
	if a.redactor = proof.Redactor; proof.Header != "" {
		v.Header.Set(proof.Header, proof.Value)
	}
	if v.Pooled {
		caller, _ := ctx.Value(callerKey{}).(budget.Identity)
		a.conn, err = s.pool.Get(ctx, caller, time.Time{})
	} else {
		a.conn, err = s.pool.Dial(ctx)
	}
	if err != nil {
		return nil, NotSent(err)
	}
	request := &http.Request{Method: v.Method, URL: v.URL, Header: v.Header, ContentLength: int64(len(v.Body))}
	if len(v.Body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(v.Body))
	}
	if err := a.start(ctx, request); err != nil {
		a.Close()
		return nil, err
	}
	if a.StatusCode == http.StatusUnauthorized {
		s.credentials.Rejected(proof)
	}
	return a, nil
}
