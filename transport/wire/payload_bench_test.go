package wire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func BenchmarkPayload(b *testing.B) {
	var orders strings.Builder
	for i := 0; orders.Len() < 64<<10; i++ {
		fmt.Fprintf(&orders, `{"sku":"A-%d","name":"Parcel %s","kg":%d.5,"fragile":%t,"tags":["x","yz"],"to":{"city":"Lyon","zip":"690%d"}},`,
			i*7919, strings.Repeat("ab ", i%7), i%30, i%3 == 0, i%20)
	}
	for name, payload := range map[string]jsontext.Value{
		"records": []byte(`{"orders":[` + orders.String() + `null]}`),
		"text":    []byte(`{"text":"` + strings.Repeat(strings.Repeat("some words ", 9)+`\n`, 650) + `"}`),
	} {
		for reader, read := range map[string]func() bool{
			"library": func() bool { return payload.IsValid() },
			"check":   func() bool { return CheckJSON(payload, 128) == nil },
			"measure": func() bool { return ValueSize(payload) == len(payload) },
		} {
			b.Run(name+"/"+reader, func(b *testing.B) {
				b.SetBytes(int64(len(payload)))
				for b.Loop() {
					if !read() {
						b.Fatal("misread")
					}
				}
			})
		}
	}
}
