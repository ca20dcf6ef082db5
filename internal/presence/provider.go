package presence

import (
	"context"

	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// agent is an instance connected to this hub.
type agent struct{ conn *rpc.Conn }

func (a agent) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	return a.conn.Call(ctx, wire.MethodExecute, call)
}

func (a agent) Condition() balance.Condition {
	if a.conn.TakesCalls() {
		return balance.Ready
	}
	return balance.Gone
}

// relay is an instance connected to a sibling.
type relay struct{ link Link }

func (r relay) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	return r.link.Call(ctx, wire.MethodDeliver, call)
}

func (r relay) Condition() balance.Condition {
	switch {
	case r.link.Healthy():
		return balance.Ready
	case r.link.Connected():
		return balance.Wavering
	default:
		return balance.Gone
	}
}
