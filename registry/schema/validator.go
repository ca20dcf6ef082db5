package schema

import (
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// What one value may cost. A step applies one part of the schema to one part of the value.
const (
	baseSteps    = 200_000
	stepsPerByte = 100
	baseTime     = time.Second
	timePerByte  = time.Microsecond
)

// validator runs the library within a budget. The library cannot be
// interrupted, so each part of the schema gets a format that does the counting.
// That also displaces the formats which older drafts would assert.
type validator struct {
	root     *jsonschema.Schema
	steps    int
	deadline time.Time
}

// gaveUp is the panic that leaves the library when a value costs too much.
type gaveUp string

// mismatch carries a keyword's failure through the library, as a format's error.
type mismatch struct{ jsonschema.ErrorKind }

func (mismatch) Error() string { return "the value does not fit" }

// newValidator takes the graph over, and rewrites it.
func newValidator(g *graph) *validator {
	v := &validator{root: g.root}
	for _, part := range g.parts {
		if part.Bool != nil && *part.Bool {
			continue
		}
		stopAtFirstFailure(part)
		check := takeChecks(part)
		part.Format = &jsonschema.Format{Validate: func(value any) error {
			if v.steps--; v.steps < 0 || time.Until(v.deadline) < 0 {
				panic(gaveUp("is too costly to check against this schema; send less, or simplify the schema's alternatives"))
			}
			if failed := check(value); failed != nil {
				return mismatch{failed}
			}
			return nil
		}}
		// The library may overwrite the location in a propertyNames error. That of an allOf around it is sound.
		if part.PropertyNames != nil {
			part.AllOf = append(part.AllOf, &jsonschema.Schema{DraftVersion: part.DraftVersion, PropertyNames: part.PropertyNames})
			part.PropertyNames = nil
		}
	}
	return v
}

func (v *validator) validate(raw jsontext.Value) (violation *Violation) {
	value, problem := decode(raw, valueNumber)
	if problem != nil {
		return problem
	}
	defer func() {
		switch reason := recover().(type) {
		case nil:
		case gaveUp:
			violation = newViolation("", string(reason))
		default:
			panic(reason)
		}
	}()
	v.steps = baseSteps + stepsPerByte*len(raw)
	v.deadline = time.Now().Add(baseTime + timePerByte*time.Duration(len(raw)))
	if failure, ok := errors.AsType[*jsonschema.ValidationError](v.root.Validate(value)); ok {
		return explain(failure)
	}
	return nil
}

// takeChecks removes from s the keywords that the library would check before
// the format, and so uncounted, or in quadratic time. It returns their equivalent.
func takeChecks(s *jsonschema.Schema) func(value any) jsonschema.ErrorKind {
	never, unique := s.Bool != nil, s.UniqueItems
	var types []string
	if s.Types != nil {
		types = s.Types.ToStrings()
	}
	var enums []func(any) jsonschema.ErrorKind
	for _, values := range enumsOf(s) {
		enums = append(enums, oneOfValues(values))
	}
	s.Bool, s.Types, s.Const, s.Enum, s.UniqueItems = nil, nil, nil, nil, false

	return func(value any) jsonschema.ErrorKind {
		if never {
			return &kind.FalseSchema{}
		}
		if got := typeName(value); len(types) > 0 && !slices.Contains(types, got) && (!slices.Contains(types, "integer") || !isInteger(value)) {
			return &kind.Type{Got: got, Want: types}
		}
		for _, check := range enums {
			if failed := check(value); failed != nil {
				return failed
			}
		}
		if items, ok := value.([]any); ok && unique {
			return findRepeat(items)
		}
		return nil
	}
}

// enumsOf returns the lists that a value of s must be in: a const is a list of one.
func enumsOf(s *jsonschema.Schema) (lists [][]any) {
	if s.Const != nil {
		lists = append(lists, []any{*s.Const})
	}
	if s.Enum != nil {
		lists = append(lists, s.Enum.Values)
	}
	return lists
}

func oneOfValues(values []any) func(any) jsonschema.ErrorKind {
	keys, types := map[string]bool{}, map[string]bool{}
	for _, value := range values {
		keys[string(appendKey(nil, value))], types[typeName(value)] = true, true
	}
	return func(value any) jsonschema.ErrorKind {
		if types[typeName(value)] && keys[string(appendKey(nil, value))] {
			return nil
		}
		return &kind.Enum{Want: values}
	}
}

func findRepeat(items []any) jsonschema.ErrorKind {
	seen := map[string]int{}
	var key []byte
	for i, item := range items {
		key = appendKey(key[:0], item)
		if first, ok := seen[string(key)]; ok {
			return &kind.UniqueItems{Duplicates: [2]int{first, i}}
		}
		seen[string(key)] = i
	}
	return nil
}
