package presence

import (
	"context"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// probeTimeout is how long an agent has to answer a request that needs no work.
const probeTimeout = 3 * time.Second

// Has reports whether an instance is connected to any hub of the region.
func (p *Presence) Has(id string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.listed[id] != nil
}

// Probe tests the leg to an agent that this hub holds, and runs no operation.
func (p *Presence) Probe(ctx context.Context, id string) wire.Leg {
	started := time.Now()
	kind, err := p.probe(ctx, id)
	return wire.NewLeg(kind, p.node, id, time.Since(started), err)
}

func (p *Presence) probe(ctx context.Context, id string) (wire.LegKind, error) {
	p.mu.RLock()
	r := p.local[id]
	p.mu.RUnlock()
	if r == nil {
		return wire.LegWebSocket, wire.Unreachable("the agent has left hub %s", p.node)
	}
	conn := r.instance.Provider.(agent).conn
	switch {
	case !conn.TakesCalls():
		return wire.LegWebSocket, wire.Unreachable("the agent's connection is closing")
	case r.Fence == 0:
		// A client that sent no Reach-Client may take any request for a call.
		return wire.LegWebSocket, nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := conn.Request(ctx, wire.MethodAlive, nil, nil)
	switch {
	case err != nil && conn.Err() != nil:
		return wire.LegAgent, wire.Unreachable("the agent's connection has ended")
	case err != nil && ctx.Err() != nil:
		return wire.LegAgent, wire.Refuse(wire.Timeout, "the agent is connected but did not answer within %s; see whether it is blocked", probeTimeout)
	default:
		return wire.LegAgent, nil // An error is an answer too.
	}
}
