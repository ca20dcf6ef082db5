package definition_test

import (
	"fmt"
	"testing"

	"github.com/agent-reach/reach/internal/definition"
)

func TestAQueryMayStandInThePath(t *testing.T) {
	for written, want := range map[string]string{
		`{"path":"/find/{kind}?q={q}&in=a%20b","query":{"n":"1"}}`: "/find/{kind} map[in:a b n:1 q:{q}] true",
		`{"path":"/find?q={q}","query":{"q":"1"}}`:                 "/find?q={q} map[q:1] false",
		`{"path":"/find?q=1&q=2"}`:                                 "/find?q=1&q=2 map[] false",
		`{"path":"/find?q=1#top"}`:                                 "/find?q=1#top map[] false",
	} {
		d, err := definition.Parse([]byte(`{"service":"s","capabilities":[{"name":"plain"},{"name":"find","http":` + written + `}]}`))
		if err != nil {
			t.Fatal(err)
		}
		binding := d.Capabilities[1].HTTP
		if got := fmt.Sprintf("%s %v %t", binding.Path, binding.Query, binding.Check() == nil); got != want {
			t.Errorf("%s became %s, want %s", written, got, want)
		}
	}
}
