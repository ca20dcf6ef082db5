// Package a2aclient delivers calls to a provider that is an A2A agent, in the
// JSON-RPC binding of 1.0 or 0.3. The agent sees all callers as one, so this
// package also keeps their tasks and contexts apart.
package a2aclient

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/outbound"
	"github.com/agent-reach/reach/transport/wire"
)

// Config describes one agent. Only Endpoint.Transport is required.
type Config struct {
	Endpoint wire.Endpoint
	Dialer   egress.Dialer
	Secrets  egress.Secrets
	Limits   wire.Limits
}

// Agent is the [wire.Handler] of one A2A agent.
type Agent struct {
	config Config
	url    *url.URL
	// home is the origin of url, and the only one that gets the credentials.
	home  *outbound.Site
	known atomic.Pointer[address]

	lifetime context.Context
	end      context.CancelFunc
	tasks    sync.WaitGroup

	mu sync.Mutex
	// away is the origin that the card points at, if that is another.
	away *outbound.Site
}

// New checks the agent's settings. It does not wait for a connection.
func New(config Config) (*Agent, error) {
	transport := cmp.Or(config.Endpoint.Transport, new(wire.Transport))
	base, err := url.Parse(cmp.Or(transport.BaseURL, transport.URL))
	if err != nil || !isWeb(base) {
		return nil, errors.New("transport.url must be an http or https URL, such as https://agents.internal/poet")
	}
	config.Limits = cmp.Or(config.Limits, wire.DefaultLimits())
	a := &Agent{config: config, url: base}
	if a.home, err = newSite(base, config); err != nil {
		return nil, err
	}
	a.lifetime, a.end = context.WithCancel(context.Background())
	return a, nil
}

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" }

// Check reads the agent's card, or fetches heartbeat.path from its origin if there is one.
func (a *Agent) Check(ctx context.Context) error {
	return egress.Check(ctx, a.config.Endpoint.Heartbeat, func(ctx context.Context, path string) (err error) {
		end := egress.Leg(ctx, wire.LegHealth)
		defer func() { end(err) }()
		if path == "" {
			_, err = a.readCard(ctx)
			return err
		}
		target := a.home.Within(a.url, path)
		if target == nil {
			return wire.Refuse(wire.InvalidPayload, "heartbeat.path is not a path; write one such as /health")
		}
		return visit(ctx, a.home, outbound.Visit{Method: http.MethodGet, URL: target, Header: http.Header{}}, func(*outbound.Answer) error { return nil })
	})
}

// siteOf returns the way to an address of the card.
func (a *Agent) siteOf(target *url.URL) (*outbound.Site, error) {
	if a.home.Serves(target) {
		return a.home, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.away != nil && a.away.Serves(target) {
		return a.away, nil
	}
	anonymous := a.config
	anonymous.Endpoint.Transport, anonymous.Endpoint.Auth = new(wire.Transport), nil
	away, err := newSite(target, anonymous)
	if err != nil {
		return nil, err
	}
	if a.away != nil {
		a.away.Close()
	}
	a.away = away
	return away, nil
}

// background runs task until it ends or the agent is closed.
func (a *Agent) background(task func(ctx context.Context)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.lifetime.Err() == nil {
		a.tasks.Go(func() { task(a.lifetime) })
	}
}

// Close closes the idle connections. Running calls finish, and later ones are declined.
func (a *Agent) Close() {
	a.mu.Lock()
	a.end()
	away := a.away
	a.mu.Unlock()
	a.tasks.Wait()
	a.home.Close()
	if away != nil {
		away.Close()
	}
}
