package endpoints

import (
	"context"
	"reflect"
	"sync"

	"github.com/agent-reach/reach/internal/endpoints/upstream"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// Describe asks an endpoint of a service what it offers, with its credentials and
// its owner's grants. One that is not registered just so is opened for the purpose.
func (es *Endpoints) Describe(ctx context.Context, service string, asked *registry.Endpoint) (wire.Definition, error) {
	es.mu.Lock()
	e := es.open[service][asked.ID]
	es.mu.Unlock()
	if e != nil && reflect.DeepEqual(e.stored, asked) {
		return upstream.Describe(ctx, e.Client)
	}
	client, err := es.openClient(service, asked, func(string) *wire.Capability { return nil })
	if err != nil {
		return wire.Definition{}, err
	}
	defer client.Close()
	return upstream.Describe(ctx, client)
}

// reign is a time during which this hub keeps discovered definitions current.
type reign struct {
	ctx       context.Context
	refresh   func(ctx context.Context, service, version string) error
	following sync.WaitGroup
}

// KeepCurrent calls refresh for each version whose endpoint describes itself,
// whenever that may have changed, until ctx ends. One hub of a region runs it.
func (es *Endpoints) KeepCurrent(ctx context.Context, refresh func(ctx context.Context, service, version string) error) {
	r := &reign{ctx: ctx, refresh: refresh}
	es.mu.Lock()
	es.reign = r
	for _, ofService := range es.open {
		for _, e := range ofService {
			es.keepCurrent(e)
		}
	}
	es.mu.Unlock()
	<-ctx.Done()
	es.mu.Lock()
	es.reign = nil
	es.mu.Unlock()
	r.following.Wait()
}

// keepCurrent needs es.mu. The reign waits for the follower, since an endpoint is closed by the very writes that followers make.
func (es *Endpoints) keepCurrent(e *endpoint) {
	r := es.reign
	if r == nil || !e.stored.Transport.DescribesItself() {
		return
	}
	ctx, stop := context.WithCancel(r.ctx)
	e.unfollow = stop
	service, version, failing := e.instance.Service, e.instance.Version, false
	r.following.Go(func() {
		upstream.Follow(ctx, e.Client, func(ctx context.Context) error {
			err := r.refresh(ctx, service, version)
			if err != nil && !failing && ctx.Err() == nil {
				es.Logger.Warn("a service keeps its last operations, since they cannot be refreshed", "service", service, "version", version, "error", err)
			}
			failing = err != nil
			return err
		})
	})
}
