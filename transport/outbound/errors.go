package outbound

import (
	"context"
	"errors"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// Peer is what errors call the other end, such as "the agent".
type Peer string

// Broken classifies the loss of the way to p while a request may be running.
func (p Peer) Broken(ctx context.Context, err error) *wire.Error {
	if ctx.Err() != nil {
		return wire.Classify(ctx.Err())
	}
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return wire.Classify(e)
	}
	return wire.Fail(wire.AllAgentsFailed, wire.Unknown, "the connection to %s broke before its answer was complete: %v", p, egress.WithoutAddresses(err))
}

// NotSent classifies a failure from before a request's first byte.
func NotSent(err error) *wire.Error {
	e := wire.Classify(err)
	e.Executed = wire.No
	return e
}
