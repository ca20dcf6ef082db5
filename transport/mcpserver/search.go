package mcpserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// searchTools is the whole list in search mode.
const searchTools = `{"tools":[{"name":"search",
"description":"Find the tools that can do a task. Gives each one's name, description and input schema, best first. Run one with call.",
"inputSchema":{"type":"object","required":["query"],"properties":{
"query":{"type":"string","description":"The task in a few plain words, such as: track a parcel"},
"limit":{"type":"integer","minimum":1,"maximum":100,"description":"How many tools to give at most. The default is 10."}}},
"annotations":{"readOnlyHint":true,"idempotentHint":true,"openWorldHint":false}},{"name":"call",
"description":"Run a tool that search has found.",
"inputSchema":{"type":"object","required":["name"],"properties":{
"name":{"type":"string","description":"The tool's name, as search gave it"},
"arguments":{"type":"object","additionalProperties":true,"description":"Arguments that fit the tool's input schema"}}}}]}`

func (r *request) callSearchTool(ctx context.Context) (jsontext.Value, *fault) {
	switch name, arguments := text(member(r.params, "name")), member(r.params, "arguments"); name {
	case "call":
		return r.callTool(ctx, arguments)
	case "search":
		found, err := r.search(ctx, arguments)
		if err != nil {
			return refusalResult(wire.Classify(err)), nil
		}
		return plainResult(found, ""), nil
	default:
		return nil, faultf(codeInvalidParams, "there is no tool %.128q; in search mode the tools are search and call", name)
	}
}

func (r *request) search(ctx context.Context, arguments jsontext.Value) (jsontext.Value, error) {
	var query wire.SearchQuery
	if arguments != nil && json.Unmarshal(arguments, &query) != nil {
		return nil, wire.Refuse(wire.InvalidPayload, "query is a string, and limit a whole number")
	}
	if err := query.Check(); err != nil {
		return nil, err
	}
	// Hits repeat across regions, and an admin or a provider finds more than it may call.
	found, err := ask[wire.SearchResult](ctx, r.backend, wire.MethodSearch, wire.SearchQuery{Query: query.Query, Limit: wire.MaxHits})
	if err != nil || len(found.Hits) == 0 {
		return r.showTools(nil).done(), err
	}
	wanted := wire.ToolQuery{}
	for _, hit := range found.Hits {
		wanted.Among = append(wanted.Among, wire.ToolKey{Service: hit.Service, Operation: hit.Operation})
	}
	var tools []wire.Tool
	for more := true; more; more = wanted.From != (wire.ToolKey{}) {
		page, err := ask[wire.ToolPage](ctx, r.backend, wire.MethodTools, wanted)
		if err != nil {
			return nil, err
		}
		tools, wanted.From = append(tools, page.Tools...), page.Next
	}
	slices.SortFunc(tools, func(a, b wire.Tool) int {
		return cmp.Compare(slices.Index(wanted.Among, a.ToolKey), slices.Index(wanted.Among, b.ToolKey))
	})
	tools = tools[:min(len(tools), query.Limit)]
	r.known.forgetChanged(r.view, tools)
	return r.showTools(tools).done(), nil
}
