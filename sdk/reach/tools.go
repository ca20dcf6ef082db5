package reach

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/registry/toolname"
	"github.com/agent-reach/reach/transport/wire"
)

// Toolbox offers operations to a model as tools, and runs the tool calls that
// it returns. It runs nothing that it did not offer.
type Toolbox struct {
	// Defaults are the settings of each call, such as its Intent, TraceID or Timeout.
	Defaults Call

	client            *Client
	tools             map[string]tool
	openAI, anthropic JSON
}

type tool struct {
	service, operation string
	// wrapped is set if the payload is one argument, rather than all of them.
	wrapped bool
}

// Tools returns the operations of the named services or, with no names, of the whole catalog.
func (c *Client) Tools(ctx context.Context, services ...string) (*Toolbox, error) {
	everything := len(services) == 0
	if everything {
		catalog, err := c.List(ctx, ListQuery{})
		if err != nil {
			return nil, err
		}
		for _, entry := range catalog.Services {
			services = append(services, entry.Service)
		}
	}
	services = slices.Compact(slices.Sorted(slices.Values(services)))
	details, failures := make([]ServiceDetail, len(services)), make([]error, len(services))
	concurrently(len(services), func(i int) { details[i], failures[i] = c.Get(ctx, ServiceQuery{Service: services[i]}) })
	var definitions []*Definition
	for i, err := range failures {
		// A service may leave between the list and its details.
		if err == nil {
			definitions = append(definitions, &details[i].Definition)
		} else if !everything || !errors.Is(err, ServiceNotFound) {
			return nil, err
		}
	}
	return c.toolbox(definitions)
}

// SearchTools returns the operations that [Client.Search] finds, for a catalog too large to offer whole.
func (c *Client) SearchTools(ctx context.Context, query SearchQuery) (*Toolbox, error) {
	query.Schemas = true
	found, err := c.Search(ctx, query)
	if err != nil {
		return nil, err
	}
	var definitions []*Definition
	for i, hit := range found.Hits {
		inAnotherRegion := func(h SearchHit) bool { return h.Service == hit.Service && h.Operation == hit.Operation }
		if !slices.ContainsFunc(found.Hits[:i], inAnotherRegion) {
			operation := Capability{Name: hit.Operation, Description: hit.Description, Schema: hit.Schema}
			definitions = append(definitions, &Definition{Service: hit.Service, Capabilities: []Capability{operation}})
		}
	}
	return c.toolbox(definitions)
}

func (c *Client) toolbox(definitions []*Definition) (t *Toolbox, err error) {
	t = &Toolbox{client: c, tools: map[string]tool{}}
	if t.openAI, err = openapi.Functions(openapi.OpenAI, definitions...); err != nil {
		return nil, err
	}
	if t.anthropic, err = openapi.Functions(openapi.Anthropic, definitions...); err != nil {
		return nil, err
	}
	for _, d := range definitions {
		for _, operation := range d.Capabilities {
			_, wrapped, err := openapi.Parameters(operation.Schema)
			if err != nil {
				return nil, err
			}
			t.tools[ToolName(d.Service, operation.Name)] = tool{d.Service, operation.Name, wrapped}
		}
	}
	return t, nil
}

// ToolName returns the name by which models know an operation, such as shipping__quote.
func ToolName(service, operation string) string { return toolname.Of(service, operation) }

// Run makes one tool call, with the arguments as the model wrote them, and returns its response.
func (t *Toolbox) Run(ctx context.Context, name string, arguments JSON) (JSON, error) {
	tool, ok := t.tools[name]
	if !ok {
		return nil, wire.Refuse(ServiceNotFound, "there is no tool %.128q; use one of those offered", name)
	}
	payload := JSON(bytes.TrimSpace(arguments))
	if tool.wrapped {
		var members map[string]JSON
		err := decode(payload, &members)
		if payload = members[openapi.WrappedArgument]; err != nil || payload == nil {
			return nil, wire.Refuse(InvalidPayload, "the arguments of %s must be a JSON object with the member %q", name, openapi.WrappedArgument)
		}
	}
	call := t.Defaults
	call.Service, call.Operation, call.Capability, call.Payload = tool.service, tool.operation, "", payload
	result, err := t.client.Invoke(ctx, call, nil)
	return result.Response, err
}
