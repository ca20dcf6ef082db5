package router_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// region is one router with a real registry. Its neighbours are other routers, nearest first.
type region struct {
	*router.Router
	t          testing.TB
	store      *registry.Store
	neighbours []*region
	linkFault  error // returned once, after the call has been forwarded

	policy *policy.Policy
	desk   desk

	mu       sync.Mutex
	records  []audit.Record
	auditErr error
}

func newRegion(t testing.TB, name string, neighbours ...*region) *region {
	r := &region{t: t, store: registry.NewStore(), neighbours: neighbours}
	r.Router = router.New(router.Config{
		Region: name, Node: name + "-1", View: r.store.View, Instances: new(balance.Directory), Regions: r, Audit: r, Metrics: r,
		Policy: func() *policy.Policy { return r.policy }, Quota: &r.desk, Approvals: &r.desk, Risk: &r.desk,
	})
	return r
}

func (r *region) apply(command registry.Command) {
	r.t.Helper()
	encoded, err := command.Encode()
	if err != nil {
		r.t.Fatal(err)
	}
	result, err := r.store.Apply(r.View().Index+1, encoded)
	if err = errors.Join(err, registry.Outcome(result)); err != nil {
		r.t.Fatal(err)
	}
}

// define registers service "s" with the operation "op", open to everyone, as edits leave it.
func (r *region) define(edits ...func(*wire.Definition)) {
	r.t.Helper()
	d := &wire.Definition{Service: "s", Version: "1", ACL: []string{"*@*"}, Capabilities: []wire.Capability{{Name: "op"}}}
	for _, edit := range edits {
		edit(d)
	}
	r.apply(registry.Command{Register: &registry.Register{Definition: d}})
}

func idempotent(d *wire.Definition) { d.Capabilities[0].Idempotent = true }

type provider struct {
	instance  *balance.Instance
	answer    wire.HandlerFunc
	calls     atomic.Int32
	condition atomic.Int32
}

func (p *provider) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	p.calls.Add(1)
	return p.answer(ctx, call)
}

func (p *provider) Condition() balance.Condition { return balance.Condition(p.condition.Load()) }

func (r *region) provide(id, version string, answer wire.HandlerFunc) *provider {
	p := &provider{answer: answer}
	p.condition.Store(int32(balance.Ready))
	p.instance = &balance.Instance{ID: id, Service: "s", Version: version, Provider: p}
	r.Instances.Swap(nil, p.instance)
	return p
}

func echo(_ context.Context, call *wire.Call) (wire.Reply, error) {
	return wire.Reply{Response: call.Payload}, nil
}

func failing(err error) wire.HandlerFunc {
	return func(context.Context, *wire.Call) (wire.Reply, error) { return wire.Reply{}, err }
}

// call calls s.op as alice of this region, as edits leave the call.
func (r *region) call(edits ...func(*wire.Call)) (wire.Reply, *wire.Error) {
	call := &wire.Call{Service: "s", Operation: "op", Payload: jsontext.Value("{}"), Caller: &wire.Caller{Name: "alice", Region: r.Region}}
	for _, edit := range edits {
		edit(call)
	}
	reply, err := r.Handle(context.Background(), call)
	if err != nil {
		return reply, wire.Classify(err)
	}
	return reply, nil
}

func (r *region) mustCall(edits ...func(*wire.Call)) wire.Reply {
	r.t.Helper()
	reply, err := r.call(edits...)
	if err != nil {
		r.t.Fatal(err)
	}
	return reply
}

func (r *region) mustFail(reason wire.Reason, executed wire.Executed, edits ...func(*wire.Call)) wire.Error {
	r.t.Helper()
	_, err := r.call(edits...)
	if err == nil || err.Reason != reason || err.Executed != executed {
		r.t.Fatalf("got %#v, want %s with executed %s", err, reason, executed)
	}
	return *err
}

func (r *region) Write(record *audit.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := *record
	kept.Attempts, kept.Rules = slices.Clone(record.Attempts), slices.Clone(record.Rules)
	r.records = append(r.records, kept)
}

func (r *region) Err() error                            { return r.auditErr }
func (r *region) Observe(string, string, time.Duration) {}
func (r *region) ClockOffset(string) time.Duration      { return 0 }

func (r *region) Offering(service, _ string) (names []string) {
	for _, n := range r.neighbours {
		if n.View().Service(service).Exported() != nil {
			names = append(names, n.Region)
		}
	}
	return names
}

func (r *region) neighbour(name string) *region {
	return r.neighbours[slices.IndexFunc(r.neighbours, func(n *region) bool { return n.Region == name })]
}

func (r *region) Describe(_ context.Context, name, service, _ string) ([]*registry.Service, error) {
	return []*registry.Service{r.neighbour(name).View().Service(service)}, nil
}

func (r *region) Forward(ctx context.Context, name, _ string, call *wire.Call) (wire.Reply, error) {
	sent := *call
	reply, err := r.neighbour(name).Forwarded(ctx, &sent)
	if r.linkFault != nil {
		err, r.linkFault = r.linkFault, nil
	}
	return reply, err
}
