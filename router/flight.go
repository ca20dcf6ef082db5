package router

import (
	"context"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/router/once"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// flight is one call on its way through the router.
type flight struct {
	*Router
	// call is as the caller sent it, with its ids filled in. Each attempt sends a copy.
	call      *wire.Call
	forwarded bool
	chain     chain
	record    audit.Record
	reply     wire.Reply
	// target is the latest that the call was judged against or sent to.
	target *target
	// decision is the policy's on judging, which describes the target judged.
	judged   *target
	judging  policy.Request
	decision policy.Decision
	account  account
	// point is where the call falls in a shift, and sessionKey what keeps it on one instance. Both are set when first needed.
	point      uint64
	sessionKey *string
	// pinned is the only instance that may serve, and conversation an A2A context id of the caller's own making.
	pinned, conversation string
	// ticket is the right to run a once operation.
	ticket    *once.Ticket
	keyMadeUp bool
	// adapted is the payload in the shape of adaptedFor's provider.
	adaptedFor *target
	adapted    jsontext.Value
	// repeats counts the attempts that failed and may have run.
	repeats int

	// Room for the usual call, so that it allocates little.
	attemptCall   wire.Call
	watch         progressWatch
	targetRoom    [2]*target
	remoteRoom    [2]*target
	attemptRoom   [1]audit.Attempt
	ruleRoom      [2][4]string
	allowanceRoom [2][2]wire.Allowance
}

var flights = sync.Pool{New: func() any { return new(flight) }}

func (r *Router) newFlight(call *wire.Call, forwarded bool) *flight {
	f := flights.Get().(*flight)
	f.Router, f.call, f.forwarded = r, call, forwarded
	f.record.Time, f.record.Attempts = time.Now(), f.attemptRoom[:0]
	f.record.Rules, f.decision.Matched = f.ruleRoom[0][:0], f.ruleRoom[1][:0]
	f.account.allowances, f.decision.Allowances = f.allowanceRoom[0][:0], f.allowanceRoom[1][:0]
	f.joinChain()
	return f
}

func (f *flight) release() {
	*f = flight{}
	flights.Put(f)
}

// admit refuses a call that no catalog or policy could make acceptable.
func (f *flight) admit() *wire.Error {
	call := f.call
	switch {
	case call.Refusal != nil:
		return wire.Classify(call.Refusal)
	case call.From != "" && !call.Caller.Is(call.From):
		return wire.Refuse(wire.PermissionDenied, "from is %q, but these credentials are those of %s; correct it or leave it out", call.From, call.Caller)
	case call.Capability == "" && (call.Service == "" || call.Operation == ""):
		return wire.Refuse(wire.InvalidPayload, "give service and operation, or capability")
	case f.chain.depth > maxDepth:
		return wire.Refuse(wire.LoopDetected, "this chain of nested calls is deeper than %d; look for a cycle in its trace", maxDepth)
	}
	if err := f.Audit.Err(); err != nil {
		return wire.Refuse(wire.Overloaded, "hub %s cannot write its audit log, so it runs no calls: %v", f.Node, err)
	}
	return nil
}

// route tries this region if it is ready, then the others, and at last waits
// for an instance here that is wavering.
func (f *flight) route(ctx context.Context) *wire.Error {
	f.pin()
	targets := f.localTargets()
	if f.forwarded || f.call.Region == f.Region {
		return f.serve(ctx, targets)
	}
	var here *wire.Error
	if f.anyReady(targets) {
		if here = f.serve(ctx, targets); here == nil || !f.mayTryElsewhere(here) {
			return here
		}
	}
	sent, elsewhere := f.forward(ctx, targets)
	switch {
	case sent && elsewhere == nil, elsewhere != nil && !isUnserved(elsewhere):
		return elsewhere
	case here != nil:
		return here
	case len(targets) == 0 && elsewhere != nil:
		return elsewhere
	default:
		return f.serve(ctx, targets)
	}
}

// isUnserved reports whether a region found nobody to run a call.
func isUnserved(e *wire.Error) bool {
	return e.Executed == wire.No &&
		(e.Reason == wire.NoAvailableAgent || e.Reason == wire.AllAgentsFailed || e.Reason == wire.ServiceNotFound)
}

func (f *flight) mayTryElsewhere(e *wire.Error) bool { return isUnserved(e) && f.repeats == 0 }

func (f *flight) elapsed() time.Duration { return time.Since(f.record.Time) }
