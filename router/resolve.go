package router

import (
	"slices"
	"strings"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// localTargets returns what the call could mean in this region.
func (f *flight) localTargets() []*target {
	call, view, targets := f.call, f.View(), f.targetRoom[:0]
	if call.Region != "" && call.Region != f.Region {
		return nil
	}
	if call.Service != "" {
		return f.resolve(targets, f.Region, view.Service(call.Service))
	}
	services := view.Declaring(call.Capability)
	for name := range wire.ServicesIn(call.Capability) {
		if service := view.Service(name); service != nil && !slices.Contains(services, service) {
			services = append(services, service)
		}
	}
	return f.resolve(targets, f.Region, services...)
}

// resolve appends the operations of services that fit everything the call names.
func (f *flight) resolve(targets []*target, region string, services ...*registry.Service) []*target {
	call := f.call
	for _, service := range services {
		if service == nil {
			continue
		}
		p := f.plans.of(region, service)
		var named []*target
		if call.Capability == "" {
			named = p.byOperation[wire.FoldOperation(call.Operation)]
		} else if named = p.bySharedID[call.Capability]; named == nil {
			if operation, ok := strings.CutPrefix(call.Capability, service.Name+"."); ok {
				named = p.byOperation[wire.FoldOperation(operation)]
			}
		}
		for _, t := range named {
			if f.fits(t) {
				targets = append(targets, t)
			}
		}
	}
	return targets
}

func (f *flight) fits(t *target) bool {
	call := f.call
	if call.Capability != "" && call.Operation != "" && wire.FoldOperation(call.Operation) != wire.FoldOperation(t.Name) {
		return false
	}
	return (call.Version == "" || call.Version == t.definition.Version) && (!f.forwarded || t.definition.Exported())
}

// notFound tells a caller nothing about services that it may not see.
func (f *flight) notFound() *wire.Error {
	call := f.call
	what := "capability " + call.Capability
	if call.Capability == "" {
		what = "operation " + call.Operation + " of service " + call.Service
	}
	if call.Version != "" {
		what += " at version " + call.Version
	}
	if call.Region != "" {
		what += " in region " + call.Region
	}
	return wire.Refuse(wire.ServiceNotFound, "nothing offers %s; `reach registry list` shows what you may call", what)
}
