package strictfile_test

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"github.com/agent-reach/reach/internal/strictfile"
)

type common struct {
	Version string `json:"version"`
}

type operation struct {
	common
	Name    string        `json:"name"`
	Timeout time.Duration `json:"timeout"`
}

// wrapped decodes itself, as types with a short form do.
type wrapped operation

func (w *wrapped) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, (*operation)(w), json.RejectUnknownMembers(true))
}

type service struct {
	common
	Name       string            `json:"name"`
	Count      int               `json:"count"`
	Export     *bool             `json:"export"`
	Level      slog.Level        `json:"level"`
	Labels     map[string]string `json:"labels"`
	Operations []operation       `json:"operations"`
	Wrapped    *wrapped          `json:"wrapped"`
	Schema     jsontext.Value    `json:"schema"`
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := service{
		common: common{"1.10"}, Name: "库存", Count: 10, Export: new(false), Level: slog.LevelWarn,
		Labels:     map[string]string{"404": "true", "day": "2026-01-02"},
		Operations: []operation{{common{"2.0"}, "no", 48 * time.Hour}}, Wrapped: &wrapped{common: common{"3.0"}},
	}
	syntaxes := map[string]string{
		"yaml": "# c\n\nversion: 1.10\nname: 库存\ncount: 010\nexport: no\nlevel: warn\nlabels: {404: true, day: 2026-01-02}\n" +
			"operations:\n- {version: 2.0, name: no, timeout: 2d}\nwrapped: {version: 3.0}\n---\n",
		"flow": "{version: 1.10, name: 库存, count: 0xA, export: false, level: warn, labels: {404: true, day: 2026-01-02},\n" +
			" operations: [{version: 2.0, name: no, timeout: 48h}], wrapped: {version: 3.0}}",
		"json": "\n{\n\t\"version\": \"1.10\", \"name\": \"\\u5e93存\", \"count\": 10, \"export\": false, \"level\": \"warn\",\n\t" +
			`"labels": {"404": "true", "day": "2026-01-02"}, "operations": [{"version": "2.0", "name": "no", "timeout": "48h"}], "wrapped": {"version": "3.0"}}`,
	}
	utf16 := func(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
		encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
		return encoded
	}
	for syntax, text := range syntaxes {
		for form, saved := range map[string]string{
			"clean": text, "bom": "\uFEFF" + text, "crlf": strings.ReplaceAll(text, "\n", "\r\n"),
			"utf16le": utf16(text, unicode.LittleEndian, unicode.UseBOM), "utf16be": utf16(text, unicode.BigEndian, unicode.UseBOM),
			"utf16 bare": utf16(text, unicode.LittleEndian, unicode.IgnoreBOM),
		} {
			var got service
			if err := strictfile.Decode("f", []byte(saved), &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %s: %+v, %v", syntax, form, got, err)
			}
		}
	}
}

func TestRawValuesKeepDigitsAndOrder(t *testing.T) {
	for text, want := range map[string]string{
		"{z: 9007199254740993, a: 123456789012345678901234567890, m: 1.10, e: 1e999}": `{"z":9007199254740993,"a":123456789012345678901234567890,"m":1.10,"e":1e999}`,
		"[+1, .5, -.5, 1., 1_000, 0o17, 0, 0.0, 007, -0]":                             `[1,0.5,-0.5,1,1000,15,0,0.0,7,-0]`,
		"[2026-01-02, no, True, ~, '1', !!str 2, 1.2.3, a<b, <<]":                     `["2026-01-02","no",true,null,"1","2","1.2.3","a<b","<<"]`,
		"[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {w: 0, <<: [*a, *b], x: 3}, *b]":          `[{"x":1,"y":1},{"y":2,"z":2},{"w":0,"y":1,"z":2,"x":3},{"y":2,"z":2}]`,
	} {
		var got service
		if err := strictfile.Decode("f", []byte("schema: "+text), &got); err != nil || string(got.Schema) != want {
			t.Errorf("%s: %s, %v", text, got.Schema, err)
		}
	}
}

func bomb(level string) string {
	text := "schema:\n  a0: &a0 {k: v}\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("  a%d: &a%d "+level+"\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"f", "name: a\nverzion: 1", `f:2: unknown key "verzion"; did you mean "version"?`},
		{"f", "Name: a", `f:1: unknown key "Name"; did you mean "name"?`},
		{"f", "operations:\n- name: a\n- name: b\n  timeout_ms: 1", `f:4: operations[1]: unknown key "timeout_ms"; did you mean "timeout"?`},
		{"f", "wrapped:\n  name: a\n  namme: b", `f:3: wrapped: unknown key "namme"; did you mean "name"?`},
		{"f", "operations: [{zzzzzzzz: 1}]", `(valid keys: name, timeout, version)`},
		{"f", "\n{\"operations\": [{},\n{\"name\": \"a\",\n\"nam\": 1}]}", `f:4: operations[1]: unknown key "nam"; did you mean "name"?`},
		{"f", "name: a\nschema:\n  k: 1\n  k: 2", `f:4: duplicate key "k"`},
		{"f", "{\"schema\": {\"k\": 1,\n\"k\": 2}}", `f:2: duplicate key "k"`},
		{"f", "name: a\ncount: many", `f:2: count: expected a whole number, not text`},
		{"f", "count: 1.5", `f:1: count: expected a whole number, not 1.5`},
		{"f", "count: 99999999999999999999", `f:1: count: value out of range`},
		{"f", "count: .inf", `f:1: .inf is not a number that JSON can hold`},
		{"f", "\noperations: {name: a}", `f:2: operations: expected a list, not keys and values`},
		{"f", "{\"operations\": [{},\n\n 7]}", `f:3: operations[1]: expected keys and values, not a number`},
		{"f", "operations:\n- timeout: 30", `f:2: operations[0].timeout: expected a duration`},
		{"f", "\nlevel: loud", `f:2: level: `},
		{"f", "- a", `f:1: expected keys and values, not a list`},
		{"f", "name: !include x", `f:1: the YAML tag !include`},
		{"f", "name: {{ x }}", `f:1: a key must be text`},
		{"f", "labels:\n\ta: b", `line 2 is indented with a tab`},
		{"f", "name: a\nname b: c: d", `f:2: invalid YAML`},
		{"f.json", "{\n\"name\": \"a\",\n}", `invalid JSON`},
		{"f", "{\n\"name\": \"a\"", `f:2: invalid JSON: the file ends too early`},
		{"f", "count: 1\nname: \xbf\xe2\xb4\xe6", `f:2: this line is not UTF-8`},
		{"f", "# nothing\n", `f: the file is empty`},
		{"f", "name: a\n---\nname: b", `f:3: a second document`},
		{"f", "schema: &a [*a]", `refer to itself`},
		{"f", "schema: &a {<<: *a}", `refer to itself`},
		{"f", bomb("[%s]"), `aliases make this file far larger`},
		{"f", bomb("{<<: [%s]}"), `aliases make this file far larger`},
	} {
		err := strictfile.Decode(c.name, []byte(c.text), &service{})
		if _, ok := errors.AsType[*strictfile.Error](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q:\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestDocumentsKnowTheirLines(t *testing.T) {
	for _, text := range []string{
		"name: a\n---\nlabels: {a/b: c}\noperations:\n- name: x\n- version: '1'\n  name: y\n",
		"{\"name\": \"a\"}\n\n{\"labels\": {\"a/b\": \"c\"},\n\"operations\": [\n{\"name\": \"x\"},\n{\"version\": \"1\",\n\"name\": \"y\"}]}",
	} {
		docs, err := strictfile.Documents("f", []byte(text))
		if err != nil || len(docs) != 2 {
			t.Fatalf("%d documents, %v", len(docs), err)
		}
		if !docs[0].Has("name") || docs[1].Has("name") || !docs[1].Has("operations") {
			t.Errorf("Has is wrong for %q", text)
		}
		for pointer, want := range map[string]int{
			"": 3, "/absent": 3, "/labels/a~1b": 3, "/operations": 4, "/operations/9": 4,
			"/operations/0": 5, "/operations/1/absent": 6, "/operations/1/name": 7, "/operations/1/name/deeper": 7,
		} {
			if got := docs[1].Line(pointer); got != want {
				t.Errorf("Line(%q) = %d, want %d, in %q", pointer, got, want, text)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"name: a\ncount: 0x1", `{"schema": [1, {"a": null}]} []`, "a: &a {b: 1.}\nc: {<<: *a}\n---\n- *a", "\xff\xfea\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		docs, err := strictfile.Documents("f", data)
		faults := []error{err}
		for _, doc := range docs {
			var raw jsontext.Value
			if err := doc.Decode(&raw); err == nil && !raw.IsValid() {
				t.Errorf("decoded to invalid JSON: %s", raw)
			} else if _, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
				t.Errorf("converted to invalid JSON: %v", err)
			}
			if line := doc.Line("/schema/1/a"); line < 1 {
				t.Errorf("line %d", line)
			}
			faults = append(faults, doc.Decode(&service{}))
		}
		for _, err := range faults {
			if _, ok := errors.AsType[*strictfile.Error](err); err != nil && !ok {
				t.Errorf("error without a place: %v", err)
			}
		}
	})
}

func BenchmarkLargeJSON(b *testing.B) {
	const item = `{"name": "quote", "version": "1.10", "timeout": "30s"}`
	data := []byte(`{"operations": [` + strings.Repeat(item+",\n", 100_000) + item + `]}`)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if err := strictfile.Decode("f", data, &service{}); err != nil {
			b.Fatal(err)
		}
	}
}
