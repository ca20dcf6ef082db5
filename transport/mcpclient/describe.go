package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// A server that makes up new cursors for ever is stopped by these.
const (
	maxPages     = 10_000
	maxListBytes = 64 << 20
)

// tool is as much of a tool's description as a gateway acts on.
type tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema"`
	Annotations struct {
		ReadOnly   bool `json:"readOnlyHint"`
		Idempotent bool `json:"idempotentHint"`
	} `json:"annotations"`
}

// Describe returns the server's tools, and the methods for its resources, prompts and completion, as operations.
func (c *Client) Describe(ctx context.Context) (d wire.Definition, err error) {
	err = c.inSession(ctx, func(s *session) error {
		d = wire.Definition{Description: s.server.description(), Discovery: new(wire.Discovery)}
		methods := s.server.methods()
		err := s.listTools(ctx, &d, methods)
		if s.server.Capabilities.Tools == nil && errors.Is(err, wire.AgentError) && !turnedAway(err) {
			err = nil // It was asked only because some servers have tools that they do not declare.
		}
		d.Capabilities = append(d.Capabilities, methods...)
		return err
	})
	return d, err
}

func (g *greeting) description() string {
	var info struct {
		Name        string `json:"name"`
		Title       string `json:"title"`
		Description string `json:"description"`
	}
	_ = json.Unmarshal(g.ServerInfo, &info) // A service needs no description.
	return cmp.Or(g.Instructions, info.Description, info.Title, info.Name)
}

func (g *greeting) methods() (operations []wire.Capability) {
	has := g.Capabilities
	// The first revision has completion, but no way to declare it.
	completes := has.Completions != nil || g.ProtocolVersion == "2024-11-05" && cmp.Or(has.Prompts, has.Resources) != nil
	for _, m := range []struct {
		offered           bool
		name, description string
	}{
		{has.Resources != nil, "resources/list", "List the server's resources."},
		{has.Resources != nil, "resources/templates/list", "List the server's resource templates."},
		{has.Resources != nil, "resources/read", "Read the resource at a uri."},
		{has.Prompts != nil, "prompts/list", "List the server's prompts."},
		{has.Prompts != nil, "prompts/get", "Get a prompt by its name."},
		{completes, "completion/complete", "Complete an argument of a prompt or a resource template."},
	} {
		if m.offered {
			operations = append(operations, wire.Capability{Name: m.name, Description: m.description, Idempotent: true, MCP: &wire.MCPOperation{Method: m.name}})
		}
	}
	return operations
}

// listTools adds each tool to d, except one that has the name of a method.
func (s *session) listTools(ctx context.Context, d *wire.Definition, methods []wire.Capability) error {
	if s.stateless() && s.server.Capabilities.Tools == nil {
		return nil
	}
	note := func(format string, args ...any) {
		d.Discovery.Notes = append(d.Discovery.Notes, fmt.Sprintf(format, args...))
	}
	cursors, names, size, params := map[string]bool{}, map[string]bool{}, 0, object{}
	for {
		result, err := s.ask(ctx, "tools/list", params)
		if err != nil {
			return err
		}
		var page struct {
			Tools      []jsontext.Value `json:"tools"`
			NextCursor string           `json:"nextCursor"`
		}
		if err := json.Unmarshal(result, &page); err != nil {
			return wire.Fail(wire.InvalidResponse, wire.Yes, "the MCP server's list of tools cannot be read: %v", err)
		}
		for _, listed := range page.Tools {
			switch operation, err := asOperation(listed); {
			case err != nil:
				note("the tool %.80q is left out, since its description cannot be read: %.200v", operation.Name, err)
			case slices.ContainsFunc(methods, func(m wire.Capability) bool { return m.Name == wire.FoldOperation(operation.Name) }):
				note("the tool %.80q is left out, since an MCP method has that name", operation.Name)
			case !names[operation.Name]:
				names[operation.Name], d.Capabilities = true, append(d.Capabilities, operation)
			}
		}
		switch size += len(result); {
		case page.NextCursor == "":
			return nil
		case cursors[page.NextCursor]:
			note("the server repeats a cursor in its list of tools, so the listing was stopped there")
			return nil
		case len(cursors) == maxPages || size > maxListBytes:
			return wire.Refuse(wire.TooLarge, "the MCP server's list of tools is over %d pages or %d MiB", maxPages, maxListBytes>>20)
		}
		cursors[page.NextCursor], params = true, object{"cursor": quote(page.NextCursor)}
	}
}

// asOperation sets no output schema, since the tool's describes only a part of the result.
func asOperation(listed jsontext.Value) (wire.Capability, error) {
	var t tool
	err := json.Unmarshal(listed, &t)
	if t.InputSchema.Kind() == 'n' {
		t.InputSchema = nil
	}
	return wire.Capability{
		Name: t.Name, Description: t.Description, Schema: t.InputSchema,
		Idempotent: t.Annotations.ReadOnly || t.Annotations.Idempotent, MCP: &wire.MCPOperation{Tool: listed},
	}, err
}
