package router

import (
	"context"
	"iter"
	"slices"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

// remoteTargets yields what the call could mean in each other region, nearest
// first, or why that region cannot be asked. local is what it means in this one.
func (f *flight) remoteTargets(ctx context.Context, local []*target) iter.Seq2[[]*target, *wire.Error] {
	return func(yield func([]*target, *wire.Error) bool) {
		call := f.call
		for _, region := range f.Regions.Offering(call.Service, call.Capability) {
			if call.Region != "" && call.Region != region || !mayFailOver(local, region) {
				continue
			}
			more := true
			if services, err := f.Regions.Describe(ctx, region, call.Service, call.Capability); err != nil {
				more = yield(nil, wire.Refuse(wire.NoAvailableAgent, "region %s offers it but cannot be asked: %s", region, wire.Classify(err).Message))
			} else if targets := f.resolve(f.remoteRoom[:0], region, services...); len(targets) > 0 {
				more = yield(targets, nil)
			}
			if !more {
				return
			}
		}
	}
}

// forward offers the call to the other regions until one serves or refuses it.
func (f *flight) forward(ctx context.Context, local []*target) (sent bool, err *wire.Error) {
	for targets, unasked := range f.remoteTargets(ctx, local) {
		if err = unasked; err != nil {
			continue
		}
		var allowed []*target
		if allowed, err = f.decide(targets); err != nil {
			break
		}
		if slices.ContainsFunc(allowed, func(t *target) bool { return t.Once }) {
			f.ensureKey() // The call may be sent again, and must then be known as a repeat.
		}
		sent = true
		var again bool
		if again, err = f.forwardAllowed(ctx, targets, allowed); !again {
			break
		}
	}
	return sent, err
}

// forwardAllowed sends the call to the region of offered, which must not choose
// what this one has vetoed. The call then names each allowed target in turn, no
// more narrowly than it must: only that region knows its instances and shifts.
func (f *flight) forwardAllowed(ctx context.Context, offered, allowed []*target) (again bool, err *wire.Error) {
	if len(allowed) == len(offered) {
		f.attemptCall = *f.call
		return f.forwardTo(ctx, allowed[0])
	}
	for i, t := range allowed {
		service := t.definition.Service
		f.attemptCall, f.target = *f.call, t
		f.attemptCall.Service = service
		if slices.ContainsFunc(offered, func(o *target) bool { return o.definition.Service == service && !slices.Contains(allowed, o) }) {
			f.attemptCall.Operation, f.attemptCall.Version = t.Name, t.definition.Version
			f.attemptCall.Narrowed = f.call.Version == ""
		} else if i > 0 && allowed[i-1].definition.Service == service {
			continue
		}
		if again, err = f.forwardTo(ctx, t); !again {
			break
		}
	}
	return again, err
}

// forwardTo sends f.attemptCall to t's region, and reports whether the next region may be tried.
func (f *flight) forwardTo(ctx context.Context, t *target) (again bool, err *wire.Error) {
	// The owning region's record is this same call, not one nested in it.
	same := f.chain
	same.depth--
	f.attemptCall.From = ""
	for {
		f.handDown(&f.attemptCall, same)
		if f.repeats > 0 {
			f.attemptCall.Retry = new(0) // Retries here and there must not multiply.
		}
		start := f.elapsed()
		reply, failure := f.Regions.Forward(ctx, t.region, t.definition.Service, &f.attemptCall)
		if failure == nil {
			f.reply = reply
			f.reply.Attempts += len(f.record.Attempts)
			f.noteAttempt(audit.Attempt{Region: t.region, Hub: reply.Hub, Instance: reply.Instance}, start, nil)
			return false, nil
		}
		err = wire.Classify(failure)
		f.noteAttempt(audit.Attempt{Region: t.region}, start, err)
		f.noteRule(err.Rule)
		// An error that names no region is the link's own: it broke under the call.
		if linkBroke := err.Region == "" && err.Reason == wire.AllAgentsFailed; !linkBroke || !f.mayRepeat(t) {
			return isUnserved(err), err
		}
	}
}

// mayFailOver reports whether this region's own definitions let the call go to region.
func mayFailOver(local []*target, region string) bool {
	return !slices.ContainsFunc(local, func(t *target) bool {
		if t.definition.Failover == nil {
			return !t.definition.Exported()
		}
		return !slices.Contains(t.definition.Failover, region)
	})
}
