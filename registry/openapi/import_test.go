package openapi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/registry/schema"
	"github.com/agent-reach/reach/transport/wire"
)

func importYAML(t *testing.T, yaml string, options openapi.Options) *openapi.Imported {
	t.Helper()
	var document jsontext.Value
	if err := strictfile.Decode("api.yaml", []byte(yaml), &document); err != nil {
		t.Fatal(err)
	}
	if options.BaseURL = "http://shop.internal"; options.DefinitionBytes == 0 {
		options.DefinitionBytes = wire.DefaultLimits().DefinitionBytes
	}
	imported, err := openapi.Import(document, options)
	if err != nil {
		t.Fatal(err)
	}
	return imported
}

func namesOf(imported *openapi.Imported) (names []string) {
	for _, c := range imported.Definition.Capabilities {
		names = append(names, c.Name)
	}
	return names
}

func wantVerdicts(t *testing.T, raw jsontext.Value, verdicts map[string]bool) {
	t.Helper()
	compiled, err := schema.Compile(raw)
	if err != nil {
		t.Fatalf("%v in %s", err, raw)
	}
	for value, valid := range verdicts {
		if violation := compiled.Validate(jsontext.Value(value)); (violation == nil) != valid {
			t.Errorf("%s gave %v under %s", value, violation, raw)
		}
	}
}

func TestImportedSchemas(t *testing.T) {
	c := importYAML(t, `
openapi: 3.0.3
paths:
  /nodes:
    post:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}
      responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}, 204: {description: same}}
components:
  schemas:
    Unused: {type: string}
    Base:
      type: object
      properties:
        id: {type: integer, readOnly: true}
        pin: {type: string, writeOnly: true}
        note: {type: string, nullable: true, enum: [a]}
        kg: {type: number, minimum: 0, exclusiveMinimum: true}
    Node:
      allOf:
        - $ref: "#/components/schemas/Base"
        - required: [id, pin]
          properties: {next: {nullable: true, type: object, allOf: [{$ref: "#/components/schemas/Node"}]}}
`, openapi.Options{}).Definition.Capabilities[0]
	wantVerdicts(t, c.Schema, map[string]bool{
		`{"pin":"1","note":null,"next":{"pin":"2","next":{"pin":"3","next":null}}}`: true,
		`{"pin":"1","next":{"pin":"2","next":{"pin":3}}}`:                           false,
		`{"id":1}`: false, `{"pin":"1","kg":0}`: false,
	})
	wantVerdicts(t, c.OutputSchema, map[string]bool{`{"id":1,"note":null}`: true, `null`: true, `"OK"`: true, `{"pin":"1"}`: false, `[]`: false})
	if strings.Contains(string(c.Schema), "Unused") || c.Idempotent {
		t.Errorf("got %+v", c)
	}
}

func TestAFaultCostsAtMostItsOperation(t *testing.T) {
	imported := importYAML(t, `
openapi: 3.1.0
paths:
  /gone: {$ref: "other.yaml#/gone"}
  /a:
    get: {parameters: [{$ref: "#/nowhere"}]}
    trace: {}
    put: text
    post:
      responses: {200: {$ref: "#/nowhere"}}
      requestBody:
        content:
          application/json:
            schema:
              required: [n, n]
              properties:
                n: {type: integer, default: ten, required: true, maximum: "9"}
                p: {type: string, pattern: "([", enum: [1], examples: 3}
                t: {type: int, items: string, allOf: []}
                o: {oneOf: [{$ref: "http://shop.internal/x.json"}, {$ref: "#/nowhere"}]}
`, openapi.Options{})
	if got := fmt.Sprint(imported.LeftOut); len(imported.LeftOut) != 4 || !strings.Contains(got, "never reads a file") || !strings.Contains(got, "TRACE") {
		t.Errorf("left out %s", got)
	}
	if notes := strings.Join(imported.Notes, "\n"); !strings.Contains(notes, "p/pattern: this is no valid pattern") {
		t.Errorf("noted %s", notes)
	}
	wantVerdicts(t, imported.Definition.Capabilities[0].Schema, map[string]bool{`{"n":10,"p":"x","t":[1],"o":1}`: true, `{"n":"10"}`: false, `{}`: false})
}

func TestNamesAreDistinctAndStable(t *testing.T) {
	paths := []string{
		`/a/{id}: {get: {}}`, `/a/id: {get: {tags: [few]}}`, `/b: {get: {operationId: list all}, put: {operationId: Same}, post: {operationId: same}}`,
		`/c: {get: {}, put: {operationId: get_c}}`, `/库存: {get: {}}`, `/订单: {get: {}}`, `/d: {get: {operationId: ` + strings.Repeat("长", 99) + `}}`,
	}
	document := func() string { return "openapi: 3.0\npaths:\n  " + strings.Join(paths, "\n  ") }
	names := namesOf(importYAML(t, document(), openapi.Options{}))
	if want := []string{"list_all", "Same_put_b", "same_post_b"}; !slices.Equal(names[2:5], want) || names[6] != "get_c" || len(names[9]) > 200 {
		t.Errorf("got %v", names)
	}
	for _, options := range []openapi.Options{{Tags: []string{"f*"}}, {Paths: []string{"/*/id"}, Methods: []string{"get"}}} {
		if few := importYAML(t, document(), options); !slices.Equal(namesOf(few), names[1:2]) || few.Filtered != 9 {
			t.Errorf("%+v gave %v", options, namesOf(few))
		}
	}
	slices.Reverse(paths)
	again := namesOf(importYAML(t, document(), openapi.Options{}))
	if slices.Sort(names); !slices.Equal(slices.Compact(slices.Sorted(slices.Values(again))), names) {
		t.Errorf("got %v, then %v", names, again)
	}
}

func TestSecuritySchemesBecomeAuth(t *testing.T) {
	const document = `
openapi: 3.1.0
security: [{key: []}, {login: [read]}]
paths: {/a: {get: {}}, /b: {get: {security: [{key: []}]}}}
components:
  securitySchemes:
    basic: {type: http, scheme: Basic}
    key: {type: apiKey, in: header, name: X-Key}
    login: {type: oauth2, flows: {clientCredentials: {tokenUrl: /token}}}
`
	for want, options := range map[string]openapi.Options{
		`{"mode":"header","secret_id":"s","header":"X-Key"}`: {},
		`{"mode":"basic","secret_id":"s"}`:                   {Scheme: "basic"},
		`{"mode":"bearer","secret_id":"s"}`:                  {Scheme: "login"},
		`{"mode":"oauth2","secret_id":"s","token_url":"http://shop.internal/token","client_id":"c","scopes":["read"]}`: {Scheme: "login", ClientID: "c"},
	} {
		options.SecretID = "s"
		if got, err := json.Marshal(importYAML(t, document, options).Definition.Auth); err != nil || string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestSharedSchemasAreCutToFit(t *testing.T) {
	const size = 40
	var paths, schemas strings.Builder
	for i := range size {
		fmt.Fprintf(&paths, "  /p%d: {post: {requestBody: {content: &c%[1]d {application/json: {schema: {$ref: '#/s/S%[1]d'}}}}, responses: {200: {content: *c%[1]d}}}}\n", i)
		fmt.Fprintf(&schemas, "  S%d: {type: object, title: %s, properties: {n: {type: integer}, next: {$ref: '#/s/S%d'}}}\n", i, strings.Repeat("x", 500), (i+1)%size)
	}
	for limit, cutsPayloads := range map[int]bool{1300 << 10: false, 200 << 10: true} {
		imported := importYAML(t, "openapi: 3.1.0\npaths:\n"+paths.String()+"s:\n"+schemas.String(), openapi.Options{DefinitionBytes: limit})
		encoded, err := json.Marshal(imported.Definition)
		notes := strings.Join(imported.Notes, "\n")
		if err != nil || len(encoded) > limit || !strings.Contains(notes, "answers of 40") || strings.Contains(notes, "payloads") != cutsPayloads {
			t.Errorf("within %d: %d bytes, %v, %s", limit, len(encoded), err, notes)
		}
		wantVerdicts(t, imported.Definition.Capabilities[0].Schema, map[string]bool{`{"next":{"next":{"n":1}}}`: true, `{"next":{"n":"1"}}`: false})
	}
}

func FuzzImport(f *testing.F) {
	f.Add([]byte(define(f, orders).OpenAPI))
	f.Add([]byte(`{"swagger":"2.0","paths":{"/{a}":{"post":{"parameters":[{"name":"f","in":"formData","type":"file"}],"responses":{"200":{"schema":{"$ref":"#"}}}}}}}`))
	f.Fuzz(func(t *testing.T, document []byte) {
		imported, err := openapi.Import(document, openapi.Options{DefinitionBytes: 1 << 20})
		if err != nil {
			return
		}
		for _, c := range imported.Definition.Capabilities {
			wantVerdicts(t, c.Schema, nil)
			wantVerdicts(t, c.OutputSchema, nil)
		}
	})
}
