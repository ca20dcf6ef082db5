package mcpclient

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/agent-reach/reach/transport/wire"
)

// target is what an operation stands for at the server.
type target struct {
	capability *wire.Capability
	method     string
	// tool is the quoted name of the tool, and nil for another method.
	tool jsontext.Value
	// mirrored are the arguments that are repeated in headers.
	mirrored []mirrored
}

type mirrored struct {
	header string
	path   []string
}

// property is as much of a schema as says which arguments are mirrored.
type property struct {
	Header     string `json:"x-mcp-header"`
	Properties object `json:"properties"`
}

func (c *Client) target(operation string) *target {
	var capability *wire.Capability
	if c.config.Capabilities != nil {
		capability = c.config.Capabilities(operation)
	}
	if capability == nil || capability.MCP == nil {
		return &target{method: methodCall, tool: quote(operation)}
	}
	known, _ := c.targets.Load(capability.Name)
	if t, ok := known.(*target); ok && t.capability == capability {
		return t
	}
	t := &target{capability: capability, method: capability.MCP.Method}
	if t.method == "" {
		var listed tool
		_ = json.Unmarshal(capability.MCP.Tool, &listed) // One written by hand may lack even the name.
		t.method, t.tool = methodCall, quote(cmp.Or(listed.Name, capability.Name))
		t.findMirrored(listed.InputSchema, nil)
	}
	c.targets.Store(capability.Name, t)
	return t
}

func (t *target) findMirrored(schema jsontext.Value, path []string) {
	var p property
	if json.Unmarshal(schema, &p) != nil {
		return
	}
	if len(path) > 0 && httpguts.ValidHeaderFieldName(p.Header) {
		t.mirrored = append(t.mirrored, mirrored{"Mcp-Param-" + p.Header, path})
	}
	for name, inner := range p.Properties {
		t.findMirrored(inner, append(slices.Clip(path), name))
	}
}

// params returns a call's params, and apart from them their _meta, which may be nil.
func (t *target) params(call *wire.Call) (params, meta object, err error) {
	payload := call.Payload
	if len(payload) == 0 || payload.Kind() == 'n' {
		payload = jsontext.Value("{}")
	}
	if t.tool != nil {
		params = object{"name": t.tool, "arguments": payload}
	}
	if payload.Kind() != '{' || t.tool == nil && json.Unmarshal(payload, &params) != nil {
		return nil, nil, wire.Refuse(wire.InvalidPayload, `an MCP server takes a JSON object, such as {"name": "value"}`)
	}
	var beside wire.MCPMeta
	if len(call.Meta) > 0 && json.Unmarshal(call.Meta, &beside) == nil {
		// Any other member could stand in for one that policy and validation have looked at.
		for _, name := range []string{"_meta", "inputResponses", "requestState"} {
			if value := beside.Params[name]; value != nil {
				params[name] = value
			}
		}
	}
	if written := params["_meta"]; written != nil && json.Unmarshal(written, &meta) != nil {
		return nil, nil, wire.Refuse(wire.InvalidPayload, "_meta must be a JSON object")
	}
	return params, withTrace(meta, call), nil
}

// withTrace puts the call's trace context in place of the one that its caller
// wrote. A server that runs as a command has no headers to find it in.
func withTrace(meta object, call *wire.Call) object {
	for name, value := range map[string]string{"traceparent": call.Traceparent, "tracestate": call.Tracestate} {
		if value == "" {
			delete(meta, name)
			continue
		}
		if meta == nil {
			meta = object{}
		}
		meta[name] = quote(value)
	}
	return meta
}

// header repeats parts of a stateless request for the sake of what stands in front of the server.
func (t *target) header(params object) http.Header {
	header := http.Header{}
	name := params["name"]
	if t.method == "resources/read" {
		name = params["uri"]
	}
	setMirror(header, "Mcp-Name", name)
	for _, m := range t.mirrored {
		value := params["arguments"]
		for _, step := range m.path {
			var members object
			_ = json.Unmarshal(value, &members) // What is no object has no such member.
			value = members[step]
		}
		setMirror(header, m.header, value)
	}
	return header
}

func setMirror(header http.Header, name string, value jsontext.Value) {
	const prefix, suffix = "=?base64?", "?="
	text := string(value)
	switch value.Kind() {
	case 't', 'f':
	case '0':
		if n, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
			text = strconv.FormatFloat(n, 'f', -1, 64)
		}
	case '"':
		_ = json.Unmarshal(value, &text) // It is a valid string.
		unfit := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
		if unfit || strings.TrimSpace(text) != text || strings.HasPrefix(text, prefix) && strings.HasSuffix(text, suffix) {
			text = prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
		}
	default:
		return
	}
	header.Set(name, text)
}
