package router

import (
	"slices"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// request is what rules see: the target's resolved values, not what the caller chose to mention.
func (f *flight) request(t *target) policy.Request {
	call := f.call
	timeout, _ := f.timeout(t)
	return policy.Request{
		Caller:  call.Caller,
		Service: t.definition.Service, Namespace: t.definition.Namespace, Version: t.definition.Version, Region: t.region,
		Operation: t.Name, Capability: t.SharedID, Timeout: timeout,
		Intent: call.Intent, OwnIntent: t.Intent, TraceID: call.TraceID, Hints: call.Hints, Payload: call.Payload, Outline: call.Outline,
		Risk: f.Risk.Score(call.Caller),
	}
}

// judge sets f.decision for t. Of another region's target, this region can only veto.
func (f *flight) judge(t *target) policy.Effect {
	if f.judged != t {
		f.judging = f.request(t)
		if t.region == f.Region {
			f.Policy().Decide(&f.judging, t.acl, t.rules, &f.decision)
		} else {
			f.Policy().Veto(&f.judging, &f.decision)
		}
		f.judged = t
	}
	return f.decision.Effect
}

// decide keeps the targets that are allowed or, with none, those that an
// approval would open. With none of those either, it returns the first denial.
func (f *flight) decide(targets []*target) ([]*target, *wire.Error) {
	first := targets[0]
	for _, wanted := range [...]policy.Effect{policy.Allow, policy.Approve} {
		if i := slices.IndexFunc(targets, func(t *target) bool { return f.judge(t) == wanted }); i >= 0 {
			f.target = targets[i]
			if len(targets) == 1 {
				return targets, nil
			}
			return slices.DeleteFunc(slices.Clone(targets[i:]), func(t *target) bool { return f.judge(t) != wanted }), nil
		}
	}
	f.target = first
	f.judge(first)
	f.noteRules()
	f.Risk.Denied(f.call.Caller)
	return nil, f.denial(first)
}

func (f *flight) denial(t *target) *wire.Error {
	from, why := f.call.Caller.NameIn(f.Region), f.decision.Reason
	if why == "" {
		why = "`reach policy check` shows what is in the way"
	}
	denial := wire.Refuse(wire.PermissionDenied, "%s may not call %s.%s (rule %s): %s", from, t.definition.Service, t.Name, f.decision.Rule, why)
	denial.Rule = f.decision.Rule
	return denial
}

// noteRules adds the rules of the latest decision to the call's record.
func (f *flight) noteRules() {
	f.noteRule(f.decision.Rule)
	for _, rule := range f.decision.Matched {
		f.noteRule(rule)
	}
}

func (f *flight) noteRule(rule string) {
	if rule != "" && !slices.Contains(f.record.Rules, rule) {
		f.record.Rules = append(f.record.Rules, rule)
	}
}

// MayCall reports whether some call of caller's to an operation of this region could be allowed.
func (r *Router) MayCall(caller *wire.Caller, service *registry.Service, version, operation string) bool {
	for _, t := range r.plans.of(r.Region, service).byOperation[wire.FoldOperation(operation)] {
		if t.definition.Version == version {
			f := flight{Router: r, call: &wire.Call{Caller: caller}}
			request := f.request(t)
			return t.fault == nil && r.Policy().MayAllow(&request, t.acl, t.rules)
		}
	}
	return false
}
