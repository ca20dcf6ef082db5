package rulebook

import (
	"slices"
	"strings"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// Lint examines files as if they were applied, or without any the rules in
// force. elsewhere names the services of other regions.
func (b *Book) Lint(files []wire.RuleFile, view *registry.View, elsewhere []string) (wire.LintResult, error) {
	sets, asked := b.InForce(), map[string]bool{}
	for _, file := range files {
		set, err := parse(file)
		if err != nil {
			return wire.LintResult{}, wire.Refuse(wire.InvalidPayload, "%v", err)
		}
		if asked[set.Name] {
			return wire.LintResult{}, wire.Refuse(wire.InvalidPayload, "two files would both be the rule set %s; rename one", set.Name)
		}
		asked[set.Name] = true
		sets = append(slices.DeleteFunc(sets, func(s *wire.RuleSet) bool { return s.Name == set.Name }), set)
	}
	findings, err := policy.Lint(b.world(view, elsewhere), sets)
	findings = slices.DeleteFunc(findings, func(f wire.Finding) bool { return len(files) > 0 && !asked[f.Set] })
	return wire.LintResult{Findings: findings}, err
}

func (b *Book) world(view *registry.View, elsewhere []string) *policy.World {
	world := &policy.World{Region: b.region, Elsewhere: elsewhere}
	for identity := range view.Identities("") {
		name, home, visitor := strings.Cut(identity.Name, "@")
		if !visitor {
			home = b.region
		}
		world.Identities = append(world.Identities, &wire.Caller{Name: name, Region: home})
	}
	for service := range view.Services("") {
		for _, version := range service.Versions {
			d := version.Definition
			for _, capability := range d.Capabilities {
				world.Operations = append(world.Operations, &policy.Request{
					Service: d.Service, Namespace: d.Namespace, Version: d.Version, Operation: capability.Name, Capability: capability.SharedID,
				})
			}
		}
	}
	return world
}
