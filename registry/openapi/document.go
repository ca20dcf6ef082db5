package openapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/toolname"
	"github.com/agent-reach/reach/transport/wire"
)

// extension marks an operation that goes through a hub, and holds what OpenAPI has no words for.
const extension = "x-reach"

const (
	howToCall = "Every operation is a POST to /route on a hub, with a client certificate and a bearer token. " +
		"The part of a path after # only tells operations apart, and is not sent."
	anyHub = `{"url":"https://{hub}","variables":{"hub":{"default":"localhost:8080","description":"The API address of a hub"}}}`

	securitySchemes = `{"certificate":{"type":"mutualTLS"},"token":{"type":"http","scheme":"bearer","bearerFormat":"JWT"}}`
	failureResponse = `{"description":"The call was refused or failed.","content":{"application/json":{"schema":{"type":"object","properties":{` +
		`"ok":{"type":"boolean","const":false},"error":{"type":"string"},"detail":{"type":"string"},` +
		`"executed":{"type":"string","enum":["no","yes","unknown"],"description":"Whether the provider ran the call"},` +
		`"request_id":{"type":"string"},"trace_id":{"type":"string"},"pointer":{"type":"string"}},"required":["ok","error","detail"]}}}}`
)

// Document describes the services, one version of each, as OpenAPI 3.1. Its
// requests go to the hubs at the given API addresses, never to a provider, so
// it shows nothing that a caller may not see. With no hubs, the address is a variable.
func Document(hubs []string, definitions ...*wire.Definition) (jsontext.Value, error) {
	paths, tags, schemas := object(), array(), newBundle(nil, "#/components/schemas/")
	for _, d := range definitions {
		schemas.budget = new(fullBudget)
		tags.items = append(tags.items, object().set("name", text(d.Service)).set("description", optional(d.Description)))
		listed, err := readCapabilities(d)
		if err != nil {
			return nil, err
		}
		for _, op := range listed.operations {
			name := toolname.Of(d.Service, op.Name)
			schemas.prefix = name + "."
			id := name
			if len(definitions) == 1 {
				id = op.Name
			}
			post, err := describe(d, op, id, schemas)
			if err != nil {
				return nil, inOperation(d, op.Name, err)
			}
			paths.set("/route#"+name, object().set("post", post))
		}
	}
	components := object().set("schemas", schemas.named()).
		set("responses", object().set("Failure", literal(failureResponse))).set("securitySchemes", literal(securitySchemes))
	return object().set("openapi", text("3.1.0")).set("info", info(definitions)).set("servers", servers(hubs)).
		set("security", literal(`[{"certificate":[],"token":[]}]`)).
		set("tags", tags).set("paths", paths).set("components", components).json(), nil
}

func info(definitions []*wire.Definition) *node {
	title, version, description := "Agent-Reach services", "1", howToCall
	if len(definitions) == 1 {
		d := definitions[0]
		title, version = d.Service, versionOf(d)
		if d.Description != "" {
			description = d.Description + "\n\n" + howToCall
		}
	}
	return object().set("title", text(title)).set("version", text(version)).set("description", text(description))
}

func versionOf(d *wire.Definition) string { return cmp.Or(d.Version, registry.DefaultVersion) }

func servers(hubs []string) *node {
	if len(hubs) == 0 {
		return array(literal(anyHub))
	}
	list := array()
	for _, hub := range hubs {
		list.items = append(list.items, object().set("url", text("https://"+hub)))
	}
	return list
}

func describe(d *wire.Definition, op *operation, id string, schemas *bundle) (*node, error) {
	input, err := schemas.move(op.input)
	if err != nil {
		return nil, err
	}
	output, err := schemas.move(op.output)
	if err != nil {
		return nil, err
	}
	request := envelope(object().
		set("target_capability", only(d.Service+"."+op.Name)).
		set("version", only(versionOf(d)).set("description", text("Leave it out to let the hub choose the version"))).
		set("payload", input).
		set("request_id", literal(`{"type":"string"}`)).
		set("session_id", literal(`{"type":"string"}`)).
		set("idempotency_key", literal(`{"type":"string"}`)).
		set("timeout_ms", literal(`{"type":"integer","minimum":1}`)), "target_capability", "payload")
	success := envelope(object().
		set("ok", literal(`{"type":"boolean","const":true}`)).
		set("request_id", literal(`{"type":"string"}`)).
		set("response", output), "ok", "request_id", "response")
	return object().set("operationId", text(id)).set("description", optional(op.Description)).
		set("tags", array(text(d.Service))).set(extension, settingsOf(d, op)).
		set("requestBody", object().set("required", literal("true")).set("content", request)).
		set("responses", object().
			set("200", object().set("description", text("The provider's response.")).set("content", success)).
			set("default", literal(`{"$ref":"#/components/responses/Failure"}`))), nil
}

// only uses enum because more generators understand it than const.
func only(value string) *node {
	return object().set("type", text("string")).set("enum", array(text(value)))
}

func envelope(properties *node, required ...string) *node {
	names := array()
	for _, name := range required {
		names.items = append(names.items, text(name))
	}
	schema := object().set("type", text("object")).set("properties", properties).set("required", names)
	return object().set("application/json", object().set("schema", schema))
}

func settingsOf(d *wire.Definition, op *operation) *node {
	settings := object().set("service", text(d.Service)).set("operation", text(op.Name)).set("capability", optional(op.SharedID))
	flags := flagsOf(&op.Capability)
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if *flags[name] {
			settings.set(name, literal("true"))
		}
	}
	return settings
}

func flagsOf(c *wire.Capability) map[string]*bool {
	return map[string]*bool{"idempotent": &c.Idempotent, "once": &c.Once, "sensitive": &c.Sensitive}
}
