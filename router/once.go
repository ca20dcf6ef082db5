package router

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/router/once"
	"github.com/agent-reach/reach/transport/wire"
)

// Ledger sees to it that a once operation runs at most once for each key.
type Ledger interface {
	// Claim returns a ticket if the call may run, and otherwise what came of its first run.
	Claim(ctx context.Context, request *once.Request) (*once.Ticket, once.Outcome)
	// Settle records what came of a claimed call. One that did not run frees its key.
	Settle(ctx context.Context, ticket *once.Ticket, outcome once.Outcome)
	// Recall looks for an earlier run without claiming.
	Recall(ctx context.Context, request *once.Request) (outcome once.Outcome, found bool)
}

// ensureKey makes up a missing key. None is inherited, so that equal calls nested in one request all run.
func (f *flight) ensureKey() {
	if f.call.IdempotencyKey == "" {
		f.call.IdempotencyKey, f.keyMadeUp = newID(), true
	}
}

// onceRequest names this execution of t.
func (f *flight) onceRequest(t *target) *once.Request {
	f.ensureKey()
	timeout, _ := f.timeout(t)
	return &once.Request{
		Caller: f.call.Caller, Service: t.definition.Service, Operation: wire.FoldOperation(t.Name), Capability: f.call.Capability,
		Key: f.call.IdempotencyKey, Payload: f.call.Payload, Patience: timeout,
	}
}

// claim gets the ticket to run t. If the call is a repeat there is none, and
// the flight takes on the first run's outcome.
func (f *flight) claim(ctx context.Context, t *target) *wire.Error {
	var first once.Outcome
	if f.ticket, first = f.Once.Claim(ctx, f.onceRequest(t)); f.ticket != nil {
		return nil
	}
	f.refund()
	return f.replay(first)
}

// claimed narrows targets to the operation that the ticket is for.
func claimed(targets []*target, t *target) []*target {
	return slices.DeleteFunc(slices.Clone(targets), func(other *target) bool {
		return other.definition.Service != t.definition.Service || !other.Once
	})
}

func (f *flight) settle(ctx context.Context, err *wire.Error) {
	if f.ticket != nil {
		f.Once.Settle(context.WithoutCancel(ctx), f.ticket, once.Outcome{Reply: f.reply, Err: err})
		f.ticket = nil
	}
}

// recall keeps a repeat from being told that it did not run, when it could not
// run now but did before.
func (f *flight) recall(ctx context.Context, err *wire.Error) *wire.Error {
	if f.forwarded || f.target == nil || !f.target.Once || f.call.IdempotencyKey == "" || f.keyMadeUp || err.Executed != wire.No {
		return err
	}
	switch err.Reason {
	case wire.PermissionDenied, wire.Unauthenticated, wire.InvalidPayload, wire.Conflict:
		return err
	}
	if first, found := f.Once.Recall(ctx, f.onceRequest(f.target)); found {
		return f.replay(first)
	}
	return err
}

func (f *flight) replay(first once.Outcome) *wire.Error {
	if first.Err != nil {
		return wire.Classify(first.Err)
	}
	f.reply = first.Reply
	f.reply.Attempts = 0
	return nil
}
