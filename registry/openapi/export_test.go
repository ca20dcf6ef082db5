package openapi_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/transport/wire"
)

func TestParameters(t *testing.T) {
	const wrapper = `{"$comment":"The payload is the value of the argument named payload.","type":"object","properties":{"payload":%s},"required":["payload"]%s}`
	const ordered = `{"properties":{"z":{"maximum":9007199254740993.10},"a":{}},"type":"object"}`
	for schema, want := range map[string]string{
		``:                  `{"type":"object","properties":{}}`,
		`true`:              `{"type":"object","properties":{}}`,
		ordered:             ordered,
		`{"type":"string"}`: fmt.Sprintf(wrapper, `{"type":"string"}`, ""),
		`{"items":{"$ref":"#"}}`: fmt.Sprintf(wrapper, `{"items":{"$ref":"#/$defs/root"}}`,
			`,"$defs":{"root":{"items":{"$ref":"#/$defs/root"}}}`),
	} {
		got, wrapped, err := openapi.Parameters(jsontext.Value(schema))
		if err != nil || string(got) != want || wrapped != strings.Contains(want, "payload") {
			t.Errorf("%s gave %s, %t, %v", schema, got, wrapped, err)
		}
	}
}

func drawSchema(t *rapid.T, depth int) string {
	leaves := []string{
		`{}`, `true`, `false`, `{"type":"string","minLength":1}`, `{"type":"integer","maximum":9007199254740993}`, `{"type":"array"}`,
		`{"enum":["a",1,null]}`, `{"const":"库存"}`, `{"type":["number","null"],"exclusiveMinimum":0.10}`, `{"type":"object"}`,
		`{"type":"string","nullable":true,"custom":1}`, `{"$ref":"#/$defs/a~1b"}`, `{"$ref":"#/$defs/tree","description":"d"}`,
	}
	forms := []string{
		`{"type":"object","properties":{"z":%s,"$ref":%s},"required":["z"],"additionalProperties":false}`,
		`{"properties":{"self":{"$ref":"#"},"a":%s},"additionalProperties":%s}`,
		`{"type":"array","prefixItems":[%s],"items":%s}`, `{"type":"array","items":[%s],"additionalItems":%s}`,
		`{"oneOf":[%s,%s]}`, `{"allOf":[%s],"not":%s}`, `{"if":%s,"then":%s}`, `{"dependencies":{"a":["b"],"c":%s},"propertyNames":%s}`,
	}
	if depth == 0 || rapid.Bool().Draw(t, "leaf") {
		return rapid.SampledFrom(leaves).Draw(t, "schema")
	}
	return fmt.Sprintf(rapid.SampledFrom(forms).Draw(t, "form"), drawSchema(t, depth-1), drawSchema(t, depth-1))
}

func drawRoot(t *rapid.T) jsontext.Value {
	const defs = `{"$defs":{"a/b":{"type":"boolean"},"tree":{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/tree"}}}}},`
	schema := drawSchema(t, 3)
	if rapid.IntRange(0, 5).Draw(t, "absent") == 0 {
		return nil
	}
	if strings.HasPrefix(schema, `{"`) {
		schema = defs + schema[1:]
	}
	return jsontext.Value(schema)
}

func drawDefinition(t *rapid.T, service string) *wire.Definition {
	d := &wire.Definition{Service: service}
	names := rapid.SampledFrom([]string{"quote", "a.b", "a_b", "库存.查询", "x/{y}", strings.Repeat("n", 80)})
	for _, name := range rapid.SliceOfNDistinct(names, 1, 3, rapid.ID).Draw(t, "operations") {
		d.Capabilities = append(d.Capabilities, wire.Capability{Name: name, Schema: drawRoot(t), OutputSchema: drawRoot(t), Once: rapid.Bool().Draw(t, "once")})
	}
	return d
}

func TestExportsAreValidAndReconcileWithThemselves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		must := func(what string, err error) {
			if err != nil {
				t.Fatalf("%s: %v", what, err)
			}
		}
		all := []*wire.Definition{drawDefinition(t, "shop"), drawDefinition(t, "other.shop")}[:rapid.IntRange(1, 2).Draw(t, "services")]
		d := all[0]
		document, err := openapi.Document(nil, all...)
		must("document", err)
		functions, err := openapi.Functions(rapid.SampledFrom([]openapi.Dialect{openapi.OpenAI, openapi.Anthropic}).Draw(t, "dialect"), d)
		must("functions", err)
		loaded, err := openapi3.NewLoader().LoadFromData(document)
		must("loading", err)
		must("validating", loaded.Validate(context.Background()))

		for supplied := 1; supplied < 8; supplied++ {
			again := &wire.Definition{Service: d.Service}
			if supplied&1 != 0 {
				again.Capabilities = d.Capabilities
			}
			if supplied&2 != 0 {
				again.OpenAPI = document
			}
			if supplied&4 != 0 {
				again.Functions = functions
			}
			must(fmt.Sprint("reconciling ", supplied), openapi.Reconcile(again))
			same := func(a, b wire.Capability) bool { return supplied == 4 || a.Name == b.Name && a.Once == b.Once }
			if !slices.EqualFunc(d.Capabilities, again.Capabilities, same) {
				t.Fatalf("%d gave %+v", supplied, again.Capabilities)
			}
			again.OpenAPI, again.Functions = document, functions
			must(fmt.Sprint("reconciling the result of ", supplied), openapi.Reconcile(again))
		}
	})
}
