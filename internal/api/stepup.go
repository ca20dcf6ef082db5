package api

import (
	"context"
	"strings"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/stepup"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

func addStepUpMethods(t *table) {
	approvers := []string{registry.RoleApprover, registry.RoleAdmin}
	t.clients[wire.MethodApprovals] = answer(listApprovals).needs(approvers...)
	t.clients[wire.MethodApprove] = action(approveCall, verdictID).needs(approvers...)
	t.clients[wire.MethodDeny] = action(denyCall, verdictID).needs(approvers...)
	t.clients[wire.MethodEnrolTOTP] = action(enrolTOTP, totpName).needs(registry.RoleAdmin)
	t.hubs[stepup.MethodCounts] = sibling(hearRisk)
}

func verdictID(verdict wire.ApprovalVerdict) string { return verdict.ID }

func totpName(request wire.TOTPRequest) string { return request.Name }

func listApprovals(_ context.Context, s *session, query wire.ApprovalQuery) (wire.ApprovalList, error) {
	if query.Caller == "" {
		return s.Approvals.List(""), nil
	}
	named, _ := s.stepUpIdentity(query.Caller)
	return s.Approvals.List(named.String()), nil
}

func approveCall(ctx context.Context, s *session, verdict wire.ApprovalVerdict) (wire.Approval, error) {
	approver, _ := s.stepUpIdentity(s.name())
	return s.Approvals.Approve(ctx, approver, verdict)
}

func denyCall(ctx context.Context, s *session, verdict wire.ApprovalVerdict) (wire.Approval, error) {
	return s.Approvals.Deny(ctx, s.caller.Load(), verdict.ID)
}

func enrolTOTP(ctx context.Context, s *session, request wire.TOTPRequest) (wire.TOTPSecret, error) {
	approver, known := s.stepUpIdentity(request.Name)
	if !known.HasRole(registry.RoleApprover) && !known.HasRole(registry.RoleAdmin) {
		return wire.TOTPSecret{}, wire.Refuse(wire.InvalidPayload,
			"%.128q is not an approver or admin of region %s; issue it with --role approver first", request.Name, s.Region)
	}
	return s.Approvals.Enrol(ctx, approver)
}

// stepUpIdentity reads name or name@home. The caller has the generation that this region knows, if it knows one.
func (s *Server) stepUpIdentity(name string) (*wire.Caller, *registry.Identity) {
	caller := &wire.Caller{Name: name, Region: s.Region}
	if bare, home, found := strings.Cut(name, "@"); found {
		caller.Name, caller.Region = bare, home
	}
	known := s.View().Identity(caller.NameIn(s.Region))
	if known != nil {
		caller.Generation = known.Generation
	}
	return caller, known
}

func hearRisk(_ context.Context, s *Server, _ peer.Hub, report stepup.Report) (none, error) {
	s.Risk.Hear(report)
	return none{}, nil
}
