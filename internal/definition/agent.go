package definition

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/schema"
	"github.com/agent-reach/reach/transport/wire"
)

// spellOut checks what only the agent form has, and fills in the full form.
func (w *Written) spellOut() *wire.Error {
	form := *w.agent
	switch {
	case form.Protocol != "" && form.Protocol != wire.AgentProtocol:
		return registry.Invalid("/protocol", "%.64q is not a protocol of the agent form; write %s, or leave it out", form.Protocol, wire.AgentProtocol)
	case len(form.Capabilities) == 0:
		return registry.Invalid("/capabilities", "list at least one shared id, such as [stock.check]")
	case form.CAID != "" && form.Endpoint == "":
		return registry.Invalid("/ca_id", "only an https endpoint has a CA; give endpoint, or leave ca_id out")
	}
	form.InputSchema, form.OutputSchema = Schema(form.InputSchema), Schema(form.OutputSchema)
	w.Definition = form.Definition()
	return nil
}

// Schema turns a bare map of properties into a JSON Schema, and passes one that is. A key without a value gives none.
func Schema(written jsontext.Value) jsontext.Value {
	if len(written) == 0 || written.Kind() == 'n' {
		return nil
	}
	return schema.Normalize(written)
}

// agentPointer turns a path in the full form into a pointer into the agent form.
func (w *Written) agentPointer(path []string) string {
	switch {
	case slices.Equal(path, []string{"service"}):
		path = []string{"agent_id"}
	case slices.Equal(path, []string{"transport", "ca_id"}):
		path = path[1:]
	case len(path) > 0 && path[0] == "transport":
		path = []string{"endpoint"}
	case len(path) > 2 && path[0] == "capabilities":
		switch path[2] {
		case "name", "capability":
			path = path[:2]
		case "schema":
			path = schemaPath("input_schema", w.agent.InputSchema, path[3:])
		case "output_schema":
			path = schemaPath("output_schema", w.agent.OutputSchema, path[3:])
		default:
			path = path[2:]
		}
	}
	return "/" + strings.Join(path, "/")
}

// schemaPath leaves out the level that [Schema] put around a bare map of properties.
func schemaPath(key string, written jsontext.Value, within []string) []string {
	if len(within) > 0 && within[0] == "properties" && !slices.Equal(written, Schema(written)) {
		within = within[1:]
	}
	return append([]string{key}, within...)
}
