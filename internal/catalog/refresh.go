package catalog

import (
	"context"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// Refresh fetches again what a service's definitions took from elsewhere. A
// version for which that fails stays as it is, and ends the refresh.
func (c *Catalog) Refresh(ctx context.Context, caller *wire.Caller, request wire.RefreshRequest) (wire.Refreshed, error) {
	refreshed := wire.Refreshed{Service: request.Service}
	if !c.isAdmin(caller) && !c.provides(caller, request.Service) {
		return refreshed, wire.Refuse(wire.PermissionDenied, "%s does not provide %.200q; ask an admin", caller.NameIn(c.Region), request.Service)
	}
	service := c.View().Service(request.Service)
	if service == nil || request.Version != "" && service.Version(request.Version) == nil {
		return refreshed, wire.Refuse(wire.ServiceNotFound, "this region has no such service or version; `reach registry list` shows what there is")
	}
	for _, stored := range service.Versions {
		version := stored.Definition.Version
		if request.Version != "" && request.Version != version || stored.Definition.SchemaURL == "" && len(describers(stored)) == 0 {
			continue
		}
		outcome, err := c.refreshVersion(ctx, caller, stored)
		if err != nil {
			refusal := wire.Classify(err)
			refusal.Message = "version " + version + ": " + refusal.Message
			return refreshed, refusal
		}
		refreshed.Versions = append(refreshed.Versions, outcome)
	}
	return refreshed, nil
}

func (c *Catalog) refreshVersion(ctx context.Context, caller *wire.Caller, stored *registry.Version) (outcome wire.RefreshedVersion, err error) {
	outcome.Version = stored.Definition.Version
	switch {
	case stored.Operator && !c.isAdmin(caller):
		err = wire.Refuse(wire.PermissionDenied, "an operator wrote this definition; ask an admin to refresh it")
	case stored.Definition.SchemaURL != "":
		outcome.Changed, err = c.refetchSchemas(ctx, caller, stored)
	default:
		outcome.Changed, outcome.Notes, err = c.rediscover(ctx, stored)
	}
	return outcome, err
}

func (c *Catalog) refetchSchemas(ctx context.Context, caller *wire.Caller, stored *registry.Version) (changed bool, err error) {
	command := &registry.Register{Definition: new(*stored.Definition), Replaces: stored.Digest}
	if !stored.Operator {
		command.Agent = caller.NameIn(c.Region)
	}
	dialer := c.dialer(command.Agent)
	if !stored.Operator && c.isAdmin(caller) {
		// An agent chose the URL, so the admin's asking must not let it lead further.
		dialer.Allow = func(host string, port int) bool { return c.grantedToProvider(stored.Definition.Service, host, port) }
	}
	if err := c.fetchSchemas(ctx, caller, command.Definition, stored, dialer); err != nil {
		return false, err
	}
	return c.store(ctx, command)
}

func (c *Catalog) grantedToProvider(service, host string, port int) bool {
	for identity := range c.View().Identities("") {
		if identity.MayProvide(service) && egress.Granted(identity.Endpoints, host, port) {
			return true
		}
	}
	return false
}
