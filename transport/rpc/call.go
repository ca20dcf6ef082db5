package rpc

import (
	"context"
	"errors"
	"fmt"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
)

// Call sends call by one of the call methods and waits for the answer. It
// enforces the call's timeout unless the other end is yet to route the call.
func (c *Conn) Call(ctx context.Context, method string, call *wire.Call) (wire.Reply, error) {
	if err := ctx.Err(); err != nil {
		return wire.Reply{}, wire.Ended(err, wire.No)
	}
	var clock wire.Clock
	if !wire.HasReply(method) {
		clock = wire.StartClock(call)
	}
	p, running := c.outbound.add(method, call.Room)
	defer c.outbound.remove(p)
	s := sender{who: budget.CallerOf(call)}
	if limit := c.server.Limits.CallsInFlight; method == wire.MethodExecute && running > limit {
		defer c.outbound.crowd(s.who, -1)
		if refusal := c.outbound.admitExcess(s.who, limit); refusal != nil {
			return wire.Reply{}, refusal
		}
	}
	var b []byte
	var err error
	if method == wire.MethodInvoke && call.Context != "" {
		// A draining hub lets running calls finish, and so takes the calls nested in them.
		b, err = c.outbox.begin(ctx, s)
	} else {
		b, err = c.outbox.beginCall(ctx, s, &clock)
	}
	if err != nil {
		return wire.Reply{}, c.notSent(err)
	}
	// Behind anything unread the write could block, and the call would miss its deadline.
	allRead := c.answered.Load() == c.outbox.numbered
	number := c.send(c.appendCall(b, p.id, method, call), running == 1 && allRead)
	return c.await(ctx, p, number, &clock, call.Progress)
}

// Request sends a request that is not a call, and decodes its result unless result is nil.
func (c *Conn) Request(ctx context.Context, method string, params, result any) error {
	return c.Stream(ctx, method, params, result, nil)
}

// Stream is [Conn.Request] for a method that reports progress before its result.
func (c *Conn) Stream(ctx context.Context, method string, params, result any, progress wire.Progress) error {
	encoded, err := EncodeParams(method, params)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return wire.Ended(err, wire.No)
	}
	var clock wire.Clock
	p, _ := c.outbound.add(method, nil)
	defer c.outbound.remove(p)
	var b []byte
	if method == wire.MethodBatch {
		b, err = c.outbox.beginCall(ctx, sender{}, &clock)
	} else {
		b, err = c.outbox.begin(ctx, sender{})
	}
	if err != nil {
		return c.notSent(err)
	}
	number := c.outbox.commit(wire.AppendRequest(b, p.id, method, encoded))
	reply, err := c.await(ctx, p, number, &clock, progress)
	if err != nil || result == nil {
		return err
	}
	if err := json.Unmarshal(reply.Response, result); err != nil {
		return fmt.Errorf("reading the result of %s: %w", method, err)
	}
	return nil
}

// notSent explains why a message never left.
func (c *Conn) notSent(err error) *wire.Error {
	switch {
	case errors.Is(err, context.Canceled):
		return wire.Ended(err, wire.No)
	case errors.Is(err, context.DeadlineExceeded):
		return wire.Refuse(wire.Overloaded, "the connection stayed full until the call's deadline")
	case errors.Is(err, ErrClosed):
		return wire.Unreachable("the connection has ended: %v", c.Err())
	default:
		return wire.Unreachable("%v", err)
	}
}
