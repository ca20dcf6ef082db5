package api

import (
	"context"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

// table holds all that clients and other hubs may ask besides calls.
type table struct {
	clients map[string]method
	hubs    map[string]peerMethod
}

func newTable(region string) *table {
	t := &table{clients: map[string]method{}, hubs: map[string]peerMethod{}}
	t.clients[wire.MethodHello] = answer(hello)
	addRegisterMethods(t)
	addBrowseMethods(t)
	addAuthMethods(t)
	addRenewMethods(t)
	addRulesMethods(t)
	addCheckMethods(t)
	addQuotaMethods(t)
	addStepUpMethods(t)
	addTrustMethods(t)
	addSecretsMethods(t)
	addAuditMethods(t)
	addOnceMethods(t)
	addHealthMethods(t)
	addSearchMethods(t)
	addOperatorMethods(t)
	addMembershipMethods(t)
	addRegionMethods(t)
	addBackupMethods(t, region)
	addApplyMethods(t)
	addWatchMethods(t)
	addToolMethods(t)
	addStatusMethods(t)
	addDoctorMethods(t)
	addRoutingMethods(t)
	return t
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

func hello(_ context.Context, s *session, _ none) (wire.Hello, error) {
	return wire.Hello{
		Identity: s.name(), Node: s.Node, Region: s.Region, Hubs: s.View().APIAddresses(), Limits: s.Limits, Time: time.Now(), CutOff: s.cutOff(),
		Connections: s.Connections(), Roots: s.rootFingerprints(), Retiring: s.Keys.Retiring(s.proof),
	}, nil
}
