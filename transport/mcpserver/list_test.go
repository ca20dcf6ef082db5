package mcpserver

import (
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

func TestOlderClientsAreShownOnlySchemasOfObjects(t *testing.T) {
	const sound = `"inputSchema":{"oneOf":[{}],"type":"object"},"outputSchema":{"type":"object"}`
	for listed, older := range map[string]string{
		sound: sound,
		`"inputSchema":{},"outputSchema":{"$ref":"#/$defs/n"}`: `"inputSchema":{"type":"object"},"outputSchema":{"type":"object","$ref":"#/$defs/n"}`,
		`"title":"T","outputSchema":{"type":"array"}`:          `"title":"T","inputSchema":{"type":"object"}`,
	} {
		tool := &wire.Tool{Name: "s__a", MCP: &wire.MCPOperation{Tool: []byte(`{"name":"a",` + listed + `}`)}}
		for stateless, want := range map[bool]string{false: older, true: listed} {
			r := request{client: new(client), stateless: stateless}
			if got := string(r.describe(tool)); got != `{"name":"s__a",`+want+`}` {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}
