package router

import (
	"sync"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// target is one operation of one version: what a call resolves to.
type target struct {
	*wire.Capability
	*version
	// shape is compiled when the operation is first called.
	shape func() (shape, error)
}

// version is what the operations of one definition share.
type version struct {
	definition *wire.Definition
	region     string
	acl        *policy.ACL
	// rules are the provider's own.
	rules  *policy.Policy
	sample *audit.Sample
	// shift is the service's, or nil.
	shift *shift
	// fault says why the definition does not compile on this hub, in which case it serves no call.
	fault error
}

func compileVersion(region string, definition *wire.Definition) *version {
	v := &version{definition: definition, region: region, acl: policy.NewACL(definition.ACL, region)}
	if definition.Policy != nil {
		v.rules, v.fault = policy.CompileOwn(region, definition.Service, definition.Policy)
	}
	if definition.Samples != nil {
		v.sample = &audit.Sample{Redact: definition.Samples.Redact}
	}
	return v
}

// plan is a service compiled for lookup, with the newest version first.
type plan struct {
	service     *registry.Service
	byOperation map[string][]*target
	bySharedID  map[string][]*target
}

func compile(region string, service *registry.Service) *plan {
	p := &plan{service: service, byOperation: map[string][]*target{}, bySharedID: map[string][]*target{}}
	shift := newShift(service.Shift)
	for i := len(service.Versions) - 1; i >= 0; i-- {
		definition := service.Versions[i].Definition
		shared := compileVersion(region, definition)
		shared.shift = shift
		for j := range definition.Capabilities {
			t := &target{Capability: &definition.Capabilities[j], version: shared}
			t.shape = sync.OnceValues(func() (shape, error) { return compileShape(t) })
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
