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
		version, refetch := stored.Definition.Version, c.sourceOf(stored)
		if refetch == nil || request.Version != "" && request.Version != version {
			continue
		}
		changed, err := c.refreshVersion(ctx, caller, stored, refetch)
		if err != nil {
			refusal := wire.Classify(err)
			refusal.Message = "version " + version + ": " + refusal.Message
			return refreshed, refusal
		}
		refreshed.Versions = append(refreshed.Versions, wire.RefreshedVersion{Version: version, Changed: changed})
	}
	if len(refreshed.Versions) == 0 {
		return refreshed, wire.Refuse(wire.InvalidPayload, "%s has no schema_url to fetch; register its new definition instead", request.Service)
	}
	return refreshed, nil
}

// source brings d, a copy of the stored definition, up to date and checks it.
type source func(ctx context.Context, caller *wire.Caller, d *wire.Definition, stored *registry.Version, dialer egress.Dialer) error

// sourceOf is the one place that knows where definitions come from. It returns nil for one that was written whole.
func (c *Catalog) sourceOf(stored *registry.Version) source {
	if stored.Definition.SchemaURL != "" {
		return c.fetchSchemas
	}
	return nil
}

func (c *Catalog) refreshVersion(ctx context.Context, caller *wire.Caller, stored *registry.Version, refetch source) (changed bool, err error) {
	command := &registry.Register{Definition: new(*stored.Definition), Replaces: stored.Digest}
	if !stored.Operator {
		command.Agent = caller.NameIn(c.Region)
	}
	dialer := c.dialer(command.Agent)
	switch admin := c.isAdmin(caller); {
	case stored.Operator && !admin:
		return false, wire.Refuse(wire.PermissionDenied, "an operator wrote this definition; ask an admin to refresh it")
	case !stored.Operator && admin:
		// An agent chose the URL, so the admin's asking must not let it lead further.
		dialer.Allow = func(host string, port int) bool { return c.grantedToProvider(stored.Definition.Service, host, port) }
	}
	if err := refetch(ctx, caller, command.Definition, stored, dialer); err != nil {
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
