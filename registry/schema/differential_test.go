package schema

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

// untouched compiles a schema with the library as it comes.
func untouched(text string) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(nil)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

// disagreement holds both the quick walk and the rewritten graph to the library's verdict.
func disagreement(s *Schema, reference *jsonschema.Schema, value []byte) error {
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	if err != nil {
		return err
	}
	want := reference.Validate(decoded)
	if s.quick.accepts(value) && want != nil {
		return fmt.Errorf("the quick walk accepts %s, but the library says: %w", value, want)
	}
	v := s.borrow()
	defer func() { s.idle <- v }()
	if got := v.validate(value); (got == nil) != (want == nil) {
		return fmt.Errorf("%s got %v, but the library's verdict is %t", value, got, want == nil)
	}
	return nil
}

var (
	someNames   = rapid.SampledFrom([]string{`"a"`, `"b"`, `"库"`, `"\""`, `"address_1"`, `"address_12"`})
	someNumbers = rapid.SampledFrom(strings.Fields(`0 -0 1 1.0 2 -1 0.1 0.10000000000000000001 1e1 10 1E-400 1e400 999999999999999 9007199254740992 9007199254740993`))
	someScalars = rapid.OneOf(someNumbers, someNames, rapid.SampledFrom(strings.Fields(`null true false "" "1" "\u0061" "ab" "\\" "]}" "\ud83d\ude00"`)))
	someTypes   = rapid.SampledFrom(strings.Fields(`"null" "boolean" "integer" "number" "string" "array" "object"`))
)

func joined(t *rapid.T, brackets string, items *rapid.Generator[string], least int, key func(string) string) string {
	space := rapid.SampledFrom([]string{"", " ", "\r\n"}).Draw(t, "space")
	return brackets[:1] + space + strings.Join(rapid.SliceOfNDistinct(items, least, 3, key).Draw(t, "items"), space+","+space) + space + brackets[1:]
}

func arrayOf(t *rapid.T, items *rapid.Generator[string], least int) string {
	return joined(t, "[]", items, least, rapid.ID)
}

func nameOf(member string) string { name, _, _ := strings.Cut(member, ":"); return name }

func objectOf(t *rapid.T, values *rapid.Generator[string]) string {
	return joined(t, "{}", rapid.Custom(func(t *rapid.T) string { return someNames.Draw(t, "name") + ": " + values.Draw(t, "value") }), 0, nameOf)
}

func someValues(depth int) *rapid.Generator[string] {
	if depth == 0 {
		return someScalars
	}
	inner := someValues(depth - 1)
	return rapid.OneOf(someScalars,
		rapid.Custom(func(t *rapid.T) string { return objectOf(t, inner) }),
		rapid.Custom(func(t *rapid.T) string {
			return "[" + strings.Join(rapid.SliceOfN(inner, 0, 3).Draw(t, "items"), ", ") + "]"
		}))
}

func someSchemas(depth int) *rapid.Generator[string] {
	inner := rapid.SampledFrom([]string{`true`, `false`, `{"type":"integer"}`, `{"items":{"$ref":"#"}}`, `{"additionalProperties":{"$ref":"#"}}`})
	if depth > 0 {
		inner = rapid.OneOf(someSchemas(depth-1), inner)
	}
	var keywords []*rapid.Generator[string]
	add := func(names string, draw func(*rapid.T) string) {
		keywords = append(keywords, rapid.Custom(func(t *rapid.T) string {
			return `"` + rapid.SampledFrom(strings.Fields(names)).Draw(t, "keyword") + `":` + draw(t)
		}))
	}
	from := func(g *rapid.Generator[string]) func(*rapid.T) string {
		return func(t *rapid.T) string { return g.Draw(t, "argument") }
	}
	add("properties properties dependentSchemas patternProperties", func(t *rapid.T) string { return objectOf(t, inner) })
	add("type", func(t *rapid.T) string { return arrayOf(t, someTypes, 1) })
	add("anyOf allOf oneOf prefixItems", func(t *rapid.T) string { return arrayOf(t, inner, 1) })
	add("items additionalProperties not propertyNames contains unevaluatedProperties unevaluatedItems if then", from(inner))
	add("required", func(t *rapid.T) string { return arrayOf(t, someNames, 0) })
	add("minimum maximum exclusiveMinimum exclusiveMaximum", from(someNumbers))
	add("minLength maxLength minItems maxItems minProperties maxProperties", from(rapid.SampledFrom([]string{"1", "2", "0"})))
	add("enum", func(t *rapid.T) string { return arrayOf(t, someValues(1), 1) })
	add("const", from(someValues(1)))
	add("pattern", from(rapid.SampledFrom([]string{`"^a"`, `"^.$"`})))
	add("uniqueItems", from(rapid.Just("true")))
	return rapid.Custom(func(t *rapid.T) string { return joined(t, "{}", rapid.OneOf(keywords...), 1, nameOf) })
}

func TestVerdictsEqualTheLibrarys(t *testing.T) {
	schemas, values := rapid.SliceOfN(someSchemas(2), 10, 10), rapid.SliceOfN(someValues(2), 40, 40)
	quick := 0
	rapid.Check(t, func(t *rapid.T) {
		samples := values.Draw(t, "values")
		for _, text := range schemas.Draw(t, "schemas") {
			reference, want := untouched(text)
			s, err := Compile(jsontext.Value(text))
			if err != nil || want != nil {
				t.Fatalf("%s: %v, %v", text, err, want)
			}
			for _, value := range samples {
				if err := disagreement(s, reference, []byte(value)); err != nil {
					t.Fatalf("%s: %v", text, err)
				}
				if s.quick.accepts([]byte(value)) {
					quick++
				}
			}
		}
	})
	if quick == 0 {
		t.Error("the quick walk accepted nothing")
	}
}

func FuzzValidate(f *testing.F) {
	f.Add(orderSchema, order)
	f.Add(`{"anyOf":[{"enum":["a",1]},{"items":{"$ref":"#"},"maxItems":2}]}`, `[ "\u0061", [1.0] ]`)
	f.Add(`{"properties":{"a":{"minimum":0.1}}}`, `{"a":"\`)
	// Here the library differs on purpose: large exponents, loops, and the formats of older drafts.
	differs := regexp.MustCompile(`\d[eE][-+]?\d{3}|\$schema`)
	f.Fuzz(func(t *testing.T, text, value string) {
		s, err := Compile(jsontext.Value(text))
		if s == nil || err != nil {
			return
		}
		violation := s.Validate(jsontext.Value(value))
		if violation != nil && len(violation.String()) > 2*maxPointerBytes {
			t.Errorf("the violation has %d bytes", len(violation.String()))
		}
		if !jsontext.Value(value).IsValid() || len(value) > maxDigits || differs.MatchString(text+value) {
			return
		}
		if reference, err := untouched(text); err == nil && !loops(reference) {
			if err := disagreement(s, reference, []byte(value)); err != nil {
				t.Error(err)
			}
		}
	})
}

// loops reports whether cutLoops finds something to cut, in which case it has changed the schema.
func loops(root *jsonschema.Schema) bool {
	g := newGraph(root)
	g.cutLoops()
	for _, part := range newGraph(root).parts {
		if !g.known[part] {
			return true
		}
	}
	return false
}
