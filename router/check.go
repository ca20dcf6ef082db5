package router

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// Check says how a call would be decided, without making it or spending
// anything. If another region would decide and this one has no veto, it names
// that region instead. forwarded is set when another region asks.
func (r *Router) Check(ctx context.Context, call *wire.Call, forwarded bool) (verdicts []wire.Verdict, owner string, err error) {
	f := &flight{Router: r, call: call, forwarded: forwarded}
	local := f.staffed(f.localTargets())
	if !forwarded && !slices.ContainsFunc(local, f.isStaffed) {
		for remote := range f.remoteTargets(ctx, local) {
			if len(remote) == 0 {
				continue
			}
			if slices.ContainsFunc(remote, func(t *target) bool { return f.judge(t) != policy.Deny }) {
				return nil, remote[0].region, nil
			}
			local = remote
			break
		}
	}
	if len(local) == 0 {
		return nil, "", f.notFound()
	}
	for _, t := range local {
		verdicts = append(verdicts, f.verdict(ctx, t))
	}
	return verdicts, "", nil
}

func (f *flight) verdict(ctx context.Context, t *target) wire.Verdict {
	effect, d, caller := f.judge(t), &f.decision, f.call.Caller
	v := wire.Verdict{
		From: caller.NameIn(f.Region), Service: t.definition.Service, Operation: t.Name, Version: t.definition.Version, Region: f.Region,
		Effect: string(effect), Rule: d.Rule, Reason: d.Reason, MFA: d.MFA, Matched: slices.Clone(d.Matched), Risk: f.judging.Risk,
	}
	if effect == policy.Allow && f.tooRisky(t, v.Risk) {
		v.Effect, v.Rule = string(policy.Approve), policy.RiskRule
	}
	for _, allowance := range d.Allowances {
		v.Left = append(v.Left, wire.AllowanceLeft{Allowance: allowance, Period: wire.Duration(allowance.Per), Left: f.Quota.Left(ctx, caller, allowance)})
	}
	return v
}
