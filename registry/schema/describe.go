package schema

import (
	stdjson "encoding/json" // only for Number
	"fmt"
	"math/big"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

const (
	maxPointerBytes = 1024
	maxMessageBytes = 400
	maxNameBytes    = 100
	maxListed       = 10
)

// describe words a failure from the schema alone. The library's words quote the value, which may be a secret.
func describe(failed jsonschema.ErrorKind) string {
	switch k := failed.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be %s, not %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Required:
		return "missing required " + properties(k.Missing)
	case *kind.DependentRequired:
		return fmt.Sprintf("missing %s, required with %s", properties(k.Missing), quote(k.Prop))
	case *kind.Dependency:
		return fmt.Sprintf("missing %s, required with %s", properties(k.Missing), quote(k.Prop))
	case *kind.AdditionalProperties:
		return "is not a property that the schema allows"
	case *kind.PropertyNames:
		return "has a name that is not allowed here"
	case *kind.FalseSchema:
		return "is not allowed here"
	case *kind.Enum:
		if len(k.Want) == 1 {
			return "must be " + literal(k.Want[0])
		}
		return "must be one of " + list(k.Want, literal)
	case *kind.Pattern:
		return "must match the pattern " + k.Want
	case *kind.Format: // Only a schema's own keywords have their formats checked.
		return fmt.Sprintf("is not a valid %s: %v", k.Want, k.Err)
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have %d or more characters", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have %d or fewer characters", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have %d or more items", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have %d or fewer items", k.Want)
	case *kind.MinProperties:
		return fmt.Sprintf("must have %d or more properties", k.Want)
	case *kind.MaxProperties:
		return fmt.Sprintf("must have %d or fewer properties", k.Want)
	case *kind.UniqueItems:
		return fmt.Sprintf("must have unique items, but %d and %d are equal", k.Duplicates[0], k.Duplicates[1])
	case *kind.OneOf:
		return "fits more than one alternative of oneOf"
	case *kind.Not:
		return `fits what the schema rules out with "not"`
	case *kind.RefCycle:
		return "meets a reference in the schema that leads back to itself"
	}
	return "does not satisfy the schema's " + quote(strings.Join(failed.KeywordPath(), "/"))
}

func properties(names []string) string {
	if len(names) == 1 {
		return "property " + quote(names[0])
	}
	return "properties " + list(names, quote)
}

func list[T any](items []T, word func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), maxListed)] {
		words = append(words, word(item))
	}
	if len(items) > maxListed {
		words = append(words, "…")
	}
	return strings.Join(words, ", ")
}

func literal(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return quote(value)
	case bool, stdjson.Number:
		return fmt.Sprint(value)
	}
	return "the " + typeName(value) + " in the schema"
}

func decimal(n *big.Rat) string {
	places, _ := n.FloatPrec()
	return n.FloatString(places)
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
