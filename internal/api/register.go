package api

import (
	"context"
	"errors"
	"strings"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func (s *Server) addRegisterMethods() {
	s.methods[wire.MethodRegister] = registering(register)
	s.methods[wire.MethodDefine] = registering(define)
	s.methods[wire.MethodDeregister] = action(deregister, deregistrationName)
}

// registering makes a method whose params are a definition in either form.
func registering(f func(context.Context, *session, wire.Definition) (wire.Registration, error)) method {
	return method{audited: true, run: func(ctx context.Context, s *session, request *wire.Request, record *audit.Record) (any, error) {
		written, err := definition.Parse(request.Params)
		if err != nil {
			return nil, err
		}
		record.Target = strings.TrimSpace(written.Service + " " + written.Version)
		registration, err := f(ctx, s, written.Definition)
		return registration, written.Reword(err)
	}}
}

func deregistrationName(d wire.Deregistration) string {
	return strings.Join(strings.Fields(d.Service+" "+d.Version+" "+d.Instance), " ")
}

func define(ctx context.Context, s *session, definition wire.Definition) (wire.Registration, error) {
	return s.Catalog.Register(ctx, s.caller.Load(), &definition, false)
}

func register(ctx context.Context, s *session, definition wire.Definition) (wire.Registration, error) {
	if definition.Transport != nil || s.conn == nil && s.hasRole(registry.RoleAdmin) {
		return define(ctx, s, definition)
	}
	if s.conn == nil {
		return wire.Registration{}, wire.Refuse(wire.InvalidPayload,
			"a definition with no transport is served over the connection that registers it; register on /ws, or give a transport")
	}
	registration, err := s.Catalog.Register(ctx, s.caller.Load(), &definition, true)
	// Another replica may have replaced the definition. Without quorum, an agent that comes back serves that one.
	if errors.Is(err, wire.NoQuorum) && s.client.fence > 1 && s.View().Service(definition.Service).Version(definition.Version) != nil {
		err = nil
	}
	if err == nil {
		registration.Instance, err = s.provide(ctx, registration.Service, registration.Version)
	}
	return registration, err
}

func deregister(ctx context.Context, s *session, what wire.Deregistration) (none, error) {
	if what.Service == "" && what.Instance == "" {
		return none{}, wire.Refuse(wire.InvalidPayload, "give the instance that registering returned, or a service")
	}
	// An agent that leaves takes only itself out: its replicas go on serving the definition.
	if s.withdraw(ctx, what) {
		return none{}, nil
	}
	return none{}, s.Catalog.Deregister(ctx, s.caller.Load(), what)
}
