package registry

import (
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// Bounds on what one service can pile up.
const (
	maxVersions  = 256
	maxEndpoints = 4096
)

// Register stores a definition, and its endpoint if it has one.
type Register struct {
	Definition *wire.Definition `json:"definition"`
	// Agent is the identity that registers itself, and empty for an operator.
	Agent string `json:"agent,omitempty"`
	// Replaces, if set, is the digest of the stored definition on which the proposer relied.
	Replaces string `json:"replaces,omitempty"`
}

// EndpointID is the instance id of the definition's endpoint, or empty if it has none.
func (r *Register) EndpointID() string {
	d := r.Definition
	if d.Transport == nil {
		return ""
	}
	return digest([]string{d.Service, d.Version, d.Transport.BaseURL})[:16]
}

// Changes reports whether applying r to view would do anything.
func (r *Register) Changes(view *View) bool {
	old := view.Service(r.Definition.Service).Version(r.Definition.Version)
	return r.merge(old) != old
}

// Holds reports whether the version, which may be nil, stores just this definition.
func (v *Version) Holds(d *wire.Definition) bool {
	return v != nil && v.Digest == digest(withoutEndpoint(d))
}

func withoutEndpoint(d *wire.Definition) *wire.Definition {
	stored := *d
	stored.Endpoint = wire.Endpoint{}
	return &stored
}

// merge returns old as r leaves it, and old itself if nothing changes.
func (r *Register) merge(old *Version) *Version {
	var version Version
	if old != nil {
		version = *old
	}
	changed := false
	byOperator := r.Agent == ""
	if byOperator || !version.Operator {
		definition := withoutEndpoint(r.Definition)
		if sum := digest(definition); sum != version.Digest || byOperator != version.Operator {
			version.Definition, version.Digest, version.Operator, changed = definition, sum, byOperator, true
		}
	}
	if id := r.EndpointID(); id != "" {
		endpoint := &Endpoint{ID: id, Endpoint: r.Definition.Endpoint, Owner: r.Agent}
		switch i := slices.IndexFunc(version.Endpoints, func(e *Endpoint) bool { return e.ID == id }); {
		case i < 0:
			version.Endpoints, changed = append(slices.Clip(version.Endpoints), endpoint), true
		case (byOperator || version.Endpoints[i].Owner != "") && digest(endpoint) != digest(version.Endpoints[i]):
			version.Endpoints, changed = slices.Clone(version.Endpoints), true
			version.Endpoints[i] = endpoint
		}
	}
	if !changed {
		return old
	}
	return &version
}

func (r *Register) apply(d *draft) *wire.Error {
	if refusal := d.refuseRevoked(r.Agent); refusal != nil {
		return refusal
	}
	service := Service{Name: r.Definition.Service}
	if old := d.Service(service.Name); old != nil {
		service = *old
	} else if other := d.lookalike("", []rune(service.Name)); other != "" {
		return CaseClash(service.Name, other)
	}
	old := service.Version(r.Definition.Version)
	if r.Replaces != "" && (old == nil || old.Digest != r.Replaces) {
		return wire.Refuse(wire.Conflict, "%s was changed a moment ago; repeat this", service.Name)
	}
	version := r.merge(old)
	switch {
	case version == old:
		return nil
	case len(version.Endpoints) > maxEndpoints:
		return wire.Refuse(wire.TooLarge, "%s already has %d endpoints; deregister those that are gone", service.Name, maxEndpoints)
	case old != nil:
		service.Versions = slices.Clone(service.Versions)
		service.Versions[service.versionIndex(r.Definition.Version)] = version
	case len(service.Versions) == maxVersions:
		return wire.Refuse(wire.TooLarge, "%s already has %d versions; deregister old ones", service.Name, maxVersions)
	default:
		service.Versions = append(slices.Clip(service.Versions), version)
	}
	d.putService(&service)
	return nil
}

// Deregister removes an endpoint, a version or a whole service.
type Deregister struct {
	wire.Deregistration
	// Agent is the identity that asks, and empty for an operator.
	Agent string `json:"agent,omitempty"`
}

func (r *Deregister) apply(d *draft) *wire.Error {
	old := d.Service(r.Service)
	if old == nil {
		return wire.Refuse(wire.ServiceNotFound, "there is no service %q in this region; `reach registry list` shows what there is", r.Service)
	}
	service, found := *old, false
	service.Versions = nil
	for _, version := range old.Versions {
		i := slices.IndexFunc(version.Endpoints, func(e *Endpoint) bool { return e.ID == r.Instance })
		if r.Version != "" && r.Version != version.Definition.Version || r.Instance != "" && i < 0 {
			service.Versions = append(service.Versions, version)
			continue
		}
		found = true
		if r.Agent != "" && !version.removableBy(r.Agent, i) {
			return wire.Refuse(wire.PermissionDenied, "%s may remove only what it registered itself; ask an admin", r.Agent)
		}
		if i >= 0 {
			rest := *version
			rest.Endpoints = slices.Delete(slices.Clone(version.Endpoints), i, i+1)
			service.Versions = append(service.Versions, &rest)
		}
	}
	if !found {
		return wire.Refuse(wire.ServiceNotFound, "%s has no such version or instance; `reach registry show %[1]s` lists them", r.Service)
	}
	d.putService(&service)
	return nil
}

// removableBy reports whether agent may remove the endpoint at index, or with -1 the whole version.
func (v *Version) removableBy(agent string, index int) bool {
	if index >= 0 {
		return v.Endpoints[index].Owner == agent
	}
	return !v.Operator && !slices.ContainsFunc(v.Endpoints, func(e *Endpoint) bool { return e.Owner != agent })
}
