package uplink

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	dialTimeout  = 5 * time.Second
	pingInterval = 750 * time.Millisecond
	// socketTimeout is how long calls stay with a silent hub in the hope that it wakes.
	socketTimeout = 15 * time.Second
)

// framer is a way of carrying messages to a hub.
type framer interface {
	rpc.Framer
	// Silence is how long the hub has been quiet.
	Silence() time.Duration
}

// connect opens a session on route. Whatever is wrong with the credentials,
// its own or the hub's, is a [wire.Unauthenticated].
func (l *Link) connect(ctx context.Context, route Route) (*session, error) {
	timeout := dialTimeout + l.crowd.slack()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s, err := l.openRenewing(ctx, route)
	if err == nil {
		return s, nil
	}
	err = l.creds.Explain(err)
	switch {
	case errors.Is(err, creds.ErrUntrustedHub):
		return nil, wire.Refuse(wire.Unauthenticated, "%v", err)
	case errors.Is(err, wire.Unauthenticated):
		return nil, wire.Refuse(wire.Unauthenticated, "the credentials in %s were refused: %s", l.creds.Dir(), wire.Classify(err).Message)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%w within %s", errNoAnswer, timeout.Truncate(time.Second))
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return nil, failure.Err // The rest repeats the address.
	}
	return nil, err
}

// openRenewing renews the token first if it has expired or the hub refuses it.
func (l *Link) openRenewing(ctx context.Context, route Route) (*session, error) {
	if _, expires := l.creds.TokenLifetime(); !l.renewable() || time.Now().Before(expires) {
		s, err := l.open(ctx, route)
		if !l.renewable() || !errors.Is(err, wire.Unauthenticated) {
			return s, err
		}
	}
	if err := l.renewByPost(ctx, route.Address); err != nil {
		return nil, err
	}
	return l.open(ctx, route)
}

func (l *Link) authorization() http.Header {
	return http.Header{"Authorization": {"Bearer " + l.creds.Token()}}
}

func address(scheme, hub, path string) string {
	return (&url.URL{Scheme: scheme, Host: hub, Path: path}).String()
}

// hubRefusal is an error that came from a hub, rather than from something on the way.
type hubRefusal struct{ error }

func (r hubRefusal) Unwrap() error { return r.error }

// unexpectedStatus is the answer of something on the way.
type unexpectedStatus int

func (s unexpectedStatus) Error() string {
	return fmt.Sprintf("unexpected answer with HTTP status %d %s", int(s), http.StatusText(int(s)))
}

// httpRefusal reads a hub's JSON-RPC error, or makes do with a proxy's status.
func httpRefusal(status int, body []byte) error {
	var answer struct {
		Error *wire.Error `json:"error"`
	}
	switch {
	case json.Unmarshal(body, &answer) == nil && answer.Error != nil:
		return hubRefusal{answer.Error}
	case status == http.StatusUnauthorized:
		return wire.Refuse(wire.Unauthenticated, "HTTP status 401; get new credentials with `reach auth issue`")
	default:
		return unexpectedStatus(status)
	}
}
