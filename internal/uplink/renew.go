package uplink

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	renewTimeout = 10 * time.Second
	// openingRenewalTimeout keeps a visitor whose home is cut off from waiting for it.
	openingRenewalTimeout = time.Second
	// minRenewalGap holds back a client whose tokens arrive half spent.
	minRenewalGap = time.Second
	issuedBytes   = 1 << 20
)

// renewable is false for a bearer identity, which has no certificate to renew with.
func (l *Link) renewable() bool { return l.creds.Certificate() != nil }

// halfLife is when the token or the certificate is half spent, whichever is first.
func (l *Link) halfLife() time.Time {
	issued, expires := l.creds.TokenLifetime()
	due := issued.Add(expires.Sub(issued) / 2)
	if cert := l.creds.Certificate(); cert != nil && pki.HalfLife(cert).Before(due) {
		return pki.HalfLife(cert)
	}
	return due
}

// outdated reports whether a rotation of the CA calls for a renewal.
func (l *Link) outdated(ctx context.Context, s *session) bool {
	status := wire.AuthStatus{Roots: s.hello.Roots, Retiring: s.hello.Retiring}
	if !l.renewable() || status.Roots == nil && s.conn.Request(ctx, wire.MethodAuthStatus, nil, &status) != nil {
		return false
	}
	return status.Retiring || !slices.EqualFunc(l.creds.Roots(), status.Roots, func(root *x509.Certificate, fingerprint string) bool {
		return pki.Fingerprint(root) == fingerprint
	})
}

// renewIfDue renews before s is put to use, since a short-lived program would
// be gone before keepRenewing is done. A failure is left to keepRenewing.
func (l *Link) renewIfDue(ctx context.Context, s *session) {
	if l.outdated(ctx, s) {
		s.renewAt = time.Now().Add(s.hubAhead)
	}
	if !l.renewable() || time.Until(s.renewAt) > s.hubAhead {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, openingRenewalTimeout)
	defer cancel()
	if l.renewOn(ctx, s) == nil {
		s.renewAt = l.halfLife()
	}
}

// keepRenewing renews for as long as s is open, since each renewal extends only its own connection.
func (l *Link) keepRenewing(s *session) {
	retries := backoff(l.firstStep)
	pause := time.Until(s.renewAt) - s.hubAhead
	for l.renewable() && sleep.Unless(l.ctx, pause, s.conn.Done()) {
		if err := l.renewOn(l.ctx, s); err == nil {
			retries, pause = backoff(l.firstStep), max(time.Until(l.halfLife())-s.hubAhead, minRenewalGap)
		} else if s.conn.Err() == nil {
			pause = retries.next()
			l.log.Warn("could not renew the token; will retry", "hub", s.hub, "error", err)
		}
	}
}

// prompts answers a hub that asks for a renewal at once, or tells of other hubs.
func (l *Link) prompts(s *session) wire.MethodsFunc {
	return func(ctx context.Context, request *wire.Request) (any, error) {
		switch request.Method {
		case wire.MethodRenewNow:
			return nil, l.renewOn(ctx, s)
		case wire.MethodHubs:
			return nil, l.hearHubs(s, request)
		default:
			return nil, wire.MethodNotFound(request.Method)
		}
	}
}

func (l *Link) renewOn(ctx context.Context, s *session) error {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	// One at a time, or a slow answer could undo a later one.
	select {
	case s.renewing <- struct{}{}:
		defer func() { <-s.renewing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var issued wire.Issued
	if err := s.conn.Request(ctx, wire.MethodRenew, l.renewal(), &issued); err != nil {
		return err
	}
	return l.apply(&issued)
}

func (l *Link) renewal() wire.RenewRequest {
	return wire.RenewRequest{Certificate: string(l.creds.ChainPEM()), ReadOnly: l.creds.ReadOnly()}
}

// renewByPost renews without a connection, which an expired token cannot open.
func (l *Link) renewByPost(ctx context.Context, hub string) error {
	params, err := json.Marshal(l.renewal())
	if err != nil {
		return err
	}
	message := wire.AppendRequest(nil, 1, wire.MethodRenew, params)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address("https", hub, "/auth"), bytes.NewReader(message))
	if err != nil {
		return err
	}
	request.Header = l.authorization()
	request.Header.Set("Content-Type", "application/json")
	// A bare transport follows no redirect, so the token goes nowhere else.
	response, err := (&http.Transport{TLSClientConfig: l.creds.TLSFor(hub), Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, issuedBytes))
	if err != nil {
		return err
	}
	var answer struct {
		Result *wire.Issued `json:"result"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.Result == nil {
		return httpRefusal(response.StatusCode, body)
	}
	return l.apply(answer.Result)
}

func (l *Link) apply(issued *wire.Issued) error {
	err := l.creds.Update(creds.Update{Token: issued.Token, CertPEM: []byte(issued.Certificate), RootsPEM: []byte(issued.Roots)})
	if errors.Is(err, creds.ErrNotSaved) {
		l.log.Warn("could not save the renewed credentials", "error", err)
		return nil
	}
	return err
}
