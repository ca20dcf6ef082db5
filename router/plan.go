package router

import (
	"sync"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// target is one operation of one version: what a call resolves to.
type target struct {
	*wire.Capability
	definition *wire.Definition
	region     string
	acl        *policy.ACL
}

// plan is a service compiled for lookup, with the newest version first.
type plan struct {
	service     *registry.Service
	byOperation map[string][]*target
	bySharedID  map[string][]*target
}

func compile(region string, service *registry.Service) *plan {
	p := &plan{service: service, byOperation: map[string][]*target{}, bySharedID: map[string][]*target{}}
	for i := len(service.Versions) - 1; i >= 0; i-- {
		definition := service.Versions[i].Definition
		acl := policy.NewACL(definition.ACL, region)
		for j := range definition.Capabilities {
			t := &target{Capability: &definition.Capabilities[j], definition: definition, region: region, acl: acl}
			name := wire.FoldOperation(t.Name)
			p.byOperation[name] = append(p.byOperation[name], t)
			if t.SharedID != "" {
				p.bySharedID[t.SharedID] = append(p.bySharedID[t.SharedID], t)
			}
		}
	}
	return p
}

// plans compiles each service when it is first called, and again when it has changed.
type plans struct{ byName sync.Map }

type planKey struct{ region, service string }

func (ps *plans) of(region string, service *registry.Service) *plan {
	if cached, ok := ps.byName.Load(planKey{region, service.Name}); ok && cached.(*plan).service == service {
		return cached.(*plan)
	}
	p := compile(region, service)
	ps.byName.Store(planKey{region, service.Name}, p)
	return p
}

func (ps *plans) forget(region string, services []string) {
	for _, service := range services {
		ps.byName.Delete(planKey{region, service})
	}
}
