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

// addMethods fills the tables of all that clients and other hubs may ask besides calls.
func (s *Server) addMethods() {
	s.methods[wire.MethodHello] = answer(hello)
	s.addRegisterMethods()
	s.addBrowseMethods()
	s.addAuthMethods()
	s.addRenewMethods()
	s.addRulesMethods()
	s.addCheckMethods()
	s.addQuotaMethods()
	s.addStepUpMethods()
	s.addTrustMethods()
	s.addSecretsMethods()
	s.addAuditMethods()
	s.addOnceMethods()
	s.addHealthMethods()
	s.addSearchMethods()
	s.addOperatorMethods()
	s.addMembershipMethods()
	s.addRegionMethods()
	s.addBackupMethods()
	s.addApplyMethods()
	s.addWatchMethods()
	s.addToolMethods()
	s.addStatusMethods()
	s.addDoctorMethods()
	s.addRoutingMethods()
}

// method is one entry of the table.
type method struct {
	run func(ctx context.Context, s *session, request *wire.Request, record *audit.Record) (any, error)
	// roles are those that may use it. None means every identity.
	roles   []string
	audited bool
	forAuth bool
}

// none is the params or result of a method that has none.
type none struct{}

// answer makes a method that only reads.
func answer[P, R any](f func(context.Context, *session, P) (R, error)) method {
	m := action(f, func(P) string { return "" })
	m.audited = false
	return m
}

// action makes a method that is recorded in the audit log, with the name of what it acts on.
func action[P, R any](f func(context.Context, *session, P) (R, error), target func(P) string) method {
	return method{audited: true, run: func(ctx context.Context, s *session, request *wire.Request, record *audit.Record) (any, error) {
		var params P
		if err := request.Decode(&params); err != nil {
			return nil, err
		}
		record.Target = target(params)
		return f(ctx, s, params)
	}}
}

// stream makes a method that reports progress until it is cancelled or the hub drains.
func stream[P any](f func(context.Context, *session, P, wire.Progress) error) method {
	return method{run: func(ctx context.Context, s *session, request *wire.Request, _ *audit.Record) (any, error) {
		var params P
		if err := request.Decode(&params); err != nil {
			return nil, err
		}
		if request.Progress == nil {
			return nil, wire.Refuse(wire.InvalidPayload, "%s answers with progress; use /ws, or accept text/event-stream", request.Method)
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.draining, cancel)()
		return nil, f(ctx, s, params, request.Progress)
	}}
}

func (m method) needs(roles ...string) method {
	m.roles = roles
	return m
}

func (m method) onAuthPath() method {
	m.forAuth = true
	return m
}

// Serve answers a request that is not a call.
func (s *session) Serve(ctx context.Context, request *wire.Request) (any, error) {
	if s.standing.Err() != nil {
		return nil, s.revoked()
	}
	return untilRevoked(ctx, s, s.runMethod, request)
}

func (s *session) runMethod(ctx context.Context, request *wire.Request) (result any, err error) {
	m, known := s.methods[request.Method]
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

func hello(_ context.Context, s *session, _ none) (wire.Hello, error) {
	return wire.Hello{
		Identity: s.name(), Node: s.Node, Region: s.Region, Hubs: s.View().APIAddresses(), Limits: s.Limits, Time: time.Now(), CutOff: s.cutOff(),
		Connections: s.Connections(),
	}, nil
}
