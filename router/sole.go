package router

import (
	"context"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// SoleOperation names the operation of a service that has only one, here or in
// the nearest region that offers it. It does not ask who may call that.
func (r *Router) SoleOperation(ctx context.Context, service string) string {
	if local := r.View().Service(service); local != nil {
		return soleOperation(local)
	}
	for _, region := range r.Regions.Offering(service, "") {
		if described, err := r.Regions.Describe(ctx, region, service, ""); err == nil && len(described) == 1 {
			return soleOperation(described[0])
		}
	}
	return ""
}

func soleOperation(service *registry.Service) (name string) {
	for _, version := range service.Versions {
		for _, operation := range version.Definition.Capabilities {
			if name != "" && wire.FoldOperation(name) != wire.FoldOperation(operation.Name) {
				return ""
			}
			name = operation.Name
		}
	}
	return name
}
