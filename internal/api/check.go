package api

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

const peerCheck = "reach.peer.check"

func addCheckMethods(t *table) {
	t.clients[wire.MethodCheck], t.hubs[peerCheck] = answer(check), anyHub(checkForRegion)
}

// check asks the region that would decide a call.
func check(ctx context.Context, s *session, query wire.CheckQuery) (wire.CheckResult, error) {
	caller := s.caller.Load()
	if query.From != "" && !caller.Is(query.From) {
		if !s.hasRole(registry.RoleAdmin) && !s.hasRole(registry.RoleAuditor) {
			return wire.CheckResult{}, wire.Refuse(wire.PermissionDenied, "only an admin or auditor may check for another caller; leave from out")
		}
		caller = callerNamed(query.From, s.Region)
	}
	if query.Capability == "" && (query.Service == "" || query.Operation == "") {
		return wire.CheckResult{}, wire.Refuse(wire.InvalidPayload, "give service and operation, or capability")
	}
	verdicts, owner, err := s.Router.Check(ctx, checkedCall(caller, query), false)
	if owner == "" {
		return checkResult(verdicts), err
	}
	query.From = caller.String()
	return askRegion[wire.CheckResult](ctx, s, owner, peerCheck, query)
}

// checkForRegion tells a region about the one who asks and about its own identities, and about no others.
func checkForRegion(ctx context.Context, s *Server, from peer.Hub, question asked[wire.CheckQuery]) (wire.CheckResult, error) {
	if err := s.checkVouched(from, question.Viewer.Caller); err != nil {
		return wire.CheckResult{}, err
	}
	if err := s.Revocations.Settle(ctx, question.Viewer.Caller); err != nil {
		return wire.CheckResult{}, err
	}
	caller := callerNamed(question.Query.From, from.Region)
	if caller.Region != from.Region && !question.Viewer.Caller.Is(question.Query.From) {
		return wire.CheckResult{}, wire.Refuse(wire.PermissionDenied, "to check for %s in region %s, use that region's admin credentials", caller, s.Region)
	}
	verdicts, _, err := s.Router.Check(ctx, checkedCall(caller, question.Query), true)
	return checkResult(verdicts), err
}

func callerNamed(name, region string) *wire.Caller {
	name, home, _ := strings.Cut(name, "@")
	return &wire.Caller{Name: name, Region: cmp.Or(home, region)}
}

func checkedCall(caller *wire.Caller, query wire.CheckQuery) *wire.Call {
	if query.Payload == nil {
		query.Payload = jsontext.Value("{}")
	}
	return &wire.Call{
		Caller: caller, Service: query.Service, Operation: query.Operation, Capability: query.Capability, Version: query.Version,
		Region: query.Region, Intent: query.Intent, Hints: query.Hints, Payload: query.Payload, Timeout: time.Duration(query.Timeout),
	}
}

func checkResult(verdicts []wire.Verdict) wire.CheckResult {
	result := wire.CheckResult{Effect: string(policy.Deny), Verdicts: verdicts}
	for _, verdict := range verdicts {
		if verdict.Effect != string(policy.Deny) && result.Effect != string(policy.Allow) {
			result.Effect = verdict.Effect
		}
	}
	return result
}
