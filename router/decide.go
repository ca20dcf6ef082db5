package router

import (
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// aclRule is the rule that the audit log and errors name when an acl decides.
const aclRule = "acl"

// decide returns the targets that the caller may call, or else the first denial.
func (f *flight) decide(targets []*target) ([]*target, *wire.Error) {
	first, allowed := targets[0], targets[:0]
	for _, t := range targets {
		if t.acl.Lists(f.call.Caller) {
			allowed = append(allowed, t)
		}
	}
	if len(allowed) > 0 {
		f.target = allowed[0]
		return allowed, nil
	}
	f.target = first
	from := f.call.Caller.NameIn(f.Region)
	denial := wire.Refuse(wire.PermissionDenied, "%s may not call %s.%s; add %[1]s to the service's acl", from, first.definition.Service, first.Name)
	if denial.Rule = aclRule; first.acl == nil {
		denial.Rule = "default"
	}
	f.record.Rules = append(f.record.Rules, denial.Rule)
	return nil, denial
}

// MayCall reports whether some call of caller's to an operation of this region could be allowed.
func (r *Router) MayCall(caller *wire.Caller, service *registry.Service, version, operation string) bool {
	for _, t := range r.plans.of(r.Region, service).byOperation[wire.FoldOperation(operation)] {
		if t.definition.Version == version {
			return t.acl.Lists(caller)
		}
	}
	return false
}
