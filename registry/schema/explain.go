package schema

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// cause is one failed keyword.
type cause struct {
	path []string
	kind jsonschema.ErrorKind
	// tags counts the constants that failed along with it. They are how the alternatives of a union are told apart.
	tags int
}

// explain picks from the library's tree of errors the one to fix first.
func explain(failure *jsonschema.ValidationError) *Violation {
	c := mainCause(failure, nil)
	return newViolation(pointerTo(c.path), describe(c.kind))
}

func mainCause(e *jsonschema.ValidationError, parent []string) cause {
	own := cause{path: e.InstanceLocation, kind: e.ErrorKind}
	if format, ok := own.kind.(*kind.Format); ok {
		if failed, ok := errors.AsType[mismatch](format.Err); ok {
			own.kind = failed.ErrorKind
		}
	}
	switch k := own.kind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		return outermost(causesOf(e))
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 {
			return closest(causesOf(e), len(own.path))
		}
	case *kind.AdditionalProperties:
		own.path = append(slices.Clip(own.path), slices.Min(k.Properties))
	case *kind.PropertyNames:
		own.path = append(slices.Clip(parent), k.Property)
	case *kind.Enum:
		if len(k.Want) == 1 {
			own.tags = 1
		}
	}
	return own
}

func causesOf(e *jsonschema.ValidationError) []cause {
	causes := make([]cause, len(e.Causes))
	for i, inner := range e.Causes {
		causes[i] = mainCause(inner, e.InstanceLocation)
	}
	return causes
}

// outermost chooses among causes that all need fixing. Their order is a map's, and must not show.
func outermost(causes []cause) cause {
	chosen := slices.MinFunc(causes, func(a, b cause) int {
		return cmp.Or(cmp.Compare(len(a.path), len(b.path)), slices.CompareFunc(a.path, b.path, compareTokens))
	})
	chosen.tags = 0
	for _, c := range causes {
		chosen.tags += c.tags
	}
	return chosen
}

// compareTokens puts item 2 before item 10.
func compareTokens(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// closest chooses the alternative that the value, at depth, was most likely meant to be.
func closest(alternatives []cause, depth int) cause {
	distance := func(c cause) int {
		if _, wrongType := c.kind.(*kind.Type); wrongType && len(c.path) == depth {
			return maxSchemaParts
		}
		return c.tags
	}
	chosen := slices.MinFunc(alternatives, func(a, b cause) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(len(b.path), len(a.path)))
	})
	// Where the alternatives want other types or constants in the same place, name them all.
	var types []string
	var values []any
	for _, c := range alternatives {
		if !slices.Equal(c.path, chosen.path) {
			continue
		}
		switch k := c.kind.(type) {
		case *kind.Type:
			types = append(types, k.Want...)
		case *kind.Enum:
			values = append(values, k.Want[:min(len(k.Want), maxListed+1)]...)
		}
	}
	switch k := chosen.kind.(type) {
	case *kind.Type:
		chosen.kind = &kind.Type{Got: k.Got, Want: slices.Compact(slices.Sorted(slices.Values(types)))}
	case *kind.Enum:
		chosen.kind = &kind.Enum{Want: values}
	}
	return chosen
}

func pointerTo(path []string) (pointer jsontext.Pointer) {
	for _, token := range path {
		pointer = pointer.AppendToken(token)
	}
	return pointer
}

func newViolation(pointer jsontext.Pointer, message string) *Violation {
	return &Violation{Pointer: clip(string(pointer), maxPointerBytes), Message: clip(message, maxMessageBytes)}
}

func quote(name string) string { return strconv.Quote(clip(name, maxNameBytes)) }
