package egress

import (
	"context"
	"errors"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// Tracer hears of each leg on the way to an endpoint as it ends, with its failure or nil.
type Tracer func(leg wire.LegKind, took time.Duration, err error)

type tracerKey struct{}

// WithTracer has dials and health checks under the returned context report their legs.
func WithTracer(ctx context.Context, tracer Tracer) context.Context {
	return context.WithValue(ctx, tracerKey{}, tracer)
}

// Leg begins a leg, and returns the function that ends it.
func Leg(ctx context.Context, leg wire.LegKind) (end func(err error)) {
	tracer, traced := ctx.Value(tracerKey{}).(Tracer)
	if !traced {
		return func(error) {}
	}
	started := time.Now()
	return func(err error) { tracer(leg, time.Since(started), err) }
}

// Check runs one health check, of heartbeat.path, within heartbeat.timeout.
func Check(ctx context.Context, heartbeat *wire.Heartbeat, check func(ctx context.Context, path string) error) error {
	settings := heartbeat.Filled()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(settings.Timeout))
	defer cancel()
	err := check(ctx, settings.Path)
	if errors.Is(err, wire.Timeout) {
		return wire.Refuse(wire.Timeout, "the endpoint did not answer its health check within %s (heartbeat.timeout)", time.Duration(settings.Timeout))
	}
	return err
}
