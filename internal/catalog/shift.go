package catalog

import (
	"cmp"
	"context"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// Shift divides a service's calls, and returns the shift with its targets resolved.
func (c *Catalog) Shift(ctx context.Context, request wire.Shift) (wire.Shift, error) {
	resolved := wire.Shift{Service: request.Service}
	for _, share := range request.Shares {
		share, err := c.resolveShare(request.Service, share)
		if err != nil {
			return resolved, err
		}
		resolved.Shares = append(resolved.Shares, share)
	}
	return resolved, c.Apply(ctx, registry.Command{SetShift: &registry.SetShift{Service: resolved.Service, Shares: resolved.Shares}})
}

func (c *Catalog) resolveShare(service string, share wire.Share) (wire.Share, error) {
	target := cmp.Or(share.Target, share.Instance, share.Version)
	if c.View().Service(service).Version(target) != nil {
		return wire.Share{Version: target, Percent: share.Percent}, nil
	}
	var found []wire.Share
	for _, instance := range c.Instances.Of(service) {
		if wire.TargetsInstance(target, instance.ID, instance.Address) && cmp.Or(share.Version, instance.Version) == instance.Version {
			found = append(found, wire.Share{Version: instance.Version, Instance: instance.ID, Percent: share.Percent})
		}
	}
	switch len(found) {
	case 0:
		return share, wire.Refuse(wire.ServiceNotFound, "%s has no version, instance or endpoint %q; `reach registry show %[1]s` lists them", service, target)
	case 1:
		return found[0], nil
	default:
		return share, wire.Refuse(wire.InvalidPayload, "%s serves several versions of %s; name one instance by its id", target, service)
	}
}
