package derive_test

import (
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/agent-reach/reach/registry/schema"
	"github.com/agent-reach/reach/sdk/reach/internal/derive"
)

type (
	tree struct {
		Name     string `json:"name"`
		Children []tree `json:"children,omitempty"`
		Parent   *tree  `json:"parent"`
	}
	forest map[string]forest
	octet  byte
	base   struct {
		ID     int `json:"id"`
		Hidden int `json:"hidden"`
		Tie    int
	}
	Extra struct {
		Note string `json:"note"`
		Tie  string
	}
	everything struct {
		base
		*Extra
		Hidden  string            `json:"hidden"`
		Skipped int               `json:"-"`
		Quoted  int64             `json:"quoted,string"`
		Count   uint8             `json:"count,omitzero"`
		Ratio   *float64          `json:"ratio"`
		Bytes   []byte            `json:"bytes"`
		Octets  []octet           `json:"octets"`
		Pair    [2]bool           `json:"pair"`
		ByID    map[int]*string   `json:"by_id"`
		When    time.Time         `json:"when"`
		Address netip.Addr        `json:"address"`
		Big     *big.Int          `json:"big"`
		Any     any               `json:"any"`
		Raw     jsontext.Value    `json:"raw"`
		Tree    tree              `json:"tree"`
		Forest  forest            `json:"forest"`
		Rest    map[string]string `json:",embed"` //nolint:staticcheck // It does not know this option of the codec.
	}
)

func compile(t *testing.T, raw jsontext.Value, err error) *schema.Schema {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := schema.Compile(raw)
	if err != nil {
		t.Fatalf("%v in %s", err, raw)
	}
	return compiled
}

// The codec is the judge: what it reads must pass one schema, and what it then writes the other.
func TestSchemasRefuseNothingThatTheCodecTakes(t *testing.T) {
	raw, err := derive.Input(reflect.TypeFor[everything]())
	input := compile(t, raw, err)
	raw, err = derive.Output(reflect.TypeFor[everything]())
	output := compile(t, raw, err)
	names := []string{
		"id", "hidden", "Tie", "note", "Skipped", "quoted", "count", "ratio", "bytes", "octets", "pair", "by_id",
		"when", "address", "big", "any", "raw", "tree", "forest", "other",
	}
	values := []string{
		`null`, `true`, `7`, `-7`, `1.5`, `123456789012345678901234567890`, `""`, `"7"`, `"aGk="`, `"::1"`, `"2020-01-02T03:04:05Z"`,
		`[]`, `[1,null]`, `[true,null]`, `{}`, `{"1":null,"2":"b"}`, `{"a":{"b":null}}`, `{"children":[null,{"parent":{"name":"根"}}]}`,
	}
	taken := 0
	for _, name := range names {
		for _, value := range values {
			payload := jsontext.Value(`{"` + name + `":` + value + `}`)
			var decoded everything
			if json.Unmarshal(payload, &decoded) != nil {
				continue
			}
			taken++
			if violation := input.Validate(payload); violation != nil {
				t.Errorf("the payload %s is refused: %s", payload, violation)
			}
			response, err := json.Marshal(decoded)
			if violation := output.Validate(response); err != nil || violation != nil {
				t.Errorf("the response %s is refused: %v %v", response, violation, err)
			}
		}
	}
	if taken < 3*len(names) {
		t.Errorf("the codec took only %d payloads", taken)
	}
}

func TestOutputFitsAnyValue(t *testing.T) {
	type order struct {
		*Extra
		Lines  []map[string]*uint16
		Totals map[int8][]byte `json:"totals,omitempty"`
		Flag   **bool
	}
	raw, err := derive.Output(reflect.TypeFor[*order]())
	output := compile(t, raw, err)
	rapid.Check(t, func(t *rapid.T) {
		response, err := json.Marshal(rapid.Make[*order]().Draw(t, "order"))
		if violation := output.Validate(response); err != nil || violation != nil {
			t.Fatalf("%s is refused: %v %v", response, violation, err)
		}
	})
}

func TestSchemasAsWritten(t *testing.T) {
	type parcel struct {
		Kg float64  `json:"kg" description:"Gross weight" reach:"required"`
		To []string `json:"to,omitempty"`
	}
	const node = `{"$ref":"#/$defs/type1"}`
	for _, c := range []struct {
		derive func(reflect.Type) (jsontext.Value, error)
		of     reflect.Type
		want   string
	}{
		{derive.Input, reflect.TypeFor[*parcel](), `{"type":"object","properties":{"kg":{"type":"number","description":"Gross weight"},` +
			`"to":{"type":["array","null"],"items":{"type":["string","null"]}}},"required":["kg"]}`},
		{derive.Output, reflect.TypeFor[parcel](), `{"type":"object","properties":{"kg":{"type":"number","description":"Gross weight"},` +
			`"to":{"type":"array","items":{"type":"string"}}},"required":["kg"]}`},
		{derive.Output, reflect.TypeFor[forest](), `{"type":"object","additionalProperties":` + node +
			`,"$defs":{"type1":{"type":"object","additionalProperties":` + node + `}}}`},
		{derive.Input, reflect.TypeFor[struct{}](), `{"type":"object"}`},
		{derive.Input, reflect.TypeFor[map[string]any](), `{"type":"object"}`},
		{derive.Input, reflect.TypeFor[any](), ""},
		{derive.Output, reflect.TypeFor[jsontext.Value](), ""},
	} {
		if got, err := c.derive(c.of); err != nil || string(got) != c.want {
			t.Errorf("%s gave %s, %v", c.of, got, err)
		}
	}
}
