package mcpserver

import (
	"context"
	"encoding/base64"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

func (r *request) listTools(ctx context.Context) (jsontext.Value, *fault) {
	if r.view.Search {
		return jsontext.Value(searchTools), nil
	}
	query := wire.ToolQuery{Service: r.view.Service}
	if cursor := text(member(r.params, "cursor")); cursor != "" {
		if decoded, err := base64.RawURLEncoding.DecodeString(cursor); err != nil || json.Unmarshal(decoded, &query.From) != nil {
			return nil, faultf(codeInvalidParams, "the cursor is not one that this server gave out; start again without it")
		}
	}
	page, err := ask[wire.ToolPage](ctx, r.backend, wire.MethodTools, query)
	if err != nil {
		return nil, asFault(err)
	}
	r.known.forgetChanged(r.view, page.Tools)
	result := r.showTools(page.Tools)
	if page.Next != (wire.ToolKey{}) {
		result = result.with("nextCursor", quote(base64.RawURLEncoding.EncodeToString(encode(page.Next))))
	}
	if len(page.Unreachable) > 0 {
		result = result.with("_meta", encode(fields{metaPrefix + "unreachable": page.Unreachable}))
	}
	return result.done(), nil
}

func (r *request) showTools(tools []wire.Tool) object {
	shown := make([]jsontext.Value, len(tools))
	for i := range tools {
		shown[i] = r.describe(&tools[i])
	}
	return object{}.with("tools", array(shown))
}

func (v View) nameOf(tool *wire.Tool) string {
	if v.Service != "" {
		return tool.Operation
	}
	return tool.Name
}

func (r *request) describe(tool *wire.Tool) jsontext.Value {
	described := make(object, 0, 512).with("name", quote(r.view.nameOf(tool)))
	switch {
	case tool.MCP != nil && r.stateless:
		return described.withAll(tool.MCP.Tool, "name").done()
	case tool.MCP != nil:
		return described.withObjectSchemas(tool.MCP.Tool).done()
	}
	described = described.with("description", quote(tool.Description)).with("inputSchema", tool.Input.Schema).with("outputSchema", tool.Output.Schema)
	if tool.Idempotent {
		described = described.with("annotations", jsontext.Value(`{"idempotentHint":true}`))
	}
	return described.done()
}

// withObjectSchemas adds a server's tool, but for its name. Before 2026-07-28 each schema must say
// that it is of an object, and clients refuse the whole list, of all services, over one that does not.
func (o object) withObjectSchemas(tool jsontext.Value) object {
	o = o.withAll(tool, "name", "inputSchema", "outputSchema")
	input, output := member(tool, "inputSchema"), member(tool, "outputSchema")
	if kind := member(output, "type"); output.Kind() != '{' || kind != nil && text(kind) != "object" {
		return o.with("inputSchema", ofObject(input))
	}
	return o.with("inputSchema", ofObject(input)).with("outputSchema", ofObject(output))
}

func ofObject(schema jsontext.Value) jsontext.Value {
	if text(member(schema, "type")) == "object" {
		return schema
	}
	return object{}.with("type", quote("object")).withAll(schema, "type").done()
}
