package mcpserver

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// statelessRevision has no initialize: each request says what its client can do.
	statelessRevision = "2026-07-28"
	sessionRevision   = "2025-11-25"

	metaRevision     = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaLogLevel     = "io.modelcontextprotocol/logLevel"
	metaServerInfo   = "io.modelcontextprotocol/serverInfo"
	metaSubscription = "io.modelcontextprotocol/subscriptionId"
)

func revisions() []string {
	return []string{statelessRevision, sessionRevision, "2025-06-18", "2025-03-26", "2024-11-05"}
}

// negotiate finds out which rules a request follows, and holds it to them.
func (r *request) negotiate() *fault {
	declared, announced := text(member(r.meta, metaRevision)), r.header.Get(headerRevision)
	revision := max(declared, announced)
	r.stateless = revision >= statelessRevision
	switch {
	case r.stateless && r.header != nil && declared != "" && declared != announced:
		return faultf(codeHeaderMismatch, "the header %s is %.32q, but _meta says %.32q", headerRevision, announced, declared)
	case revision != "" && !slices.Contains(revisions(), revision):
		unknown := faultf(codeUnknownRevision, "the protocol version %.32q is not supported; use one of %s", revision, strings.Join(revisions(), ", "))
		unknown.Data = encode(fields{"supported": revisions(), "requested": revision})
		return unknown
	case !r.stateless:
		return nil
	case declared == "" || member(r.meta, metaCapabilities).Kind() != '{':
		return faultf(codeInvalidParams, "each request of %s needs %s and %s in its _meta", statelessRevision, metaRevision, metaCapabilities)
	default:
		return r.checkHeaders()
	}
}

// finish gives a result the members that the request's revision expects, and none that it does not.
func (r *request) finish(result jsontext.Value) jsontext.Value {
	kind := member(result, "resultType")
	if !r.stateless && kind == nil {
		return result
	}
	finished := make(object, 0, len(result)+128).withAll(result, "resultType", "cacheScope", "ttlMs", "_meta")
	meta := member(result, "_meta")
	if !r.stateless {
		if rest := (object{}).withAll(meta, metaServerInfo); len(rest) > 0 {
			finished = finished.with("_meta", rest.done())
		}
		return finished.done()
	}
	if kind == nil {
		kind = quote("complete")
	}
	if cacheable := strings.HasSuffix(r.method, "/list") || r.method == "resources/read" || r.method == "server/discover"; cacheable && text(kind) == "complete" {
		ttl := member(result, "ttlMs")
		if ttl == nil {
			ttl = jsontext.Value("0")
		}
		// What one caller may see says nothing about the next, whatever the upstream thinks.
		finished = finished.with("ttlMs", ttl).with("cacheScope", quote("private"))
	}
	return finished.with("_meta", meta).with("resultType", kind).done()
}

func (r *request) initialize(ctx context.Context) (jsontext.Value, *fault) {
	capabilities, err := r.capabilities(ctx)
	if err != nil {
		return nil, asFault(err)
	}
	revision := text(member(r.params, "protocolVersion"))
	if !slices.Contains(revisions()[1:], revision) {
		revision = sessionRevision
	}
	r.opened(newSession(member(r.params, "capabilities")))
	return encode(fields{"protocolVersion": revision, "capabilities": capabilities, "serverInfo": r.info()}), nil
}

func (r *request) discover(ctx context.Context) (jsontext.Value, *fault) {
	capabilities, err := r.capabilities(ctx)
	if err != nil {
		return nil, asFault(err)
	}
	return encode(fields{"supportedVersions": revisions(), "capabilities": capabilities, "_meta": fields{metaServerInfo: r.info()}}), nil
}

func (c *client) info() fields {
	return fields{"name": strings.TrimSuffix("reach/"+c.view.Service, "/"), "version": c.version}
}

// capabilities are those of the service shown, as far as the caller may use them.
func (c *client) capabilities(ctx context.Context) (fields, error) {
	capabilities := fields{"tools": fields{"listChanged": !c.view.Search}, "logging": fields{}}
	if c.view.Service == "" {
		return capabilities, nil
	}
	page, err := ask[wire.ToolPage](ctx, c.backend, wire.MethodTools, wire.ToolQuery{Service: c.view.Service, Methods: true})
	for _, operation := range page.Tools {
		if capability := capabilityFor(operation.MCP.Method); capability != "" {
			capabilities[capability] = fields{}
		}
	}
	return capabilities, err
}

// capabilityFor names the capability of a method that is passed on to a service's own server.
func capabilityFor(method string) string {
	switch method {
	case "resources/list", "resources/templates/list", "resources/read":
		return "resources"
	case "prompts/list", "prompts/get":
		return "prompts"
	case "completion/complete":
		return "completions"
	default:
		return ""
	}
}
