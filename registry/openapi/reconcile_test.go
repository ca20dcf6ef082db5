package openapi_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/transport/wire"
)

func define(t testing.TB, yaml string) *wire.Definition {
	t.Helper()
	d := new(wire.Definition)
	if err := strictfile.Decode("test.yaml", []byte("service: shop\n"+yaml), d); err != nil {
		t.Fatal(err)
	}
	return d
}

func wantRefusal(t *testing.T, err error, pointer, cause string) {
	t.Helper()
	if e, ok := errors.AsType[*wire.Error](err); !ok || e.Pointer != pointer || !strings.Contains(e.Message, cause) {
		t.Fatalf("got %v, want %q at %s", err, cause, pointer)
	}
}

const orders = `
openapi:
  openapi: 3.0.3
  paths:
    /orders/{id}:
      parameters: [{$ref: "#/components/parameters/id"}]
      get:
        summary: Read one
        parameters: [{name: full, in: query, schema: {type: boolean}}]
        responses: {"200": {$ref: "#/components/responses/order"}, "404": {description: gone}}
      put:
        operationId: update
        parameters: [{name: X-Tenant, in: header, required: true, schema: {type: string}}]
        requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
        responses: {"204": {description: done}}
  components:
    parameters: {id: {name: id, in: path, schema: {type: integer, maximum: 9007199254740993}}}
    responses: {order: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}}
    schemas:
      Order: {type: object, properties: {note: {type: string, nullable: true}, next: {$ref: "#/components/schemas/Order"}}}
`

func TestCapabilitiesComeFromOpenAPI(t *testing.T) {
	d := define(t, orders+`capabilities: [{name: get_orders_id}, {name: Update, once: true, description: Mine}]`)
	if err := openapi.Reconcile(d); err != nil {
		t.Fatal(err)
	}
	const (
		members = `"note":{"type":["string","null"]},"next":{"$ref":"#/$defs/Order"}`
		defs    = `"$defs":{"Order":{"type":"object","properties":{` + members + `}}}`
		id      = `"id":{"type":"integer","maximum":9007199254740993}`
		inPath  = `{"name":"id","in":"path","required":true}`
		want    = `{"service":"shop","capabilities":[{"name":"get_orders_id","description":"Read one",` +
			`"schema":{"type":"object","properties":{` + id + `,"full":{"type":"boolean"}},"required":["id"]},` +
			`"output_schema":{"type":"object","properties":{` + members + `},` + defs + `},"http":{"method":"GET","path":"/orders/{id}",` +
			`"parameters":[` + inPath + `,{"name":"full","in":"query"}]}},` +
			`{"name":"Update","description":"Mine","schema":{"type":"object","properties":{` + members + `,` + id + `,"X-Tenant":{"type":"string"}},` +
			`"required":["id","X-Tenant"],` + defs + `},"http":{"method":"PUT","path":"/orders/{id}",` +
			`"parameters":[` + inPath + `,{"name":"X-Tenant","in":"header","required":true}]},"once":true}]}`
	)
	if got, err := json.Marshal(d); err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestCapabilitiesComeFromFunctions(t *testing.T) {
	for _, functions := range []string{
		`[{type: function, function: {name: shop__buy, parameters: {type: object, required: [n]}}}]`,
		`[{type: function, name: buy, strict: true, parameters: {type: object, required: [n]}}]`,
		`{tools: [{name: buy, input_schema: {type: object, required: [n]}}]}`,
	} {
		d := define(t, "functions: "+functions)
		if err := openapi.Reconcile(d); err != nil || d.Functions != nil || d.Capabilities[0].Name != "buy" ||
			string(d.Capabilities[0].Schema) != `{"type":"object","required":["n"]}` {
			t.Errorf("%s gave %+v, %v", functions, d, err)
		}
	}
}

func TestSchemasAreComparedByMeaning(t *testing.T) {
	const tree = `{properties: {up: {$ref: "#/properties/p"}}}`
	for _, c := range []struct{ listed, function, pointer, cause string }{
		{listed: `{type: string, description: a, enum: [a, b]}`, function: `{enum: [b, a], title: b, type: [string]}`},
		{listed: `{maximum: 10, required: []}`, function: `{maximum: 1.0e1, additionalProperties: true, format: int64}`},
		{listed: `{type: string}`, function: `{$ref: "#/properties/p/$defs/s", description: b, $defs: {s: {type: string}}}`},
		{listed: `{type: string}`, function: `{allOf: [{$ref: "#s"}], $defs: {s: {$anchor: s, type: string}}}`},
		{listed: `{type: string}`, function: `{$ref: "urn:s", $defs: {s: {$id: "urn:s", type: string}}}`},
		{listed: tree, function: `{properties: {up: ` + tree + `}}`},
		{listed: `{anyOf: [{type: string}, {const: 1}]}`, function: `{anyOf: [{enum: [1]}, {type: string}]}`},
		{listed: `{exclusiveMinimum: 0}`, function: `{minimum: 0, exclusiveMinimum: true}`},
		{listed: `{items: {$ref: "#/properties/p"}}`, function: `true`},
		{`{type: string}`, `{type: number}`, "/type", `at properties/p: type is "string" in capabilities but "number" in functions`},
		{`{maximum: 9007199254740993}`, `{maximum: 9007199254740992}`, "/maximum", "9007199254740993"},
		{`{required: [a, b]}`, `{required: [a]}`, "/required", `required is ["a", "b"]`},
		{`{minLength: 1}`, `{}`, "", "minLength is 1 in capabilities but absent"},
		{`{}`, `{properties: {description: {}}}`, "/properties/description", `"description" of properties is absent`},
		{`{properties: {a: {}}}`, `{}`, "", `"a" of properties is present`},
		{`{}`, `{additionalProperties: false}`, "/additionalProperties", "additionalProperties is absent in capabilities but false"},
		{`{items: {type: string}}`, `{items: {}}`, "/items", "at properties/p/items: type"},
		{`{oneOf: [{}, {}]}`, `{oneOf: [{}]}`, "/oneOf", "the length of oneOf"},
		{`{default: 1}`, `{default: 2}`, "/default", "default is 1"},
		{`{}`, `{$ref: "other.json#/a"}`, "/$ref", "never reads a file"},
		{`{}`, `{$ref: "#/nowhere"}`, "/$ref", "points at nothing"},
		{`{}`, `{$ref: "#/properties/p"}`, "", "leads only to other $refs"},
		{`{}`, `string`, "", "a schema is needed"},
	} {
		t.Run(c.function, func(t *testing.T) {
			d := define(t, fmt.Sprintf("capabilities: [{name: a, schema: {properties: {p: %s}}}]\n"+
				"functions: [{name: a, parameters: {type: object, properties: {p: %s}}}]", c.listed, c.function))
			if err := openapi.Reconcile(d); c.cause != "" {
				wantRefusal(t, err, "/functions/0/parameters/properties/p"+c.pointer, c.cause)
			} else if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	const post = "transport: {type: http}\nopenapi: {openapi: 3.1.0, paths: {/a: {post: {operationId: a, %s}}}}\n"
	for _, c := range [][3]string{
		{orders + `capabilities: [{name: update}]`, "/openapi/paths/~1orders~1{id}/get", `"get_orders_id" is in openapi but not in capabilities`},
		{"capabilities: [{name: a}, {name: b}]\nfunctions: [{name: a}]", "/capabilities/1", `"b" is in capabilities but not in functions`},
		{orders + `functions: [{name: get_orders_id}, {name: update}]`, "/functions/0", `"id" of properties is present in openapi`},
		{orders + `capabilities: [{name: update}, {name: get_orders_id, output_schema: {}}]`, "/openapi/components/schemas/Order/properties/note", "the response of"},
		{`functions: [{name: a}, {name: A}]`, "/functions/1", "case is ignored"},
		{`functions: [{name: a, params: {}}]`, "/functions/0/params", "no key"},
		{`functions: [7]`, "/functions/0", "needs a name"},
		{`functions: []`, "/functions", "at least one"},
		{`openapi: api.yaml`, "/openapi", "OpenAPI 3 document"},
		{`openapi: {swagger: "2.0"}`, "/openapi", "OpenAPI 3 document"},
		{fmt.Sprintf(post, `parameters: [{name: q, in: body}]`), "/openapi/paths/~1a/post/parameters/0", "a parameter needs"},
	} {
		t.Run(c[2], func(t *testing.T) { wantRefusal(t, openapi.Reconcile(define(t, c[0])), c[1], c[2]) })
	}
}

func TestReferencesCannotMultiplyWithoutBound(t *testing.T) {
	var paths []string
	for i := range 200 {
		paths = append(paths, fmt.Sprintf(`"/p%d":{"post":{"requestBody":{"content":{"application/json":{"schema":{"$ref":"#/big"}}}}}}`, i))
	}
	document := fmt.Appendf(nil, `{"openapi":"3.1.0","paths":{%s},"big":{"title":%q}}`, strings.Join(paths, ","), strings.Repeat("x", 1<<20))
	if err := openapi.Reconcile(&wire.Definition{Service: "s", OpenAPI: document}); !errors.Is(err, wire.TooLarge) {
		t.Fatal(err)
	}
}

func FuzzReconcile(f *testing.F) {
	f.Add([]byte(define(f, orders).OpenAPI), []byte(`[{"name":"update","parameters":{"anyOf":[{"$ref":"#"},false]}}]`))
	f.Add([]byte(`null`), []byte(`[{"name":"a","parameters":{"items":[true],"dependencies":{"a":["b"]},"nullable":true}}]`))
	f.Fuzz(func(t *testing.T, document, functions []byte) {
		for _, d := range []*wire.Definition{{OpenAPI: document}, {Functions: functions}, {OpenAPI: document, Functions: functions}} {
			if err := openapi.Reconcile(d); err != nil {
				wantRefusal(t, err, wire.Classify(err).Pointer, "")
			} else if _, err := json.Marshal(d); err != nil {
				t.Fatal(err)
			}
		}
	})
}
