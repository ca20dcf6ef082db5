package router

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

// forward offers the call to the other regions, nearest first, until one
// serves or refuses it. local holds what the call means in this region.
func (f *flight) forward(ctx context.Context, local []*target) (sent bool, err *wire.Error) {
	call := f.call
	for _, region := range f.Regions.Offering(call.Service, call.Capability) {
		if call.Region != "" && call.Region != region || !mayFailOver(local, region) {
			continue
		}
		services, describeErr := f.Regions.Describe(ctx, region, call.Service, call.Capability)
		if describeErr != nil {
			err = wire.Refuse(wire.NoAvailableAgent, "region %s offers it but cannot be asked: %s; see `reach federation status`",
				region, wire.Classify(describeErr).Message)
			continue
		}
		targets := f.resolve(nil, region, services...)
		if len(targets) == 0 {
			continue
		}
		sent = true
		var again bool
		if again, err = f.forwardTo(ctx, targets[0]); !again {
			break
		}
	}
	return sent, err
}

// forwardTo sends the call to t's region, and reports whether the next region may be tried.
func (f *flight) forwardTo(ctx context.Context, t *target) (again bool, err *wire.Error) {
	f.target = t
	// The owning region's record is this same call, not one nested in it.
	same := f.chain
	same.depth--
	f.attemptCall = *f.call
	f.attemptCall.Context, f.attemptCall.From = same.encode(), ""
	for {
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
		if err.Rule != "" {
			f.record.Rules = append(f.record.Rules, err.Rule)
		}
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
