package reach

import (
	"context"
	"runtime/debug"
	"slices"

	"github.com/agent-reach/reach/internal/uplink"
	"github.com/agent-reach/reach/transport/wire"
)

// Provision is a service that a client provides.
type Provision struct{ held *uplink.Provision }

// Registration names the instance as the hub knows it.
func (p *Provision) Registration() Registration { return p.held.Registration() }

// Withdraw stops providing the service. Running calls finish.
func (p *Provision) Withdraw(ctx context.Context) error { return withCause(ctx, p.held.Withdraw(ctx)) }

// Provide offers operations as a service, and returns once it can be called.
// It waits for a hub as long as ctx allows; the service then stays registered,
// through any change of hub, until it is withdrawn or the client closes.
//
// The definition need list a capability only to say what no [Option] does.
func (c *Client) Provide(ctx context.Context, definition Definition, operations ...Operation) (*Provision, error) {
	s := &service{client: c, operations: map[string]Operation{}}
	if err := s.bind(&definition, operations); err != nil {
		return nil, err
	}
	held, err := c.link.Provide(ctx, definition, s)
	if err != nil {
		return nil, withCause(ctx, err)
	}
	return &Provision{held}, nil
}

// service runs the calls of one provision.
type service struct {
	client *Client
	// operations are keyed as the definition spells them, which is how hubs send them.
	operations map[string]Operation
}

// bind pairs operations with the definition's capabilities, adding those that it lacks.
func (s *service) bind(definition *Definition, operations []Operation) error {
	refuse := func(format string, args ...any) error {
		return wire.Refuse(InvalidPayload, "service %q "+format, append([]any{definition.Service}, args...)...)
	}
	if definition.Transport != nil {
		return refuse("has a transport, but the hub reaches it through this client; leave Transport out")
	}
	if len(operations) == 0 {
		return refuse("has no operation; pass at least one reach.Func")
	}
	capabilities := slices.Clone(definition.Capabilities)
	for _, operation := range operations {
		if operation.name == "" {
			return refuse("has an operation without a name; make each with reach.Func")
		}
		folded := wire.FoldOperation(operation.name)
		i := slices.IndexFunc(capabilities, func(c Capability) bool { return wire.FoldOperation(c.Name) == folded })
		if i < 0 {
			i, capabilities = len(capabilities), append(capabilities, Capability{Name: operation.name})
		}
		if _, taken := s.operations[capabilities[i].Name]; taken {
			return refuse("has two operations named %q; names must differ by more than case", operation.name)
		}
		if err := operation.describe(definition, &capabilities[i]); err != nil {
			return refuse("cannot describe %q: %v; give it a schema with reach.WithSchema", operation.name, err)
		}
		s.operations[capabilities[i].Name] = operation
	}
	for _, capability := range capabilities {
		if _, ok := s.operations[capability.Name]; !ok {
			return refuse("lists the capability %q without a function; pass a reach.Func of that name", capability.Name)
		}
	}
	definition.Capabilities = capabilities
	return nil
}

// Handle passes on only the text of a handler's error. The refusal of a nested
// call must not read as this call's, which has run.
func (s *service) Handle(ctx context.Context, call *wire.Call) (reply wire.Reply, err error) {
	operation, ok := s.operations[call.Operation]
	if !ok {
		// A replica with a newer definition of this version may have it.
		return reply, wire.Decline("this instance of %s has no operation %q", call.Service, call.Operation)
	}
	defer func() {
		if value := recover(); value != nil {
			s.client.log.Error("a handler panicked", "service", call.Service, "operation", call.Operation,
				"trace_id", call.TraceID, "panic", value, "stack", string(debug.Stack()))
			err = wire.Fail(AgentError, ExecutedYes, "%s panicked; the provider's log has the details", call.Operation)
		}
	}()
	if reply.Response, err = operation.run(newHandlerContext(ctx, call, s.client), call.Payload); err != nil {
		return reply, wire.Fail(AgentError, ExecutedYes, "%.8192s", err.Error())
	}
	return reply, nil
}
