package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	orderSchema = `{"type":"object","required":["order_id","kg","to"],"additionalProperties":false,"properties":{
		"order_id":{"type":"string","minLength":1,"description":"Ours"},"kg":{"type":"number","exclusiveMinimum":0,"maximum":30},
		"speed":{"enum":["slow","fast"]},"note":{"type":["string","null"],"maxLength":500},"gift":{"type":"boolean"},
		"to":{"type":"object","properties":{"city":{"type":"string"},"zip":{"type":"integer"}}}}}`
	order = `{"order_id":"o-2027-000000042","kg":2.5,"speed":"fast","gift":false,"to":{"city":"Rotterdam","zip":3011},` +
		`"note":"Please leave the parcel with the neighbours at number twelve if nobody is at home."}`
)

func TestCommonSchemasAllocateNothing(t *testing.T) {
	for text, value := range map[string]jsontext.Value{
		orderSchema: jsontext.Value(order),
		`{"$schema":"http://json-schema.org/draft-07/schema#","items":{"anyOf":[{"$ref":"#/definitions/n"},{"type":"null"}]},
			"definitions":{"n":{"minimum":0.01,"format":"double"}}}`: jsontext.Value(`[0.01, null, 9007199254740993]`),
	} {
		s := mustCompile(t, text)
		if n := testing.AllocsPerRun(10, func() { s.Validate(value) }); n > 0 {
			t.Errorf("%s: %v allocations", text, n)
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	orders := "[" + strings.Repeat(order+",", 1<<20/len(order)) + order + "]"
	unusual := `{"oneOf":[` + orderSchema + `]}`
	for _, c := range [][3]string{
		{"quick/200B", orderSchema, order},
		{"quick/1MiB", `{"items":` + orderSchema + `}`, orders},
		{"library/200B", unusual, order},
		{"library/1MiB", `{"items":` + unusual + `}`, orders},
	} {
		b.Run(c[0], func(b *testing.B) {
			s, value := mustCompile(b, c[1]), jsontext.Value(c[2])
			b.SetBytes(int64(len(value)))
			b.ReportAllocs()
			for b.Loop() {
				if v := s.Validate(value); v != nil {
					b.Fatal(v)
				}
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	for i := 0; b.Loop(); i++ {
		mustCompile(b, fmt.Sprintf(`{"title":"%d",%s`, i, orderSchema[1:]))
	}
}
