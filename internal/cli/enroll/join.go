package enroll

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/invite"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	connectTimeout = 3 * time.Second
	joinTimeout    = 15 * time.Second
	answerBytes    = 1 << 20
)

// Join spends an invite at the first of its hubs that can take it, and writes the credentials folder dir.
func Join(ctx context.Context, code invite.Code, dir string) (Identity, error) {
	return obtain(dir, false, func(publicKey string) (wire.Enrolment, error) {
		params, err := json.Marshal(wire.JoinRequest{Secret: code.Secret, PublicKey: publicKey})
		if err != nil {
			return wire.Enrolment{}, err
		}
		var failures []error
		for _, hub := range code.Hubs {
			enrolment, err := post(ctx, code, hub, wire.AppendRequest(nil, 1, wire.MethodJoin, params))
			if err == nil || errors.Is(err, wire.Unauthenticated) {
				return enrolment, err
			}
			failures = append(failures, fmt.Errorf("%s: %w", hub, err))
		}
		return wire.Enrolment{}, fmt.Errorf("no hub took the invite; if this machine reaches them at other addresses, give --hub:\n%w", errors.Join(failures...))
	})
}

func post(ctx context.Context, code invite.Code, hub string, message []byte) (wire.Enrolment, error) {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	address := url.URL{Scheme: "https", Host: hub, Path: "/auth"}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(message))
	if err != nil {
		return wire.Enrolment{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	// A bare transport follows no redirect, so the secret goes nowhere else.
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: connectTimeout}, Config: code.TLS()}
	response, err := (&http.Transport{DialTLSContext: dialer.DialContext, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return wire.Enrolment{}, err
	}
	defer response.Body.Close()
	var answer struct {
		Result wire.Enrolment `json:"result"`
		Error  *wire.Error    `json:"error"`
	}
	switch err := json.UnmarshalRead(io.LimitReader(response.Body, answerBytes), &answer); {
	case answer.Error != nil:
		return wire.Enrolment{}, answer.Error
	case err != nil || answer.Result.Token == "":
		return wire.Enrolment{}, fmt.Errorf("the answer, with HTTP status %d, holds no credentials", response.StatusCode)
	default:
		return answer.Result, nil
	}
}
