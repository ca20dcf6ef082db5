package api

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

// Serve answers a request that is not a call.
func (s *session) Serve(ctx context.Context, request *wire.Request) (any, error) {
	if s.standing.Err() != nil {
		return nil, s.revoked()
	}
	return untilRevoked(ctx, s, s.runMethod, request)
}

func (s *session) runMethod(ctx context.Context, request *wire.Request) (result any, err error) {
	m, known := s.methods.clients[request.Method]
	if !known || s.onlyAuth && !m.forAuth {
		return nil, wire.MethodNotFound(request.Method)
	}
	record := audit.Record{Time: time.Now(), From: s.name(), Action: strings.TrimPrefix(request.Method, "reach."), Status: "ok"}
	if m.roles == nil || slices.ContainsFunc(m.roles, s.hasRole) {
		result, err = m.run(ctx, s, request, &record)
	} else {
		err = wire.Refuse(wire.PermissionDenied, "%s needs the role %s in region %s, which %s lacks; use that region's admin credentials",
			record.Action, strings.Join(m.roles, " or "), s.Region, s.caller.Load())
	}
	if err != nil {
		failure := wire.Classify(err)
		failure.Region, failure.Declined = s.Region, false
		record.Status, record.Executed, record.Detail = string(failure.Reason), string(failure.Executed), failure.Message
		result, err = nil, failure
	}
	if m.audited || errors.Is(err, wire.PermissionDenied) {
		record.Cost = time.Since(record.Time)
		s.Audit.Write(&record)
	}
	return result, err
}

// name is what this region calls the session's identity.
func (s *session) name() string { return s.caller.Load().NameIn(s.Region) }

func (s *session) hasRole(role string) bool { return s.View().Identity(s.name()).HasRole(role) }
