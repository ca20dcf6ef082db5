// Package upstream opens an endpoint of any transport type, and watches its
// health. It knows nothing of registries or routing, so a reachlet can use it too.
package upstream

import (
	"context"
	"fmt"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/httptool"
	"github.com/agent-reach/reach/transport/nats"
	"github.com/agent-reach/reach/transport/wire"
)

// Client is the way to one endpoint.
type Client interface {
	wire.Handler
	// Check tests the endpoint within heartbeat.timeout, and runs no operation.
	// It reports its legs to an [egress.Tracer].
	Check(ctx context.Context) error
	// Close lets running calls finish, and declines later ones.
	Close()
}

// Target is a checked endpoint with what is needed to reach it.
type Target struct {
	Endpoint wire.Endpoint
	// Capabilities returns an operation's definition, or nil.
	Capabilities func(operation string) *wire.Capability
	Dialer       egress.Dialer
	Secrets      egress.Secrets
	Limits       wire.Limits
}

// Opener opens endpoints, and holds what they share. The zero Opener is ready.
type Opener struct {
	queues nats.Connections
}

// Open returns the client of an endpoint. It does not wait for a connection.
func (o *Opener) Open(t Target) (Client, error) {
	switch kind := t.Endpoint.Transport.Type; kind {
	case wire.TransportHTTP, wire.TransportHTTPS:
		return httptool.New(httptool.Config(t))
	case wire.TransportNATS:
		return nats.New(nats.Config{
			Endpoint: t.Endpoint, Capabilities: t.Capabilities, Dialer: t.Dialer, Secrets: t.Secrets, Limits: t.Limits, Connections: &o.queues,
		})
	case wire.TransportMCP:
		return openMCP(t)
	case wire.TransportA2A:
		return openA2A(t)
	default:
		return nil, fmt.Errorf("this release does not know the transport %.32q", kind)
	}
}
