package catalog

import (
	"slices"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// pageOperations ends a page early, so that huge services do not make a huge message.
const pageOperations = 20_000

// Viewer is someone who browses the catalog.
type Viewer struct {
	Caller *wire.Caller `json:"caller"`
	// Abroad is set when the question comes from a hub of another region.
	Abroad bool `json:"-"`
	// Admin is set for an admin of the region that asks. It is shown all that
	// is exported, as that region's hubs have been told of it anyway.
	Admin bool `json:"admin,omitzero"`
}

// insider reports whether v may see everything about a service, its acl and endpoints too.
func (c *Catalog) insider(v Viewer, service string) bool {
	return !v.Abroad && (c.isAdmin(v.Caller) || c.provides(v.Caller, service))
}

// sight reports whether some viewer may see an operation.
type sight = func(*registry.Service, *wire.Definition, *wire.Capability) bool

// sight shows v what it may call or provides, and an admin all. No rule lets in a caller
// whom an acl leaves out, so that answer serves for all operations of the version.
func (c *Catalog) sight(v Viewer) sight {
	var latest *wire.Definition
	var seesAll, unlisted bool
	return func(service *registry.Service, definition *wire.Definition, operation *wire.Capability) bool {
		if v.Abroad && !definition.Exported() {
			return false
		}
		if definition != latest {
			latest, seesAll = definition, v.Admin || c.insider(v, service.Name)
			unlisted = !seesAll && definition.ACL != nil && !policy.NewACL(definition.ACL, c.Region).Lists(v.Caller)
		}
		return seesAll || !unlisted && c.Router.MayCall(v.Caller, service, definition.Version, operation.Name)
	}
}

// visible returns the operations of one version that v may see.
func (c *Catalog) visible(v Viewer, service *registry.Service, definition *wire.Definition) (capabilities []wire.Capability) {
	sees := c.sight(v)
	for i := range definition.Capabilities {
		if sees(service, definition, &definition.Capabilities[i]) {
			capabilities = append(capabilities, definition.Capabilities[i])
		}
	}
	return capabilities
}

// List returns one page of this region's services. Its cursor is a service name.
func (c *Catalog) List(v Viewer, query wire.ListQuery) (page wire.ServicePage) {
	operations := 0
	for service := range c.View().Services(query.Cursor) {
		if len(page.Services) >= query.PageSize() || operations >= pageOperations {
			page.NextCursor = service.Name
			break
		}
		for _, version := range service.Versions {
			capabilities := c.visible(v, service, version.Definition)
			if slices.ContainsFunc(capabilities, func(op wire.Capability) bool { return answersTo(service.Name, op, query.Capability) }) {
				page.Services = append(page.Services, c.entry(version.Definition, capabilities))
				operations += len(capabilities)
			}
		}
	}
	return page
}

func answersTo(service string, operation wire.Capability, name string) bool {
	if name == "" || name == operation.SharedID {
		return true
	}
	folded := wire.FoldOperation(name)
	return folded == wire.FoldOperation(operation.Name) || folded == wire.FoldOperation(service+"."+operation.Name)
}

func (c *Catalog) entry(d *wire.Definition, capabilities []wire.Capability) wire.ServiceEntry {
	entry := d.Entry(c.Region, capabilities)
	entry.Instances, entry.Online = balance.Count(c.Instances.Of(d.Service), d.Version)
	return entry
}

// Get returns a definition of this region with the service's instances.
func (c *Catalog) Get(v Viewer, query wire.ServiceQuery) (wire.ServiceDetail, error) {
	detail := wire.ServiceDetail{Region: c.Region}
	if service := c.View().Service(query.Service); service != nil {
		detail.Shift = service.Shift
		for _, version := range service.Versions {
			capabilities := c.visible(v, service, version.Definition)
			if len(capabilities) == 0 {
				continue
			}
			detail.Versions = append(detail.Versions, version.Definition.Version)
			if query.Version == "" || query.Version == version.Definition.Version {
				detail.Definition = *version.Definition
				detail.Capabilities = capabilities
			}
		}
	}
	if detail.Service == "" {
		return detail, wire.Refuse(wire.ServiceNotFound, "there is no service %q that you may see; `reach registry list` shows those you may", query.Service)
	}
	insider := c.insider(v, query.Service)
	if !insider {
		detail.Definition, detail.Shift = detail.Public(), nil
	}
	for _, instance := range c.Instances.Of(query.Service) {
		if slices.Contains(detail.Versions, instance.Version) {
			status := wire.InstanceStatus{ID: instance.ID, Version: instance.Version, State: instance.State(), Hub: instance.Hub}
			if insider {
				status.Endpoint = instance.Address
			}
			detail.Instances = append(detail.Instances, status)
		}
	}
	return detail, nil
}
