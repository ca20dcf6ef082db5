package uplink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/transport/poll"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/agent-reach/reach/transport/ws"
)

// Transport is how messages travel to a hub.
type Transport string

// The transports. Auto is WebSocket where that works, and long polling elsewhere.
const (
	Auto      Transport = "auto"
	WebSocket Transport = "websocket"
	Polling   Transport = "poll"
)

// upgradeTime is how long a WebSocket handshake has before long polling is tried beside it.
const upgradeTime = time.Second

// resolve applies the default.
func (t Transport) resolve() (Transport, error) {
	switch t = cmp.Or(t, Transport(strings.ToLower(strings.TrimSpace(os.Getenv("REACH_TRANSPORT")))), Auto); t {
	case Auto, WebSocket, Polling:
		return t, nil
	default:
		return "", fmt.Errorf("there is no transport %q; set REACH_TRANSPORT to %s, %s or %s", t, Auto, WebSocket, Polling)
	}
}

// Route is a way to a hub.
type Route struct {
	// Address is the host:port dialled, which may be a proxy's.
	Address   string
	Transport Transport
}

// Route returns the way that new calls take. It is empty while there is no connection.
func (l *Link) Route() Route {
	if s := l.state.Load().session; s != nil {
		return Route{s.hub, s.transport}
	}
	return Route{}
}

// allowed is the transport that the user's settings leave for hub. A forward proxy carries long polling only.
func (l *Link) allowed(hub string) Transport {
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: hub}}) // A bad setting names no proxy.
	if l.transport == Auto && proxy != nil {
		return Polling
	}
	return l.transport
}

// dial is the one place that chooses how messages travel.
func (l *Link) dial(ctx context.Context, route Route, onSilence func()) (framer, error) {
	client := fmt.Sprintf("%s.%d", l.id, l.dials.Add(1))
	header := func() http.Header {
		header := l.authorization()
		header.Set(wire.HeaderClient, client)
		return header
	}
	limit := wire.TrustedLimits().MessageBytes
	var conn framer
	var err error
	if route.Transport == Polling {
		conn, err = poll.Dial(ctx, address("https", route.Address, poll.Path),
			poll.Options{TLS: l.creds.TLSFor(route.Address), Proxy: http.ProxyFromEnvironment, Header: header, Wait: pingInterval, MessageBytes: limit})
	} else {
		conn, err = ws.Dial(ctx, address("wss", route.Address, "/ws"), l.creds.ResumingTLS(route.Address), header(),
			ws.Options{MessageBytes: limit, PingInterval: pingInterval, Timeout: socketTimeout, Rest: l.crowd.rest, OnSilence: onSilence})
	}
	if refused, ok := errors.AsType[*ws.Refused](err); ok {
		return nil, httpRefusal(refused.Status, refused.Body)
	}
	if refused, ok := errors.AsType[*poll.Refused](err); ok {
		return nil, httpRefusal(refused.Status, refused.Body)
	}
	return conn, err
}

// open opens a session on route. For Auto it falls back on long polling when the
// upgrade is refused, mangled or left hanging, and at once where that has happened before.
func (l *Link) open(ctx context.Context, route Route) (*session, error) {
	if route.Transport != Auto {
		return l.greet(ctx, route)
	}
	order := []Transport{WebSocket, Polling}
	if _, blocked := l.blocked.Load(route.Address); blocked {
		order = []Transport{Polling, WebSocket}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, pending := make(chan dialResult), 0
	tryNext := func() {
		if len(order) > 0 {
			next := Route{route.Address, order[0]}
			order, pending = order[1:], pending+1
			l.attempt(ctx, route.Address, results, func() (*session, error) { return l.greet(ctx, next) })
		}
	}
	tryNext()
	var first error
	for overdue := time.After(upgradeTime + l.crowd.slack()); pending > 0; {
		select {
		case <-overdue:
			tryNext()
		case result := <-results:
			if result.err == nil || l.conclusive(result.err) {
				return result.session, result.err
			}
			first, pending = cmp.Or(first, result.err), pending-1
			tryNext()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, first
}

// conclusive reports whether the other transport would fail in the same way:
// nothing listens, the server is not trusted, or the hub itself said no.
func (l *Link) conclusive(err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return true
	}
	_, byHub := errors.AsType[hubRefusal](err)
	return byHub || errors.Is(l.creds.Explain(err), creds.ErrUntrustedHub)
}
