package catalog

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/registry/toolname"
	"github.com/agent-reach/reach/transport/wire"
)

// Shelves remembers each version's operations as tools, for as long as the version lives.
type Shelves struct{ byVersion sync.Map }

// shelved is an operation whose schemas are converted when it is first shown.
type shelved struct {
	wire.ToolKey
	name     string
	isMethod bool
	describe func() wire.Tool
}

// of returns a version's operations in order.
func (s *Shelves) of(version *registry.Version) []*shelved {
	key := weak.Make(version)
	if items, ok := s.byVersion.Load(key); ok {
		return items.([]*shelved)
	}
	d := version.Definition
	items := make([]*shelved, len(d.Capabilities))
	for i := range d.Capabilities {
		operation := &d.Capabilities[i]
		items[i] = &shelved{
			ToolKey:  wire.ToolKey{Service: d.Service, Operation: operation.Name},
			name:     toolname.Of(d.Service, operation.Name),
			isMethod: operation.MCP != nil && operation.MCP.Method != "",
			describe: sync.OnceValue(func() wire.Tool { return asTool(d, operation) }),
		}
	}
	slices.SortFunc(items, func(a, b *shelved) int { return compareKeys(a.ToolKey, b.ToolKey) })
	s.byVersion.Store(key, items)
	runtime.AddCleanup(version, s.byVersion.Delete, any(key))
	return items
}

func (s *shelved) answers(query *wire.ToolQuery) bool {
	switch {
	case s.isMethod != query.Methods:
		return false
	case query.Name != "" && query.Service != "":
		return strings.EqualFold(query.Name, s.Operation)
	case query.Name != "":
		return query.Name == s.name
	default:
		return compareKeys(s.ToolKey, query.From) >= 0 && (query.Among == nil || slices.Contains(query.Among, s.ToolKey))
	}
}

func asTool(d *wire.Definition, operation *wire.Capability) wire.Tool {
	tool := wire.Tool{
		ToolKey: wire.ToolKey{Service: d.Service, Operation: operation.Name}, Name: toolname.Of(d.Service, operation.Name),
		Version: d.Version, Namespace: d.Namespace, SharedID: operation.SharedID, Intent: operation.Intent,
		Idempotent: operation.Idempotent, MCP: operation.MCP,
	}
	if tool.MCP != nil {
		return tool
	}
	tool.Description = cmp.Or(operation.Description, d.Description, "Operation "+operation.Name+" of the service "+d.Service+".")
	tool.Input = asObject(operation.Schema)
	// A client fails a result that breaks the schema, so it must not be narrower than the operation's.
	if output := asObject(operation.OutputSchema); output.Member != "" || hasType(operation.OutputSchema) {
		tool.Output = output
	}
	return tool
}

func asObject(schema jsontext.Value) wire.ToolSchema {
	switch parameters, wrapped, err := openapi.Parameters(schema); {
	case err != nil: // It is too intricate to move. The hub still checks calls against it.
		return wire.ToolSchema{Schema: jsontext.Value(`{"type":"object"}`)}
	case wrapped:
		return wire.ToolSchema{Schema: parameters, Member: openapi.WrappedArgument}
	default:
		return wire.ToolSchema{Schema: parameters}
	}
}

func hasType(schema jsontext.Value) bool {
	for name := range wire.Members(schema) {
		if string(name) == "type" {
			return true
		}
	}
	return false
}
