package schema

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func mustCompile(t testing.TB, text string) *Schema {
	t.Helper()
	s, err := Compile(jsontext.Value(text))
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return s
}

// verdict is empty for a value that fits.
func verdict(s *Schema, value string) string {
	if v := s.Validate(jsontext.Value(value)); v != nil {
		return v.String()
	}
	return ""
}

func TestValidate(t *testing.T) {
	const (
		parcel = `{"type":"object","properties":{"kg":{"type":"number","maximum":30.5},"a/b":{"items":{"type":"string"}}},"required":["kg"],"additionalProperties":false}`
		tree   = `{"allOf":[{"required":["id"]},{"properties":{"kids":{"items":{"$ref":"#"}}}}]}`
		pets   = `{"$ref":"#/$defs/pet","$defs":{"pet":{"required":["name"],"oneOf":[{"$ref":"#/$defs/cat"}]},"cat":{"allOf":[{"$ref":"#/$defs/pet"},{"required":["lives"]}]}}}`
		union  = `{"oneOf":[{"type":"null"},{"properties":{"kind":{"const":"card"}},"required":["pan"]},{"properties":{"kind":{"const":"bank"},"iban":{"minLength":5}}}]}`
	)
	for _, c := range [][3]string{
		{parcel, `{"kg":2}`, ""},
		{parcel, ``, "must be object, not null"},
		{parcel, `{"x":1}`, `missing required property "kg"`},
		{parcel, `{"kg":31}`, "at /kg: must be at most 30.5"},
		{parcel, `{"k\u0067":"secret"}`, "at /kg: must be number, not string"},
		{parcel, `{"kg":1,"z":1,"y":1}`, "at /y: is not a property that the schema allows"},
		{parcel, `{"kg":1,"a/b":["","",2,"","","","","","","",3]}`, "at /a~1b/2: must be string, not number"},
		{tree, `{"id":1,"kids":[{"id":2,"kids":[{"id":3}]}]}`, ""},
		{tree, `{"id":1,"kids":[{"id":2,"kids":[{}]}]}`, `at /kids/0/kids/0: missing required property "id"`},
		{pets, `{"name":"Tom","lives":9}`, ""},
		{pets, `{"name":"Tom"}`, `missing required property "lives"`},
		{`{"$ref":"#"}`, `1`, ""},
		{union, `{"kind":"bank","iban":"x"}`, "at /iban: must have 5 or more characters"},
		{union, `{"kind":"card"}`, `missing required property "pan"`},
		{union, `{"kind":"cash","pan":1}`, `at /kind: must be one of "card", "bank"`},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `1`, "must be null or string, not number"},
		{`{"properties":{"a":{"propertyNames":{"maxLength":1}},"b":{},"c":{}}}`, `{"a":{"xy":1},"b":1,"c":1}`, "at /a/xy: has a name that is not allowed here"},
		{`{"maximum":9007199254740992}`, `9007199254740993`, "must be at most 9007199254740992"},
		{`{"const":9007199254740993}`, `9007199254740992`, "must be 9007199254740993"},
		{`{"multipleOf":0.01}`, `19.99`, ""},
		{`{"type":"integer","minimum":0,"multipleOf":8}`, `1e99999999999999999999`, ""},
		{`{"maximum":1e400}`, `1e999999999`, "must be at most 1" + strings.Repeat("0", 383) + "…"},
		{`{"type":"integer"}`, `1e-999999999`, "must be integer, not number"},
		{`{"items":{"minimum":0}}`, `[` + strings.Repeat("7", 2000) + `]`, "at /0: has more than 1000 digits, too many to check; use a string"},
		{`{"uniqueItems":true}`, `[{"a":1,"b":[10]},2,{"b":[1e1],"a":1.0}]`, "must have unique items, but 0 and 2 are equal"},
		{`{"pattern":"^(?=.*\\d)\\p{L}+\\d$"}`, `"库存1"`, ""},
		{`{"pattern":"^(?!admin)"}`, `"admin"`, "must match the pattern ^(?!admin)"},
		{`{"maxLength":2}`, `"库\ud83d\ude00"`, ""},
		{`{"format":"email","not":false}`, `"no"`, ""},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"format":"email"},{"type":"null"}]}`, `["no",1]`, "at /1: must be null, not number"},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","minimum":1,"exclusiveMinimum":true}`, `1`, "must be more than 1"},
	} {
		if got := verdict(mustCompile(t, c[0]), c[1]); got != c[2] {
			t.Errorf("%s\non %.80s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestNoSchemaAcceptsEverything(t *testing.T) {
	if s := mustCompile(t, ""); s != nil || verdict(s, "1") != "" {
		t.Error("an empty schema is not nil, or refuses a value")
	}
}

func TestFaultsPointIntoTheSchema(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a reference was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{`{"properties":{"a":{"type":"strng"}}}`, "/properties/a/type", `"string"`},
		{`{"required":"a"}`, "/required", "must be array"},
		{`{"pattern":"("}`, "/pattern", "regex"},
		{`{"items":{"$ref":"#/$defs/库存"}}`, "/items/$ref", "nothing at"},
		{`{"items":{"$ref":"#gone"}}`, "/items/$ref", "nothing at"},
		{`{"items":{"$ref":"other.json#/a"}}`, "/items/$ref", `"other.json" is outside`},
		{fmt.Sprintf(`{"$ref":%q}`, "file://"+filepath.ToSlash(file)), "/$ref", "reads no file"},
		{fmt.Sprintf(`{"$ref":%q}`, server.URL+"/a"), "/$ref", "reads no file"},
		{fmt.Sprintf(`{"$schema":%q}`, server.URL+"/a"), "/$schema", "no known draft"},
		{`{"maximum":1e999999999}`, "/maximum", "exponent"},
		{`"string"`, "", "must be boolean or object"},
		{`{"type":`, "/type", "not valid JSON"},
		{strings.Repeat(`{"not":`, 300) + "{}" + strings.Repeat("}", 300), "", "nests deeper"},
	} {
		_, err := Compile(jsontext.Value(c[0]))
		if fault, _ := errors.AsType[*Fault](err); fault == nil || fault.Pointer != c[1] || !strings.Contains(fault.Message, c[2]) {
			t.Errorf("%.80s: got %v, want %q at %q", c[0], err, c[2], c[1])
		}
	}
}

func TestCostlyValuesAreGivenUp(t *testing.T) {
	nested := strings.Repeat("[", 60) + "1" + strings.Repeat("]", 60)
	for _, c := range [][3]string{
		{`{"type":"array","anyOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`, nested, "too costly"},
		{`{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`, nested, "too costly"},
		{`{"$ref":"inner","$defs":{"used":{"$dynamicAnchor":"x","allOf":[{"items":{"$dynamicRef":"inner#x"}},{"items":{"$dynamicRef":"inner#x"}}]},
			"inner":{"$id":"inner","$dynamicRef":"#x","$defs":{"x":{"$dynamicAnchor":"x"}}}}}`, nested, "too costly"},
		{`{"not":{"pattern":"^(?=a)(a+)+$"}}`, `"` + strings.Repeat("a", 60) + `!"`, "takes too long"},
	} {
		s := mustCompile(t, c[0])
		if got := verdict(s, c[1]); !strings.Contains(got, c[2]) {
			t.Errorf("%s: got %q", c[0], got)
		}
		if got := verdict(s, `{}`); strings.Contains(got, c[2]) {
			t.Errorf("%s: the next value got %q", c[0], got)
		}
	}
}

func TestOnlyTheFirstBadItemIsKept(t *testing.T) {
	s, value := mustCompile(t, `{"items":{"type":"string"}}`), jsontext.Value("["+strings.Repeat("null,", 10_000)+"0]")
	if n := testing.AllocsPerRun(1, func() { s.Validate(value) }); n > 30_000 {
		t.Errorf("10,000 bad items took %v allocations", n)
	}
}

// The library hashes all of these items alike, and would compare each with each.
func TestUniqueItemsOnALargeArray(t *testing.T) {
	items := make([]string, 1<<13)
	for i := range items {
		items[i] = "[" + strings.NewReplacer("0", "-1,", "1", "1,").Replace(fmt.Sprintf("%013b", i)) + "0]"
	}
	if got := verdict(mustCompile(t, `{"uniqueItems":true}`), "["+strings.Join(items, ",")+"]"); got != "" {
		t.Error(got)
	}
}

func TestSchemasAreSharedAndSafeToShare(t *testing.T) {
	const text = `{"items":{"oneOf":[{"type":"string"},{"multipleOf":2}]}}`
	s := mustCompile(t, text)
	if mustCompile(t, text) != s {
		t.Error("one text was compiled twice")
	}
	var callers sync.WaitGroup
	for range 32 {
		callers.Go(func() {
			for i := range 100 {
				if got := verdict(s, fmt.Sprintf("[2,%d]", i)); (got == "") != (i%2 == 0) {
					t.Errorf("%d got %q", i, got)
				}
			}
		})
	}
	callers.Wait()
}

func TestNormalize(t *testing.T) {
	for _, schema := range []string{
		``, `{}`, `true`, `{"a":`, `{"type":"string"}`, `{"type":"object","description":"An order"}`, `{"description":"Anything"}`,
		`{"properties":{"type":{"type":"string"}}}`, `{"type":"array","items":{"type":"string"}}`, `{"$ref":"#/$defs/a","a":{}}`,
		`{"required":["a"]}`, `{"type":"number","unit":"kg"}`, `{"type":"object","properties":{},"ui":{}}`, `{"type":"string","example":"string"}`,
		`{"type":["string","null"]}`, `{"additionalProperties":{"type":"string"}}`, `{"type":"objct"}`,
	} {
		if got := string(Normalize(jsontext.Value(schema))); got != schema {
			t.Errorf("the schema %s became %s", schema, got)
		}
	}
	for bare, properties := range map[string]string{
		`{"sku":"string","n":{"minimum":1}}`:       `{"sku":{"type":"string"},"n":{"minimum":1}}`,
		`{"type":"string","sku":"string"}`:         `{"type":{"type":"string"},"sku":{"type":"string"}}`,
		`{"type":"string","description":"string"}`: `{"type":{"type":"string"},"description":{"type":"string"}}`,
		`{"type":{"enum":["a"]}}`:                  `{"type":{"enum":["a"]}}`,
		`{"description":{"type":"string"}}`:        `{"description":{"type":"string"}}`,
		`{"items":{"type":"array"}}`:               `{"items":{"type":"array"}}`,
		`{"properties":{"type":"object"}}`:         `{"properties":{"type":"object"}}`,
		`{"required":"boolean","id":"integer"}`:    `{"required":{"type":"boolean"},"id":{"type":"integer"}}`,
		`{"to":{"city":"string"}}`:                 `{"to":{"type":"object","properties":{"city":{"type":"string"}}}}`,
		`{"sku":"strng"}`:                          `{"sku":{"type":"strng"}}`,
	} {
		if got := string(Normalize(jsontext.Value(bare))); got != `{"type":"object","properties":`+properties+`}` {
			t.Errorf("the map %s became %s", bare, got)
		}
	}
}
