package openapi

import (
	"cmp"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

func isSuccess(status string) bool { return len(status) == 3 && status[0] == '2' }

// response is the schema of every successful answer, or nil if one of them has none.
func (r route) response() (*node, error) {
	var schemas []*node
	known := make(map[string]bool)
	for status, response := range r.node.get("responses").members() {
		if !isSuccess(status) || r.imported && (status == "204" || status == "205") {
			continue
		}
		response, err := dereference(response)
		if err != nil {
			return nil, err
		}
		schema := jsonMedia(response).get("schema")
		if !r.imported {
			schema, err = follow(schema)
		}
		if schema == nil {
			return nil, err
		}
		if form := canonical(schema); !known[form] {
			known[form], schemas = true, append(schemas, schema)
		}
	}
	if r.imported && len(schemas) > 0 {
		// Whatever their documents say, servers also succeed with no body, or with text.
		schemas = append(schemas, object().set("type", array(text("null"), text("string"))))
	}
	if len(schemas) > 1 {
		return r.node.get("responses").standIn().set("anyOf", array(schemas...)), nil
	}
	return cmp.Or(schemas...), nil
}

// answersBytes reports whether a success may be a file.
func (r route) answersBytes() bool {
	for status, response := range r.node.get("responses").members() {
		response, _ := dereference(response) // A broken one says nothing.
		for name, media := range response.get("content").members() {
			schema := media.get("schema")
			if isSuccess(status) && (isBinary(schema) || !wire.IsTextType(name) && (schema == nil || !strings.HasPrefix(name, "*/"))) {
				return true
			}
		}
	}
	return false
}

func jsonMedia(holder *node) *node {
	for name, media := range holder.get("content").members() {
		if wire.IsJSONType(name) || wire.MediaType(name) == "*/*" {
			return media
		}
	}
	return nil
}
