package router

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/router/stepup"
	"github.com/agent-reach/reach/transport/wire"
)

// Quota counts calls against allowances, across the region.
type Quota interface {
	Take(ctx context.Context, caller *wire.Caller, allowances []wire.Allowance) *wire.Error
	Refund(caller *wire.Caller, allowances []wire.Allowance)
	Left(ctx context.Context, caller *wire.Caller, allowance wire.Allowance) int64
}

// Approvals holds what people have granted.
type Approvals interface {
	Require(ctx context.Context, request *stepup.Request) *wire.Error
	Spend(ctx context.Context, request *stepup.Request) *wire.Error
}

// Risk scores callers from 0 to 100.
type Risk interface {
	Score(caller *wire.Caller) int
	Sensitive(caller *wire.Caller) (score int)
	Denied(caller *wire.Caller)
}

// account is what a call has paid so far. A retry pays only for what is new.
type account struct {
	allowances []wire.Allowance
	// approved is the target that an approval was spent on.
	approved *target
	// risk is the caller's score with this call counted, once scored is set.
	risk   int
	scored bool
}

// charge makes the call pay for an attempt on t. The order wastes nothing:
// waiting for an approval costs no quota, and a full quota costs no approval.
func (f *flight) charge(ctx context.Context, t *target) *wire.Error {
	f.target = t
	f.judge(t)
	f.noteRules()
	if f.decision.Effect == policy.Deny {
		return f.denial(t) // The rules have changed since the call came.
	}
	stepUp := f.stepUp(t)
	if stepUp != nil {
		if err := f.Approvals.Require(ctx, stepUp); err != nil {
			return err
		}
	}
	paid := f.account.allowances
	for _, allowance := range f.decision.Allowances {
		if !slices.Contains(paid, allowance) {
			f.account.allowances = append(f.account.allowances, allowance)
		}
	}
	if due := f.account.allowances[len(paid):]; len(due) > 0 {
		if err := f.Quota.Take(ctx, f.call.Caller, due); err != nil {
			f.account.allowances = paid
			return err
		}
	}
	if stepUp != nil {
		if err := f.Approvals.Spend(ctx, stepUp); err != nil {
			f.refund()
			return err
		}
		f.account.approved = t
	}
	return nil
}

// refund returns the quota of a call that reached no provider.
func (f *flight) refund() {
	if len(f.account.allowances) > 0 && f.repeats == 0 {
		f.Quota.Refund(f.call.Caller, f.account.allowances)
		f.account.allowances = f.account.allowances[:0]
	}
}

// stepUp describes the approval that an attempt on t needs, if any.
func (f *flight) stepUp(t *target) *stepup.Request {
	rule := f.decision.Rule
	if t.Sensitive && !f.decision.RiskOff && !f.account.scored {
		f.account.risk, f.account.scored = f.Risk.Sensitive(f.call.Caller), true
	}
	if f.decision.Effect != policy.Approve {
		if !f.tooRisky(t, f.account.risk) {
			return nil
		}
		rule = policy.RiskRule
		f.noteRule(rule)
	}
	if a := f.account.approved; a != nil && a.definition.Service == t.definition.Service && a.Name == t.Name {
		return nil
	}
	request := &stepup.Request{
		Caller: f.call.Caller, Service: t.definition.Service, Operation: t.Name, Payload: f.call.Payload,
		Rule: rule, Reason: f.decision.Reason, TraceID: f.call.TraceID, MFA: f.decision.MFA,
	}
	if samples := t.definition.Samples; samples != nil {
		request.Redact = samples.Redact
	}
	return request
}

func (f *flight) tooRisky(t *target, score int) bool {
	return t.Sensitive && !f.decision.RiskOff && score >= stepup.HighRisk
}
