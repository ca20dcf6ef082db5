package schema

import (
	"cmp"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// graph is a schema as the library compiled it, with a list of all its parts in a fixed order.
type graph struct {
	root  *jsonschema.Schema
	parts []*jsonschema.Schema
	known map[*jsonschema.Schema]bool
}

func newGraph(root *jsonschema.Schema) *graph {
	g := &graph{root: root, known: map[*jsonschema.Schema]bool{}}
	g.add(root)
	return g
}

func (g *graph) add(s *jsonschema.Schema) {
	if s == nil || g.known[s] {
		return
	}
	g.known[s], g.parts = true, append(g.parts, s)
	for _, link := range inPlace(s) {
		g.add(*link)
	}
	for _, part := range others(s) {
		g.add(part)
	}
}

// cutLoops makes a part that leads back to itself on the same value, as
// OpenAPI's inheritance does through allOf, apply once. The library would refuse every value.
func (g *graph) cutLoops() {
	anything := &jsonschema.Schema{Bool: new(true)}
	open := map[*jsonschema.Schema]bool{}
	var descend func(s *jsonschema.Schema)
	descend = func(s *jsonschema.Schema) {
		if _, seen := open[s]; seen || s == nil {
			return
		}
		open[s] = true
		for _, link := range inPlace(s) {
			if open[*link] {
				*link = anything
			}
			descend(*link)
		}
		open[s] = false
	}
	for _, part := range g.parts {
		descend(part)
	}
}

// inPlace returns the links to the parts that s applies to its own value.
func inPlace(s *jsonschema.Schema) []**jsonschema.Schema {
	links := []**jsonschema.Schema{&s.Ref, &s.Not, &s.If, &s.Then, &s.Else}
	for _, list := range [][]*jsonschema.Schema{s.AllOf, s.AnyOf, s.OneOf} {
		for i := range list {
			links = append(links, &list[i])
		}
	}
	return links
}

// others returns the rest of the parts that s refers to.
func others(s *jsonschema.Schema) []*jsonschema.Schema {
	parts := []*jsonschema.Schema{s.RecursiveRef, s.PropertyNames, s.UnevaluatedProperties, s.Contains, s.Items2020, s.UnevaluatedItems}
	if s.DynamicRef != nil {
		parts = append(parts, s.DynamicRef.Ref)
	}
	parts = append(parts, s.PrefixItems...)
	parts = slices.AppendSeq(parts, maps.Values(s.Properties))
	parts = slices.AppendSeq(parts, maps.Values(s.PatternProperties))
	parts = slices.AppendSeq(parts, maps.Values(s.DependentSchemas))
	for _, field := range slices.AppendSeq([]any{s.AdditionalProperties, s.Items, s.AdditionalItems}, maps.Values(s.Dependencies)) {
		switch field := field.(type) {
		case *jsonschema.Schema:
			parts = append(parts, field)
		case []*jsonschema.Schema:
			parts = append(parts, field...)
		}
	}
	parts = slices.DeleteFunc(parts, func(part *jsonschema.Schema) bool { return part == nil })
	slices.SortFunc(parts, func(a, b *jsonschema.Schema) int { return cmp.Compare(a.Location, b.Location) })
	return parts
}
