package discovery_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/agent-reach/reach/internal/endpoints/discovery"
	"github.com/agent-reach/reach/transport/wire"
)

func TestFillKeepsWhatItCanAndSettingsSurvive(t *testing.T) {
	tool := new(wire.MCPOperation)
	found := wire.Definition{Description: "found", Capabilities: []wire.Capability{
		{Name: "get stock", MCP: tool},
		{Name: "a b", MCP: tool},
		{Name: "a_b", MCP: tool, Schema: []byte(`{"type":"nonsense"}`)},
		{Name: "Pay", MCP: tool, Idempotent: true, Schema: []byte(`{"type":"object"}`)},
		{Name: "pay", MCP: tool},
		{MCP: tool},
	}}
	written := wire.Definition{Service: "shop", Capabilities: []wire.Capability{{Name: "pay", Once: true}, {Name: "later", Sensitive: true}}}
	d := written
	discovery.Fill(&d, found)
	want := []wire.Capability{{Name: "a_b", MCP: tool}, {Name: "Pay", MCP: tool, Once: true, Schema: []byte(`{"type":"object"}`)}, {Name: "get_stock", MCP: tool}}
	if !reflect.DeepEqual(d.Capabilities, want) || d.Description != "found" || len(d.Notes()) != 6 {
		t.Errorf("got %+v with notes\n%s", d.Capabilities, strings.Join(d.Notes(), "\n"))
	}
	discovery.Fill(&d, wire.Definition{Capabilities: []wire.Capability{{Name: "later"}}})
	if len(d.Capabilities) != 1 || !d.Capabilities[0].Sensitive || !reflect.DeepEqual(d.AsWritten(), written) {
		t.Errorf("after a refresh: %+v", d)
	}
}
