package api

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func addRegisterMethods(t *table) {
	t.clients[wire.MethodRegister] = registering(register)
	t.clients[wire.MethodDefine] = registering(define)
	t.clients[wire.MethodDeregister] = action(deregister, wire.Deregistration.String)
	t.clients[wire.MethodUpload] = answer(upload)
	t.clients[wire.MethodRefresh] = action(refresh, func(r wire.RefreshRequest) string { return strings.TrimSpace(r.Service + " " + r.Version) })
}

// registering makes a method whose params are a definition in either form.
func registering(f func(context.Context, *session, wire.Definition) (wire.Registration, error)) method {
	return method{audited: true, run: func(ctx context.Context, s *session, request *wire.Request, record *audit.Record) (any, error) {
		text, done, err := s.definitionText(request.Params)
		if err != nil {
			return nil, err
		}
		defer done()
		written, err := definition.Parse(text)
		if err != nil {
			return nil, err
		}
		record.Target = strings.TrimSpace(written.Service + " " + written.Version)
		registration, err := f(ctx, s, written.Definition)
		if err == nil && registration.Instance != "" {
			// Registering is a sign of life, though it may change nothing in the registry.
			_, _ = heartbeatHere(ctx, s.Server, s.viewer(), wire.Beat{Instance: registration.Instance})
		}
		return registration, written.Reword(err)
	}}
}

// definitionText returns params, or the upload that they name.
func (s *session) definitionText(params jsontext.Value) (text []byte, done func(), err error) {
	var uploaded wire.Uploaded
	if s.conn == nil || json.Unmarshal(params, &uploaded, json.RejectUnknownMembers(true)) != nil || uploaded.Upload == "" {
		return params, func() {}, nil
	}
	if text, done, err = s.Catalog.TakeUpload(s.conn.Done(), uploaded.Upload); err != nil {
		return nil, nil, err
	}
	if refusal := wire.CheckJSON(text, s.Limits.JSONDepth); refusal != nil {
		done()
		return nil, nil, refusal
	}
	return text, done, nil
}

func upload(_ context.Context, s *session, part wire.UploadPart) (none, error) {
	if s.conn == nil {
		return none{}, wire.Refuse(wire.InvalidPayload, "an upload lives on one connection; use /ws")
	}
	return none{}, s.Catalog.Upload(s.caller.Load(), s.conn.Done(), part)
}

func refresh(ctx context.Context, s *session, request wire.RefreshRequest) (wire.Refreshed, error) {
	return s.Catalog.Refresh(ctx, s.caller.Load(), request)
}

func define(ctx context.Context, s *session, d wire.Definition) (wire.Registration, error) {
	return s.Catalog.Register(ctx, s.caller.Load(), &d, false)
}

func register(ctx context.Context, s *session, d wire.Definition) (wire.Registration, error) {
	if d.Transport != nil || s.conn == nil && s.hasRole(registry.RoleAdmin) {
		return define(ctx, s, d)
	}
	if s.conn == nil {
		return wire.Registration{}, wire.Refuse(wire.InvalidPayload,
			"a definition with no transport is served over the connection that registers it; register on /ws, or give a transport")
	}
	registration, err := s.Catalog.Register(ctx, s.caller.Load(), &d, true)
	// Another replica may have replaced the definition. Without quorum, an agent that comes back serves that one.
	if errors.Is(err, wire.NoQuorum) && s.client.hasReturned() && s.View().Service(d.Service).Version(d.Version) != nil {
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

// hasReturned reports whether this is not the client's first connection with its present
// configuration. A reachlet counts its configurations in the upper half of the fence.
func (c client) hasReturned() bool { return c.fence&math.MaxUint32 > 1 }
