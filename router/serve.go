package router

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	defaultTimeout     = 30 * time.Second
	defaultMaxDuration = time.Hour
)

// serve runs the call in this region.
func (f *flight) serve(ctx context.Context, targets []*target) *wire.Error {
	if len(targets) == 0 {
		return f.notFound()
	}
	targets, err := f.decide(f.staffed(targets))
	if err != nil {
		return err
	}
	if targets, err = f.validate(targets); err != nil {
		f.judge(f.target)
		f.noteRules()
		return err
	}
	err = f.deliver(ctx, targets)
	f.settle(ctx, err)
	if err != nil && isUnserved(err) {
		f.refund()
	}
	return err
}

// deliver makes attempts on the instances of targets until one succeeds, or no more may be made.
func (f *flight) deliver(ctx context.Context, targets []*target) *wire.Error {
	var tries retries
	for {
		choice, t := f.choose(targets, balance.Choice{Tried: tries.failedOn})
		instance, failures := choice.Best()
		wait, err := tries.before(f, instance, failures, choice.Wavering)
		if err != nil {
			return err
		}
		if wait > 0 {
			if !sleep.For(ctx, wait) {
				return wire.Ended(ctx.Err(), wire.No)
			}
			continue
		}
		payload, err := f.adaptRequest(ctx, t)
		if err != nil {
			return err
		}
		if err := f.charge(ctx, t); err != nil {
			return err
		}
		if t.Once && f.ticket == nil {
			if err := f.claim(ctx, t); f.ticket == nil {
				return err
			}
			targets = claimed(targets, t)
		}
		if !choice.Take(f.Instances) {
			continue
		}
		if err = f.attempt(ctx, t, instance, payload); err == nil {
			return f.adaptResponse(ctx, t)
		}
		if !tries.after(f, instance, err) {
			return err
		}
	}
}

// staffed drops the versions that nobody runs, which must not decide for one that does run.
func (f *flight) staffed(targets []*target) []*target {
	if len(targets) < 2 || !slices.ContainsFunc(targets, f.isStaffed) {
		return targets
	}
	return slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return !f.isStaffed(t) })
}

func (f *flight) isStaffed(t *target) bool {
	return !f.isShiftedOut(t) && slices.ContainsFunc(f.Instances.OfVersion(t.definition.Service, t.definition.Version), func(i *balance.Instance) bool {
		return i.Provider.Condition() != balance.Gone
	})
}

func (f *flight) anyReady(targets []*target) bool {
	choice, _ := f.choose(targets, balance.Choice{Any: true})
	instance, _ := choice.Best()
	return instance != nil
}

// timeout returns the time for one attempt, and whether the caller has made
// it shorter than the service expects.
func (f *flight) timeout(t *target) (timeout time.Duration, shortened bool) {
	usual := t.Timeout.Or(t.definition.Timeout.Or(defaultTimeout))
	timeout = min(cmp.Or(f.call.Timeout, usual), max(usual, t.definition.MaxDuration.Or(defaultMaxDuration)))
	if !f.chain.deadline.IsZero() {
		timeout = min(timeout, time.Until(f.chain.deadline))
	}
	return timeout, timeout < usual
}

// attempt sends the call to one instance, which the caller has taken.
func (f *flight) attempt(ctx context.Context, t *target, instance *balance.Instance, payload jsontext.Value) *wire.Error {
	timeout, shortened := f.timeout(t)
	if timeout <= 0 {
		instance.Finish(balance.Inconclusive, nil)
		return wire.Refuse(wire.Timeout, "the enclosing call has no time left; give it a longer timeout")
	}
	start := f.elapsed()
	inner := f.chain
	inner.deadline = f.record.Time.Add(start + timeout)
	f.attemptCall = wire.Call{
		Service: t.definition.Service, Operation: t.Name, Capability: t.SharedID, Version: t.definition.Version,
		Payload: payload, Meta: f.metaFor(t, instance.ID), Caller: f.call.Caller, From: f.call.Caller.NameIn(f.Region),
		RequestID: f.call.RequestID, TraceID: f.call.TraceID,
		SessionID: f.call.SessionID, IdempotencyKey: f.call.IdempotencyKey,
		Timeout: timeout, MaxDuration: t.definition.MaxDuration.Or(defaultMaxDuration),
		Progress: f.call.Progress, Room: f.call.Room, Instance: instance.ID,
	}
	f.handDown(&f.attemptCall, inner)
	reply, failure := f.watch.attempt(ctx, &f.deadlines, instance.Provider, &f.attemptCall)

	var err *wire.Error
	if failure != nil {
		err = wire.Classify(failure)
	}
	instance.Finish(outcomeOf(err, shortened), t.definition.Breaker)
	if err == nil || !err.Declined {
		f.noteAttempt(audit.Attempt{Hub: instance.Hub, Instance: instance.ID}, start, err)
		instance.Observe(f.record.Attempts[len(f.record.Attempts)-1].Cost, err != nil && err.Reason != wire.Cancelled)
	}
	f.reply = wire.Reply{
		Response: reply.Response, Service: t.definition.Service, Version: t.definition.Version,
		Instance: instance.ID, Hub: instance.Hub, Region: f.Region, Attempts: len(f.record.Attempts),
	}
	return err
}
