// Package httptool delivers calls to a provider that is a plain HTTP server.
// It sends each request once: repeating one is the router's decision.
package httptool

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// Config describes one endpoint. Only Endpoint.Transport is required.
type Config struct {
	Endpoint wire.Endpoint
	// Capabilities returns an operation's definition. With none, or no binding
	// in it, the call becomes POST /OPERATION.
	Capabilities func(operation string) *wire.Capability
	Dialer       egress.Dialer
	// Secrets supplies what auth and transport.ca_id name. It may be nil if they name nothing.
	Secrets egress.Secrets
	Limits  wire.Limits
}

// Tool is the [wire.Handler] of one HTTP endpoint.
type Tool struct {
	config      Config
	base        *base
	credentials *egress.Credentials
	pool        *egress.Pool
	exchanges   sync.Pool
}

// New checks the endpoint's settings. It does not wait for a connection.
func New(config Config) (*Tool, error) {
	if config.Endpoint.Transport == nil {
		return nil, errors.New("an HTTP endpoint needs transport.base_url")
	}
	base, err := parseBase(config.Endpoint.Transport)
	if err != nil {
		return nil, err
	}
	config.Limits = cmp.Or(config.Limits, wire.DefaultLimits())
	credentials, err := egress.NewCredentials(&base.origin, config.Endpoint, config.Secrets, config.Dialer)
	if err != nil {
		return nil, err
	}
	pool, err := egress.NewPool(egress.PoolConfig{
		Dialer: config.Dialer, Address: base.address, TLS: credentials.TLS, Size: config.Endpoint.ConnectionPool,
	})
	if err != nil {
		credentials.Close()
		return nil, err
	}
	t := &Tool{config: config, base: base, credentials: credentials, pool: pool}
	t.exchanges.New = func() any { return newExchange(t) }
	return t, nil
}

// Handle makes one attempt at call.
func (t *Tool) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	x := t.exchanges.Get().(*exchange)
	defer x.release()
	x.clock, x.progress, x.caller = wire.StartClock(call), call.Progress, budget.CallerOf(call)
	if refusal := x.prepareCall(call); refusal != nil {
		return wire.Reply{}, refusal
	}
	if refusal := x.authorize(ctx); refusal != nil {
		return wire.Reply{}, refusal
	}
	for {
		response, e := x.roundTrip(ctx)
		if e != nil {
			return wire.Reply{}, e
		}
		if response != nil {
			return wire.Reply{Response: response}, nil
		}
	}
}

// Check fetches heartbeat.path, below the base URL, and takes any status under
// 400 for health. With no path it only connects. It uses a connection of its
// own, so that a busy endpoint is not taken for a dead one.
func (t *Tool) Check(ctx context.Context) error {
	return egress.Check(ctx, t.config.Endpoint.Heartbeat, t.check)
}

func (t *Tool) check(ctx context.Context, path string) error {
	conn, err := t.pool.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if path == "" {
		return nil
	}
	defer context.AfterFunc(ctx, conn.Abort)()
	end := egress.Leg(ctx, wire.LegHealth)
	err = t.fetch(ctx, conn, path)
	end(err)
	return err
}

func (t *Tool) fetch(ctx context.Context, conn *egress.Conn, path string) error {
	x := t.exchanges.Get().(*exchange)
	defer x.release()
	x.prepareCheck(path)
	if refusal := x.authorize(ctx); refusal != nil {
		return refusal
	}
	if e := x.send(ctx, conn); e != nil {
		return e
	}
	if x.response.StatusCode() >= 400 {
		return x.statusError()
	}
	return nil
}

// Close closes the idle connections. Running calls finish, and later ones are declined.
func (t *Tool) Close() {
	t.pool.Close()
	t.credentials.Close()
}
