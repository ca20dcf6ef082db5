package router

import (
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// MayForward reports whether this region would send some call of caller's to a
// tool of another region, rather than veto it or decide it here.
func (r *Router) MayForward(caller *wire.Caller, region string, tool *wire.Tool) bool {
	f := flight{Router: r, call: &wire.Call{Caller: caller, Service: tool.Service, Operation: tool.Operation}}
	if local := f.localTargets(); slices.ContainsFunc(local, f.isStaffed) || !mayFailOver(local, region) {
		return false
	}
	request := f.request(&target{
		Capability: &wire.Capability{Name: tool.Operation, SharedID: tool.SharedID, Intent: tool.Intent},
		version:    &version{region: region, definition: &wire.Definition{Service: tool.Service, Version: tool.Version, Namespace: tool.Namespace}},
	})
	return !r.Policy().Vetoes(&request)
}
