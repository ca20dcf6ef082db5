package apply

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/wire"
)

// pageItems is the number of versions and instances past which a page ends.
const pageItems = 1000

// State is a hub's answer to [wire.MethodApplyState].
func State(view *registry.View, instances *balance.Directory, rules []*wire.RuleSet, query wire.StateQuery) (page wire.StatePage) {
	if query.Cursor == "" {
		page.RuleSets = map[string]string{}
		for _, set := range rules {
			page.RuleSets[set.Name] = digest(set)
		}
	}
	items := 0
	for service := range view.Services(query.Cursor) {
		if items >= pageItems {
			page.NextCursor = service.Name
			break
		}
		state := wire.ServiceState{Service: service.Name, Shift: service.Shift}
		for _, version := range service.Versions {
			described := describeVersion(version, instances.Of(service.Name))
			state.Versions, items = append(state.Versions, described), items+1+len(described.Instances)+len(described.Schemas)
		}
		page.Services = append(page.Services, state)
	}
	return page
}

func describeVersion(version *registry.Version, instances []*balance.Instance) wire.VersionState {
	state := describeDefinition(*version.Definition)
	state.Operator = version.Operator
	for _, endpoint := range version.Endpoints {
		entry := describeEndpoint(endpoint.ID, endpoint.Endpoint)
		entry.Operator = endpoint.Owner == ""
		state.Instances = append(state.Instances, entry)
	}
	for _, instance := range instances {
		if instance.Hub != "" && instance.Version == state.Version {
			state.Instances = append(state.Instances, wire.InstanceEntry{ID: instance.ID})
		}
	}
	return state
}

// describeDefinition gives a file's definition the same digest as its stored form.
func describeDefinition(d wire.Definition) wire.VersionState {
	state := wire.VersionState{Version: d.Version, Operator: true}
	d = d.AsWritten()
	d.Endpoint, d.Capabilities = wire.Endpoint{}, slices.Clone(d.Capabilities)
	for i := 0; d.SchemaURL != "" && i < len(d.Capabilities); i++ {
		// The hub fills in the schemas that a file leaves out.
		for side, schema := range []*jsontext.Value{&d.Capabilities[i].Schema, &d.Capabilities[i].OutputSchema} {
			if *schema != nil {
				state.Schemas, *schema = append(state.Schemas, digest([]any{i, side, *schema})), nil
			}
		}
	}
	state.Digest = digest(&d)
	return state
}

func describeEndpoint(id string, endpoint wire.Endpoint) wire.InstanceEntry {
	return wire.InstanceEntry{ID: id, Address: endpoint.Transport.BaseURL, Operator: true, Digest: digest(&endpoint)}
}

func digest(value any) string {
	hash := sha256.New()
	_ = json.MarshalWrite(hash, value, json.Deterministic(true)) // It was decoded from JSON.
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// region is what a region holds now.
type region struct {
	wire.Hello
	services   map[string]wire.ServiceState
	ruleSets   map[string]string
	identities map[string]wire.IdentityStatus
}

func fetch(ctx context.Context, hub wire.Requester) (*region, error) {
	r := &region{services: map[string]wire.ServiceState{}, ruleSets: map[string]string{}, identities: map[string]wire.IdentityStatus{}}
	for cursor, more := "", true; more; more = cursor != "" {
		var page wire.StatePage
		if err := hub.Request(ctx, wire.MethodApplyState, wire.StateQuery{Cursor: cursor}, &page); err != nil {
			return nil, err
		}
		for _, service := range page.Services {
			r.services[service.Service] = service
		}
		maps.Copy(r.ruleSets, page.RuleSets)
		cursor = page.NextCursor
	}
	for cursor, more := "", true; more; more = cursor != "" {
		var page wire.IdentityPage
		if err := hub.Request(ctx, wire.MethodIdentities, wire.IdentityQuery{Cursor: cursor}, &page); err != nil {
			return nil, err
		}
		for _, identity := range page.Identities {
			r.identities[identity.Name] = identity
		}
		cursor = page.NextCursor
	}
	return r, hub.Request(ctx, wire.MethodHello, nil, &r.Hello)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func findVersion(versions []wire.VersionState, name string) *wire.VersionState {
	if i := slices.IndexFunc(versions, func(v wire.VersionState) bool { return v.Version == name }); i >= 0 {
		return &versions[i]
	}
	return nil
}
