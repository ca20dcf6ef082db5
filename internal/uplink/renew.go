package uplink

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	renewTimeout = 10 * time.Second
	// minRenewalGap holds back a client whose tokens arrive half spent.
	minRenewalGap = time.Second
	issuedBytes   = 1 << 20
)

// renewable is false for a bearer identity, which has no certificate to renew with.
func (l *Link) renewable() bool { return l.creds.Certificate() != nil }

func (l *Link) halfLife() time.Time {
	issued, expires := l.creds.TokenLifetime()
	return issued.Add(expires.Sub(issued) / 2)
}

// keepRenewing renews for as long as s is open, since each renewal extends only its own connection.
func (l *Link) keepRenewing(s *session) {
	retries := backoff(l.firstStep)
	pause := time.Until(s.renewAt) - s.hubAhead
	for l.renewable() && sleep(l.ctx, pause, s.conn.Done()) {
		if err := l.renewOn(s); err == nil {
			retries, pause = backoff(l.firstStep), max(time.Until(l.halfLife())-s.hubAhead, minRenewalGap)
		} else if s.conn.Err() == nil {
			pause = retries.next()
			l.log.Warn("could not renew the token; will retry", "hub", s.hub, "error", err)
		}
	}
}

func (l *Link) renewOn(s *session) error {
	ctx, cancel := context.WithTimeout(l.ctx, renewTimeout)
	defer cancel()
	var issued wire.Issued
	if err := s.conn.Request(ctx, wire.MethodRenew, nil, &issued); err != nil {
		return err
	}
	return l.apply(&issued)
}

// renewByPost renews without a connection, which an expired token cannot open.
func (l *Link) renewByPost(ctx context.Context, hub string) error {
	message := wire.AppendRequest(nil, 1, wire.MethodRenew, []byte("{}"))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address("https", hub, "/auth"), bytes.NewReader(message))
	if err != nil {
		return err
	}
	request.Header = l.authorization()
	request.Header.Set("Content-Type", "application/json")
	// A bare transport follows no redirect, so the token goes nowhere else.
	response, err := (&http.Transport{TLSClientConfig: l.creds.TLS(), DisableKeepAlives: true}).RoundTrip(request)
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
