// Package router is the one pipeline that every call passes: check the
// caller, resolve the target, decide, pick an instance, deliver, retry, record.
//
// It has three entrances, so that nothing is decided or retried twice:
// [Router.Handle] for a client's call, [Router.Forwarded] for a call that
// another region sent to this one, and [Router.Deliver] for a single attempt
// that a sibling hub hands over.
package router

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// Config is what a router works with.
type Config struct {
	Region, Node string
	Limits       wire.Limits
	View         func() *registry.View
	Instances    *balance.Directory
	Regions      Regions
	Policy       func() *policy.Policy
	Quota        Quota
	Approvals    Approvals
	Risk         Risk
	Once         Ledger
	Audit        Audit
	Metrics      Metrics
	// Sampler says whether a trace that starts here is recorded. It is nil unless spans are made of the audit records.
	Sampler func(trace [16]byte) bool
}

// Regions is the way to the other regions.
type Regions interface {
	// Offering lists the regions whose summaries name a service or capability, nearest first.
	Offering(service, capability string) []string
	// Describe returns those services of a region, without schemas or endpoints.
	Describe(ctx context.Context, region, service, capability string) ([]*registry.Service, error)
	// Forward sends a call to a hub of region, preferring one that holds an instance of service.
	Forward(ctx context.Context, region, service string, call *wire.Call) (wire.Reply, error)
	// ClockOffset is how far a hub's clock is ahead of this one's.
	ClockOffset(node string) time.Duration
}

// Audit records calls.
type Audit interface {
	Write(*audit.Record)
	// Err says why nothing can be recorded, in which case nothing may run.
	Err() error
}

// Metrics counts calls. The service is empty unless it is in a catalog.
type Metrics interface {
	Observe(service, status string, cost time.Duration)
}

// Router routes calls. It is safe for concurrent use.
type Router struct {
	Config
	plans     plans
	deadlines deadlines
	a2aKey    atomic.Pointer[[]byte]
}

// New returns a router.
func New(config Config) *Router { return &Router{Config: config} }

// Handle serves a client's call here, or in the nearest region that can.
func (r *Router) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	return r.run(ctx, call, false)
}

// Forwarded serves a call from another region. It never goes on to a third.
func (r *Router) Forwarded(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	return r.run(ctx, call, true)
}

// Deliver makes one attempt for the sibling that routes the call. It decides and records nothing.
func (r *Router) Deliver(ctx context.Context, provider wire.Handler, call *wire.Call) (wire.Reply, error) {
	var watch progressWatch
	return watch.attempt(ctx, &r.deadlines, provider, call)
}

// Forget drops what was compiled for the services of a region.
func (r *Router) Forget(region string, services []string) { r.plans.forget(region, services) }

func (r *Router) run(ctx context.Context, call *wire.Call, forwarded bool) (wire.Reply, error) {
	f := r.newFlight(call, forwarded)
	defer f.release()
	err := f.admit()
	if err == nil {
		if err = f.route(ctx); err != nil {
			err = f.recall(ctx, err)
		}
	}
	return f.finish(err)
}
