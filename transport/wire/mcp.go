package wire

import "github.com/go-json-experiment/json/jsontext"

// MCPOperation marks an operation that an MCP server serves. Its payload is the
// tool's arguments and its response the whole result, with its content. A
// result with isError is an agent_error, and whole in [Error.Agent].
type MCPOperation struct {
	// Tool is the server's own description of the tool, as it was listed.
	Tool jsontext.Value `json:"tool,omitzero"`
	// Method is set instead for an operation that stands for another MCP
	// method, such as resources/read, and has that name. Its payload is the
	// method's params and its response the result. It is never listed as a tool.
	Method string `json:"method,omitempty"`
}

// MCPProgress is the data of the progress that an MCP operation reports. It is
// a progress notification without its token, or else holds a log message.
type MCPProgress struct {
	Progress jsontext.Value `json:"progress,omitzero"`
	Total    jsontext.Value `json:"total,omitzero"`
	Message  string         `json:"message,omitempty"`
	// Log is the params of notifications/message.
	Log jsontext.Value `json:"log,omitzero"`
}

// MCPMeta is the [Call.Meta] of a call that came from an MCP client.
type MCPMeta struct {
	// Params holds the request's params other than the tool's name and
	// arguments, such as _meta, inputResponses and requestState.
	Params map[string]jsontext.Value `json:"mcp,omitempty"`
}
