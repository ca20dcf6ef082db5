package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/httptool"
	"github.com/agent-reach/reach/transport/wire"
)

// Register stores a definition, unless the registry already holds it: an agent
// that reconnects needs no quorum. connected says that the caller's own
// connection will serve it, which makes even an admin a mere agent.
func (c *Catalog) Register(ctx context.Context, caller *wire.Caller, definition *wire.Definition, connected bool) (wire.Registration, error) {
	if err := Check(definition); err != nil {
		return wire.Registration{}, err
	}
	command := &registry.Register{Definition: definition}
	if connected || !c.isAdmin(caller) {
		command.Agent = caller.NameIn(c.Region)
		if err := c.checkGrants(caller, definition); err != nil {
			return wire.Registration{}, err
		}
	}
	registration := wire.Registration{Service: definition.Service, Version: definition.Version, Instance: command.EndpointID()}
	if !command.Changes(c.View()) {
		return registration, nil
	}
	return registration, c.Apply(ctx, registry.Command{Register: command})
}

// Check fills in a definition's defaults and refuses one that could not serve calls.
func Check(definition *wire.Definition) error {
	if err := registry.Check(definition); err != nil {
		return err
	}
	for i, capability := range definition.Capabilities {
		if err := httptool.CheckBinding(capability.HTTP); err != nil {
			return registry.Invalid(fmt.Sprintf("/capabilities/%d/http", i), "%v", err)
		}
	}
	if fault := policy.Check(definition.Policy); fault != nil {
		return registry.Invalid("/policy"+fault.Pointer(), "%v", fault.Err)
	}
	return nil
}

func (c *Catalog) checkGrants(caller *wire.Caller, definition *wire.Definition) error {
	name := caller.NameIn(c.Region)
	needed := []string{definition.Service}
	// An operator's definition stands, so an agent's shared ids would claim nothing.
	if stored := c.View().Service(definition.Service).Version(definition.Version); stored == nil || !stored.Operator {
		for _, capability := range definition.Capabilities {
			if capability.SharedID != "" {
				needed = append(needed, capability.SharedID)
			}
		}
	}
	if i := slices.IndexFunc(needed, func(n string) bool { return !c.provides(caller, n) }); i >= 0 {
		return wire.Refuse(wire.PermissionDenied, "%s may not provide %s in region %s; an admin grants it with --provide %[2]s", name, needed[i], c.Region)
	}
	if t := definition.Transport; t != nil {
		host, port := t.HostPort()
		if identity := c.identity(caller); identity == nil || !egress.Granted(identity.Endpoints, host, port) {
			return wire.Refuse(wire.PermissionDenied,
				"hubs may not dial %s for %s; an admin grants it with --endpoint %[1]s, or leave transport out to serve over this connection", host, name)
		}
	}
	return nil
}

// Deregister removes an endpoint, a version or a service.
func (c *Catalog) Deregister(ctx context.Context, caller *wire.Caller, what wire.Deregistration) error {
	if what.Service == "" {
		what.Service = c.View().ServiceOf(what.Instance)
	}
	if what.Service == "" {
		return wire.Refuse(wire.ServiceNotFound, "give a service, or the instance that registering returned")
	}
	command := &registry.Deregister{Deregistration: what}
	if !c.isAdmin(caller) {
		command.Agent = caller.NameIn(c.Region)
		if !c.provides(caller, what.Service) {
			return wire.Refuse(wire.PermissionDenied, "%s does not provide %s; ask an admin", command.Agent, what.Service)
		}
	}
	return c.Apply(ctx, registry.Command{Deregister: command})
}
