package schema

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// rest applies items and additionalProperties up to the first failure. The
// library would go on, and keep a gigabyte of errors about one large array.
type rest struct {
	of                *jsonschema.Schema
	items, properties *jsonschema.Schema
}

// stopAtFirstFailure moves the two keywords of s into an extension.
func stopAtFirstFailure(s *jsonschema.Schema) {
	r := rest{of: s, items: itemsOf(s)}
	if r.items != nil {
		s.Items, s.Items2020 = nil, nil
	}
	if r.properties, _ = s.AdditionalProperties.(*jsonschema.Schema); r.properties != nil {
		s.AdditionalProperties = nil
	}
	if r.items != nil || r.properties != nil {
		s.Extensions = append(s.Extensions, r)
	}
}

// itemsOf returns the schema that the items of s share, in any draft.
func itemsOf(s *jsonschema.Schema) *jsonschema.Schema {
	older, _ := s.Items.(*jsonschema.Schema)
	return cmp.Or(s.Items2020, older)
}

func (r rest) Validate(ctx *jsonschema.ValidatorContext, value any) {
	var err error
	switch value := value.(type) {
	case []any:
		for i := len(r.of.PrefixItems); r.items != nil && err == nil && i < len(value); i++ {
			err = ctx.Validate(r.items, value[i], []string{strconv.Itoa(i)})
		}
	case map[string]any:
		for _, name := range r.undeclared(value) {
			if err = ctx.Validate(r.properties, value[name], []string{name}); err != nil {
				break
			}
		}
	}
	ctx.AddErr(err)
}

// undeclared returns, in a fixed order, the names to which additionalProperties applies.
func (r rest) undeclared(object map[string]any) (names []string) {
	if r.properties == nil {
		return nil
	}
	for name := range object {
		declared := r.of.Properties[name] != nil
		for pattern := range r.of.PatternProperties {
			declared = declared || pattern.MatchString(name)
		}
		if !declared {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, compareTokens)
	return names
}
