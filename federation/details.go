package federation

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/wire"
	"golang.org/x/sync/singleflight"
)

// MethodDescribe is the peer method that takes a [wire.ServiceQuery] and gives a [Description].
const MethodDescribe = "reach.peer.describe"

const describeTimeout = 3 * time.Second

// Description is what another region needs to know to send a service calls.
type Description struct {
	Service *registry.Service `json:"service"`
	// Hub holds a connected instance, if there is one.
	Hub string `json:"hub,omitempty"`
}

// Describe tells another region of an exported service. Who may call it, its
// schemas and where it runs stay in this region.
func Describe(service *registry.Service, instances []*balance.Instance) (Description, error) {
	exported := service.Exported()
	if exported == nil {
		return Description{}, wire.Refuse(wire.ServiceNotFound, "the service has left this region")
	}
	description := Description{Service: &registry.Service{Name: exported.Name}}
	for _, version := range exported.Versions {
		description.Service.Versions = append(description.Service.Versions,
			&registry.Version{Definition: outline(version.Definition), Digest: version.Digest})
	}
	for _, instance := range instances {
		if instance.Provider.Condition() == balance.Ready {
			description.Hub = instance.Hub
		}
	}
	return description, nil
}

func outline(d *wire.Definition) *wire.Definition {
	o := &wire.Definition{Service: d.Service, Version: d.Version, Namespace: d.Namespace, Timeout: d.Timeout}
	for _, c := range d.Capabilities {
		o.Capabilities = append(o.Capabilities,
			wire.Capability{Name: c.Name, SharedID: c.SharedID, Idempotent: c.Idempotent, Once: c.Once, Intent: c.Intent, Timeout: c.Timeout})
	}
	return o
}

// details caches one region's descriptions by digest.
type details struct {
	byService sync.Map // name to *detail
	asking    singleflight.Group
}

type detail struct {
	service *registry.Service
	digest  string
	// holder is the hub where an instance was last seen. Sending there saves a
	// hop, and keeps calls clear of faults in the region's other hubs.
	holder atomic.Pointer[string]
}

func (d *details) cached(service string) *detail {
	value, _ := d.byService.Load(service)
	cached, _ := value.(*detail)
	return cached
}

// prune drops the details of services that have left, and names them.
func (d *details) prune(digests map[string]string) (dropped []string) {
	for name := range d.byService.Range {
		if _, offered := digests[name.(string)]; !offered {
			d.byService.Delete(name)
			dropped = append(dropped, name.(string))
		}
	}
	return dropped
}

// Describe returns the services of a region that a call could mean.
func (f *Federation) Describe(ctx context.Context, name, service, capability string) (services []*registry.Service, err error) {
	r := f.region(name)
	if r == nil {
		return nil, nil
	}
	for _, service := range r.services(service, capability) {
		d := r.details.cached(service)
		if d == nil || d.digest != r.digests[service] {
			if d, err = f.fetch(ctx, r, service); errors.Is(err, wire.ServiceNotFound) {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		services = append(services, d.service)
	}
	return services, nil
}

func (f *Federation) fetch(ctx context.Context, r *region, service string) (*detail, error) {
	// One caller's cancellation must not fail the others that share the request.
	shared := r.details.asking.DoChan(service+"\x00"+r.digests[service], func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), describeTimeout)
		defer cancel()
		description, err := Ask[Description](ctx, f, r.summary.Region, MethodDescribe, wire.ServiceQuery{Service: service})
		if err != nil {
			return nil, err
		}
		d := &detail{service: description.Service, digest: description.Service.Digest()}
		d.holder.Store(&description.Hub)
		r.details.byService.Store(service, d)
		return d, nil
	})
	select {
	case result := <-shared:
		d, _ := result.Val.(*detail)
		return d, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
