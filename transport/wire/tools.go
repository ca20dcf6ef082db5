package wire

import "github.com/go-json-experiment/json/jsontext"

// MethodTools takes a ToolQuery and gives a ToolPage. Unlike a list, it shows
// only what policy lets the caller call, whatever its roles.
const MethodTools = "reach.registry.tools"

// ToolQuery asks for operations in all regions, described as tools for a model.
type ToolQuery struct {
	Service string `json:"service,omitempty"`
	// Name asks for one tool: by its operation if Service is set, and else by its
	// tool name. It is found even if the caller may not call it.
	Name string `json:"name,omitempty"`
	// Among asks for these operations only.
	Among []ToolKey `json:"among,omitempty"`
	// Methods asks for the operations that stand for MCP methods, in place of tools.
	Methods bool `json:"methods,omitzero"`
	// From is where the page starts.
	From ToolKey `json:"from,omitzero"`
}

// ToolKey names an operation.
type ToolKey struct {
	Service   string `json:"service"`
	Operation string `json:"operation"`
}

// ToolPage holds tools in order of service and operation, each once.
type ToolPage struct {
	Tools []Tool `json:"tools"`
	// Next is where the next page starts, if there is one.
	Next ToolKey `json:"next,omitzero"`
	// Unreachable names the regions that could not be asked.
	Unreachable []string `json:"unreachable,omitempty"`
}

// Tool is an operation, in the newest version that the caller may call.
type Tool struct {
	ToolKey
	// Name is unique in the federation.
	Name string `json:"name"`
	// Denied is set, and nothing below it, if no call could be allowed.
	Denied bool `json:"denied,omitzero"`

	Version    string `json:"version,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	SharedID   string `json:"capability,omitempty"`
	Intent     string `json:"intent,omitempty"`
	Idempotent bool   `json:"idempotent,omitzero"`

	// MCP, if set, is all the description there is.
	MCP         *MCPOperation `json:"mcp,omitzero"`
	Description string        `json:"description,omitempty"`
	Input       ToolSchema    `json:"input,omitzero"`
	Output      ToolSchema    `json:"output,omitzero"`
}

// ToolSchema describes a payload or response as an object, which is all that models take.
type ToolSchema struct {
	Schema jsontext.Value `json:"schema,omitzero"`
	// Member names the object's member that holds the value, unless the object is the value.
	Member string `json:"member,omitempty"`
}

// MCPNote is something that an MCP client sent to one hub, for a session or an
// open stream that another may hold.
type MCPNote struct {
	Kind    string         `json:"kind"`
	Session string         `json:"session"`
	ID      string         `json:"id,omitempty"`
	Body    jsontext.Value `json:"body,omitzero"`
}
