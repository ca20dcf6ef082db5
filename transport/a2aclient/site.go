package a2aclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	maxRedirects = 3
	headerBytes  = 64 << 10
	excerptBytes = 8 << 10
	idleTimeout  = 30 * time.Second
)

// site makes the HTTP requests to one origin, through the dial guard.
type site struct {
	config      Config
	origin      egress.Origin
	credentials *egress.Credentials
	dialer      *egress.Pool
	client      http.Client
	// security is what the idle connections were made with.
	security atomic.Pointer[tls.Config]
}

func newSite(base *url.URL, config Config) (s *site, err error) {
	s = &site{config: config, origin: egress.OriginOf(base)}
	if s.credentials, err = egress.NewCredentials(base, config.Endpoint, config.Secrets, config.Dialer); err != nil {
		return nil, err
	}
	s.dialer, err = egress.NewPool(egress.PoolConfig{Dialer: config.Dialer, Address: net.JoinHostPort(base.Hostname(), s.origin.Port), TLS: s.credentials.TLS})
	if err != nil {
		s.credentials.Close()
		return nil, err
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := s.dialer.Dial(ctx)
		if err != nil {
			return nil, err
		}
		return conn, nil
	}
	pool := cmp.Or(config.Endpoint.ConnectionPool, new(wire.Pool))
	s.client.Transport = &http.Transport{
		DialContext: dial, DialTLSContext: dial, MaxResponseHeaderBytes: headerBytes,
		MaxIdleConnsPerHost: pool.Size(), IdleConnTimeout: pool.IdleTimeout.Or(idleTimeout),
	}
	s.client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if egress.OriginOf(next.URL) != s.origin || next.Method != earlier[0].Method || len(earlier) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return s, nil
}

// close may be called on nil.
func (s *site) close() {
	if s != nil {
		s.client.CloseIdleConnections()
		s.dialer.Close()
		s.credentials.Close()
	}
}

// admit checks again what a connection was made under, since it may be used again.
func (s *site) admit() error {
	port, _ := strconv.Atoi(s.origin.Port)
	if refusal := s.config.Dialer.Admit(s.origin.Host, port); refusal != nil {
		return refusal
	}
	security, err := s.credentials.TLS()
	if s.security.Swap(security) != security {
		s.client.CloseIdleConnections()
	}
	return err
}

// visit makes one request, and has read take an answer whose status is a success.
func (s *site) visit(ctx context.Context, method string, target *url.URL, header http.Header, body []byte,
	read func(*http.Response, *egress.Redactor) error,
) error {
	if err := s.admit(); err != nil {
		return err
	}
	proof, err := s.credentials.Proof(ctx, time.Time{})
	if err != nil {
		return err
	}
	if proof.Header != "" {
		header.Set(proof.Header, proof.Value)
	}
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(traced, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return wire.Refuse(wire.AllAgentsFailed, "the agent's address is not a URL")
	}
	request.Header = header
	response, err := s.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok && !connected.Load() {
		return egress.NotConnected(ctx, "cannot connect to the agent", failure.Err)
	} else if ok {
		return broken(ctx, failure.Err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return read(response, proof.Redactor)
	}
	if response.StatusCode == http.StatusUnauthorized {
		s.credentials.Rejected(proof)
	}
	excerpt, _ := io.ReadAll(io.LimitReader(response.Body, excerptBytes))
	return egress.StatusError("HTTP", response.StatusCode, response.Header.Get("Retry-After"), proof.Redactor.Failure(excerpt), s.config.Limits)
}

// readBody returns a whole answer.
func (s *site) readBody(ctx context.Context, response *http.Response) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(s.config.Limits.MessageBytes)+1))
	switch {
	case err != nil:
		return nil, broken(ctx, err)
	case len(body) > s.config.Limits.MessageBytes:
		return nil, egress.AnswerTooLarge(s.config.Limits)
	default:
		return body, nil
	}
}

// broken classifies a failure of the connection while the request may be running.
func broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return wire.Classify(ctx.Err())
	}
	return wire.Fail(wire.AllAgentsFailed, wire.Unknown, "the connection to the agent broke before its answer was complete: %v", egress.WithoutAddresses(err))
}
