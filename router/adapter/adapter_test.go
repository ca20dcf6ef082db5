package adapter

import (
	"bytes"
	"context"
	stdjson "encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// fields reads "a>b c>d".
func fields(moves string) *wire.Transform {
	rule := &wire.Transform{Fields: map[string]string{}}
	for move := range strings.FieldsSeq(moves) {
		from, to, _ := strings.Cut(move, ">")
		rule.Fields[from] = to
	}
	return rule
}

func jq(program string) *wire.Transform { return &wire.Transform{JQ: program} }

func mustCompile(t testing.TB, rule *wire.Transform) *Transform {
	t.Helper()
	compiled, err := Compile(rule)
	if err != nil {
		t.Fatalf("%+v: %v", rule, err)
	}
	return compiled
}

type example struct {
	rule        *wire.Transform
	value, want string
}

func TestApply(t *testing.T) {
	t.Setenv("ADAPTER_SECRET", "x")
	const numbers = `[9007199254740993,123456789012345678901234567890,0.1234567890123456789012345,1.10,1e999]`
	for _, c := range []example{
		{nil, ` 1`, ` 1`},
		{fields("a>b"), `{"z":[1, 2.0],"a":` + numbers + `,"y":"\u0041"}`, `{"z":[1, 2.0],"y":"\u0041","b":` + numbers + `}`},
		{fields("a>b b>a"), `{"a":1,"b":2}`, `{"b":1,"a":2}`},
		{fields("a>b b>c"), `{"a":1,"b":null}`, `{"b":1,"c":null}`},
		{fields("a.b.c>d"), `{"a":{"b":{"c":1}},"e":{}}`, `{"e":{},"d":1}`},
		{fields("a.b>c"), `{"a":{"b":1,"x":2}}`, `{"a":{"x":2},"c":1}`},
		{fields("a>x.a b>x.y.b"), `{"a":1,"b":2,"x":{"k":0}}`, `{"x":{"k":0,"a":1,"y":{"b":2}}}`},
		{fields("a>a.b"), `{"a":1}`, `{"a":{"b":1}}`},
		{fields("a.b>a"), `{"a":{"b":1}}`, `{"a":1}`},
		{fields("id>ID 名>name"), `{"\u0069d":1,"名":2}`, `{"ID":1,"name":2}`},
		{fields("a.b>c.d"), `{ "a": 1, "c": 2 }`, `{ "a": 1, "c": 2 }`},
		{fields("a>b"), `[{"a":1}]`, `[{"a":1}]`},
		{fields("a>b"), ``, ``},
		{jq(`{n: .a}`), `{"a":` + numbers + `}`, `{"n":` + numbers + `}`},
		{jq(`[.[0] + 2, (.[1] | ltrimstr("c_") | tonumber)]`), `[9007199254740993,"c_9007199254740993"]`, `[9007199254740995,9007199254740993]`},
		{jq("\uFEFF# dates\r\n{range: \"\\(.from)~\\(.to)\"}\r\n"), `{"from":"一","to":"<b>"}`, `{"range":"一~<b>"}`},
		{jq(`[env, $ENV.ADAPTER_SECRET, ., nan]`), ``, `[{},null,null,null]`},
		{jq(`setpath(["a",0]; 1) | .b |= 2 | pick(.a, .b)`), `{}`, `{"a":[1],"b":2}`},
	} {
		value := jsontext.Value(c.value)
		got, err := mustCompile(t, c.rule).Apply(t.Context(), value, wire.DefaultLimits())
		if err != nil || string(got) != c.want || string(value) != c.value {
			t.Errorf("%+v on %s: got %s, %v; want %s", c.rule, c.value, got, err, c.want)
		}
	}
}

func TestApplyRefuses(t *testing.T) {
	for _, c := range []example{
		{fields("a>b"), `{"a":1,"b":2}`, `"b" is already there`},
		{fields("a>b"), `{"b":2}`, `use only "a"`},
		{fields("a>orderId"), `{"a":1,"ORDERID":2}`, "already there"},
		{fields("a>x.k"), `{"X":{"\u212a":2}}`, "already there"},
		{fields("a>x.b"), `{"a":1,"X":{}}`, "another case"},
		{fields("a>x.b"), `{"a":1,"x":[]}`, "no object"},
		{fields("a>a.b.c.d.e"), `{"a":1}`, "limits.json_depth"},
		{fields("a>" + strings.Repeat("b", 1000)), `{"a":1}`, "limits.message_bytes"},
		{jq(`empty`), `1`, "no result"},
		{jq(`repeat(1)`), `1`, "more than one"},
		{jq(`1, error("late")`), `1`, "late"},
		{jq(`tonumber`), `"x"`, "jq: "},
		{jq(`error("x" * 100000)`), `1`, "jq: xxx"},
		{jq(`reduce range(80) as $i (0; [., .]) | error`), `1`, "stopped with [["},
		{jq(`halt_error`), `"why"`, "why"},
		{jq(`def f: 1 + f; f`), `1`, "too long"},
		{jq(`def f: try [f] catch f; f`), `1`, "too long"},
		{jq(`reduce range(1e9) as $i (0; [.]) | tojson`), `1`, "too long"},
		{jq(`[range(1e9) | "x" * 1000000 | length]`), `1`, "too long"},
		{jq(`split(".") as $p | null | setpath($p; 1)`), `"` + strings.Repeat(".", 5000) + `"`, "path is longer"},
		{jq(`[range(1000)]`), `1`, "limits.message_bytes"},
		{jq(`[[[[[1]]]]]`), `1`, "limits.json_depth"},
		{jq(`. + 1`), strings.Repeat("9", 20_000), "digits"},
		{jq(`.`), `{"a":`, "EOF"},
	} {
		_, err := mustCompile(t, c.rule).Apply(t.Context(), jsontext.Value(c.value), wire.Limits{MessageBytes: 1000, JSONDepth: 4})
		if err == nil || !strings.Contains(err.Error(), c.want) || len(err.Error()) > 1000 {
			t.Errorf("%+v on %.50s: got %.200v, want %q", c.rule, c.value, err, c.want)
		}
	}
}

func TestApplyEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := mustCompile(t, jq(`until(false; .)`)).Apply(ctx, nil, wire.Limits{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCompileRefuses(t *testing.T) {
	for rule, want := range map[*wire.Transform]string{
		{}:               "empty",
		{JQFile: "a.jq"}: "read by the reach command",
		{JQ: ".", Fields: map[string]string{"a": "b"}}: "either",
		fields("a>c b>C"):              "collide",
		fields("a>c b>c.d"):            "collide",
		fields("a>x a.b>y"):            "lies within",
		fields("a>x.a b>X.b"):          "two ways",
		fields("a..b>c"):               "joined by dots",
		fields("a>"):                   "joined by dots",
		jq("{\n  \"名\": .a,, }"):       `line 2, column 11: unexpected token ","`,
		jq("{a: .a\n"):                 "line 1, column 7: unexpected EOF",
		jq(".tonum |\n tonum"):         "line 2, column 2: function not defined: tonum/0",
		jq("1 + $x"):                   "line 1, column 5: variable not defined",
		jq("input"):                    "not allowed",
		jq(`import "a" as $a; .`):      "reads no files",
		jq(strings.Repeat("(", 1<<20)): "longer than",
	} {
		if _, err := Compile(rule); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80v: got %v, want %q", rule, err, want)
		}
	}
}

func FuzzDecodeAgreesWithTheLibrary(f *testing.F) {
	for _, seed := range []string{` {"a" : [1.10, -2e3, true, false, null, {}, [], ""], "\u00e9\\":{"b":"\",:\n"}} `, `7`, `[{"a":1},{"b":2}`, `{1:]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		got, err := decode(value)
		if !jsontext.Value(value).IsValid() || len(value) > maxNumberBytes {
			return // It must only come to an end.
		}
		var want any
		library := stdjson.NewDecoder(bytes.NewReader(value))
		if library.UseNumber(); library.Decode(&want) != nil || err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %#v, %v; want %#v", value, got, err, want)
		}
	})
}

// A field map that is followed by its inverse gives the value back, and jq's identity keeps it.
func FuzzRoundTrip(f *testing.F) {
	f.Add(`{"a":1,"b":{"c":[2],"d":"\n"},"e":9007199254740993}`)
	f.Add(`{"b":{"c":{}},"x":{"z":0}}`)
	steps := []*Transform{mustCompile(f, fields("a>x.y b.c>a")), mustCompile(f, jq(".")), mustCompile(f, fields("x.y>a a>b.c"))}
	withoutEmptyParents := mustCompile(f, jq(`if type == "object" then del((.x, .b) | select(. == {})) end`))
	f.Fuzz(func(t *testing.T, text string) {
		value := jsontext.Value(text)
		want, err := withoutEmptyParents.Apply(t.Context(), value, wire.Limits{})
		if err != nil || !value.IsValid() {
			return
		}
		for _, step := range append(steps, withoutEmptyParents) {
			if value, err = step.Apply(t.Context(), value, wire.Limits{}); err != nil {
				return
			}
		}
		if string(value) != string(want) {
			t.Errorf("got %s, want %s", value, want)
		}
	})
}

func BenchmarkApply(b *testing.B) {
	const item = `{"sku":"A-100","count":2,"price":19.99,"note":"Leave it with the neighbours at number twelve"}`
	for kind, rule := range map[string]*wire.Transform{
		"fields": fields("order_id>orderId customer.id>customer_id"),
		"jq":     jq(`{orderId: .order_id, customer_id: (.customer.id | ltrimstr("c_") | tonumber), items}`),
	} {
		for size, items := range map[string]int{"200B": 0, "1MiB": 1 << 20 / len(item)} {
			b.Run(kind+"/"+size, func(b *testing.B) {
				compiled := mustCompile(b, rule)
				value := jsontext.Value(`{"order_id":9007199254740993,"customer":{"id":"c_42","name":"Ada Lovelace"},"items":[` + strings.Repeat(item+",", items) + item + `]}`)
				b.SetBytes(int64(len(value)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := compiled.Apply(b.Context(), value, wire.DefaultLimits()); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
