package apply

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// version is one definition with the endpoints that the files give it.
type version struct {
	place
	wire.VersionState
	// first is the document that it was first met in, and endpoints are those of its Instances.
	first     *definition.Entry
	endpoints []*definition.Entry
}

func (f *Files) addDefinition(path string, document *strictfile.Document) error {
	entry, err := definition.FromDocument(document, filepath.Dir(path))
	if err != nil {
		return err
	}
	d, here := &entry.Definition, place{path, document.Line("")}
	if err := catalog.Check(d); err != nil {
		return entry.Locate(err)
	}
	state, versions := describeDefinition(*d), f.services[d.Service]
	i := slices.IndexFunc(versions, func(v *version) bool { return v.Version == d.Version })
	if i < 0 {
		i, versions = len(versions), append(versions, &version{place: here, VersionState: state, first: entry})
		f.services[d.Service] = versions
	}
	v := versions[i]
	if v.Digest != state.Digest || !slices.Equal(v.Schemas, state.Schemas) {
		return here.errorf("%s %s is defined differently at %s; make them differ only in their endpoint, or give one another version", d.Service, d.Version, v.place)
	}
	if d.Transport == nil {
		return nil
	}
	endpoint := describeEndpoint((&registry.Register{Definition: d}).EndpointID(), d.Endpoint)
	if same := findInstance(v.Instances, endpoint.ID); same == nil {
		v.Instances, v.endpoints = append(v.Instances, endpoint), append(v.endpoints, entry)
	} else if *same != endpoint {
		return here.errorf("%s %s has the endpoint %s twice, with different settings; keep one (the version starts at %s)", d.Service, d.Version, endpoint.Address, v.place)
	}
	return nil
}

func findInstance(instances []wire.InstanceEntry, id string) *wire.InstanceEntry {
	if i := slices.IndexFunc(instances, func(e wire.InstanceEntry) bool { return e.ID == id }); i >= 0 {
		return &instances[i]
	}
	return nil
}

func ofOperator(e wire.InstanceEntry) bool { return e.Operator }

func (p *planner) planServices() {
	for _, name := range sortedKeys(p.files.services) {
		for _, v := range p.files.services[name] {
			p.planVersion(name, v)
		}
	}
	for _, name := range sortedKeys(p.live.services) {
		for _, live := range p.live.services[name].Versions {
			if findVersion(p.outcome[name], live.Version) == nil {
				p.planAbsentVersion(name, live)
			}
		}
	}
}

func (p *planner) planVersion(service string, v *version) {
	if err := catalog.CheckSize(&v.first.Definition, p.live.Limits.DefinitionBytes); err != nil {
		p.faults = append(p.faults, v.first.Locate(err))
	}
	name, when, action, detail := service+" "+v.Version, putServices, Unchanged, ""
	live := findVersion(p.live.services[service].Versions, v.Version)
	switch {
	case live == nil:
		action, live = Create, &wire.VersionState{}
	case !live.Operator:
		action, detail = Change, "replaces the definition that an agent registered"
	case live.Digest != v.Digest || len(difference(v.Schemas, live.Schemas)) > 0:
		action = Change
	}
	if action == Change && v.first.ACL != nil {
		when = changeGated
	}
	what, stored := p.list(action, kindService, name, detail), action == Unchanged
	for i, endpoint := range v.Instances {
		action := Change
		if old := findInstance(live.Instances, endpoint.ID); old == nil {
			action = Create
		} else if *old == endpoint {
			action = Unchanged
		}
		if what := p.list(action, kindEndpoint, name+" "+endpoint.Address, ""); action != Unchanged {
			p.do(when, what, define(v.endpoints[i]))
			stored = true
		}
	}
	if !stored {
		p.do(when, what, define(v.first))
	}
	p.removeEndpoints(service, *live, v.Instances)
	outcome := v.VersionState
	outcome.Instances = slices.Concat(v.Instances, slices.DeleteFunc(slices.Clone(live.Instances), func(e wire.InstanceEntry) bool {
		return e.Operator || findInstance(v.Instances, e.ID) != nil
	}))
	p.outcome[service] = append(p.outcome[service], outcome)
}

func define(entry *definition.Entry) write {
	return func(ctx context.Context, hub wire.Requester) error {
		_, err := entry.Define(ctx, hub)
		return err
	}
}

func (p *planner) planAbsentVersion(service string, live wire.VersionState) {
	name, agents := service+" "+live.Version, slices.DeleteFunc(slices.Clone(live.Instances), ofOperator)
	switch {
	case p.prune && (!live.Operator || len(agents) > 0):
		if live.Operator {
			p.list(Leave, kindService, name, "not in the files, but agents serve it")
		}
		p.removeEndpoints(service, live, nil)
		live.Instances = agents
	case live.Operator:
		when := removeInstances
		if p.files.services[service] == nil {
			when = removeServices
		}
		p.absent(kindService, name, "", when, removal(wire.MethodDeregister, wire.Deregistration{Service: service, Version: live.Version}))
		if p.prune {
			return
		}
	}
	p.outcome[service] = append(p.outcome[service], live)
}

// removeEndpoints removes the operator's endpoints of a version, except those to keep.
func (p *planner) removeEndpoints(service string, live wire.VersionState, keep []wire.InstanceEntry) {
	for _, endpoint := range live.Instances {
		if endpoint.Operator && findInstance(keep, endpoint.ID) == nil {
			what := p.list(Remove, kindEndpoint, service+" "+live.Version+" "+endpoint.Address, "")
			p.do(removeInstances, what, removal(wire.MethodDeregister, wire.Deregistration{Service: service, Version: live.Version, Instance: endpoint.ID}))
		}
	}
}
