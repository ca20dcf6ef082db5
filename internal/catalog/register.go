package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// Register stores a definition, unless the registry already holds it: an agent
// that reconnects needs no quorum. connected says that the caller's own
// connection will serve it, which makes even an admin a mere agent.
func (c *Catalog) Register(ctx context.Context, caller *wire.Caller, d *wire.Definition, connected bool) (wire.Registration, error) {
	command := &registry.Register{Definition: d}
	if connected || !c.isAdmin(caller) {
		command.Agent = caller.NameIn(c.Region)
	}
	if err := c.admit(ctx, caller, command); err != nil {
		return wire.Registration{}, err
	}
	registration := wire.Registration{Service: d.Service, Version: d.Version, Instance: command.EndpointID(), Notes: d.Notes()}
	_, err := c.store(ctx, command)
	return registration, err
}

// admit completes the command's definition, and refuses one that is bad or that caller may not register.
func (c *Catalog) admit(ctx context.Context, caller *wire.Caller, command *registry.Register) error {
	d := command.Definition
	if err := CheckSize(d, c.Limits.DefinitionBytes); err != nil {
		return err
	}
	if command.Agent != "" && !d.Transport.DescribesItself() {
		d.Discovery = nil // Its settings would take effect at a refresh, beyond the check of grants.
	}
	if err := complete(d); err != nil {
		return err
	}
	stored := c.View().Service(d.Service).Version(d.Version)
	// An operator's definition stands: the agent only adds itself as an instance.
	stands := command.Agent != "" && stored != nil && stored.Operator
	if command.Agent != "" {
		if err := c.checkGrants(caller, d, stands); err != nil {
			return err
		}
	}
	if stands {
		command.Replaces = stored.Digest // Should it go meanwhile, this one must not take its place on lesser grants.
	}
	if !stands && d.Transport.DescribesItself() {
		if err := compile(d); err != nil { // A fault in the settings is pointed at where it was written.
			return err
		}
		return c.discover(ctx, command, stored)
	}
	if stands || d.SchemaURL == "" {
		return compileUnlessStored(d, stored)
	}
	err := c.fetchSchemas(ctx, caller, d, stored, c.dialer(command.Agent))
	if errors.Is(err, unavailable) && command.Agent != "" && keepSchemas(d, stored) {
		return c.checkGrown(d, stored)
	}
	return err
}

// compileUnlessStored spares a definition that passed before.
func compileUnlessStored(d *wire.Definition, stored *registry.Version) error {
	if stored.Holds(d) {
		return nil
	}
	return compile(d)
}

// checkGrown checks a definition that was given schemas from elsewhere.
func (c *Catalog) checkGrown(d *wire.Definition, stored *registry.Version) error {
	if err := CheckSize(d, c.Limits.DefinitionBytes); err != nil {
		return err
	}
	return compileUnlessStored(d, stored)
}

// store writes only if that changes something.
func (c *Catalog) store(ctx context.Context, command *registry.Register) (changed bool, err error) {
	if !command.Changes(c.View()) {
		return false, nil
	}
	return true, c.Apply(ctx, registry.Command{Register: command})
}

// checkGrants asks less of a definition that will not be stored, since the operator's stands.
func (c *Catalog) checkGrants(caller *wire.Caller, d *wire.Definition, stands bool) error {
	name := caller.NameIn(c.Region)
	needed := (&registry.Version{Definition: d, Operator: stands}).Claims()
	if i := slices.IndexFunc(needed, func(n string) bool { return !c.provides(caller, n) }); i >= 0 {
		return wire.Refuse(wire.PermissionDenied, "%s may not provide %s in region %s; an admin grants it with --provide %[2]s", name, needed[i], c.Region)
	}
	if t := d.Transport; t != nil {
		if host, port := t.HostPort(); !c.dialer(name).Allow(host, port) {
			return denied("/transport/base_url",
				"hubs may not dial %s for %s; an admin grants it with --endpoint %[1]s, or leave the address out to serve over this connection", host, name)
		}
	}
	for at, transform := range definition.Transforms(d) {
		if transform.JQ != "" && !stands && !c.identity(caller).MayUseJQ() {
			return denied(at+"/jq", "%s may not register jq, whose memory cannot be capped; use fields, or ask an admin for `reach auth grant %[1]s --jq`", name)
		}
	}
	return nil
}

func denied(pointer, format string, args ...any) error {
	refusal := wire.Refuse(wire.PermissionDenied, format, args...)
	refusal.Pointer = pointer
	return refusal
}

func (c *Catalog) dialer(agent string) egress.Dialer { return Dialer(c.Guard, c.View, agent) }

// Dialer reaches the hosts that an agent is granted at the time of each dial.
// With no agent it is an operator's, and reaches all that the guard admits.
func Dialer(guard egress.Guard, view func() *registry.View, agent string) egress.Dialer {
	dialer := egress.Dialer{Guard: guard}
	if agent != "" {
		dialer.Allow = func(host string, port int) bool {
			identity := view().Identity(agent)
			return identity != nil && egress.Granted(identity.Endpoints, host, port)
		}
	}
	return dialer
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
