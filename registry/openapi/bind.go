package openapi

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// bind gives op one payload for the parameters and the body, and says where each member goes.
func (r route) bind(op *operation, b *body) error {
	op.HTTP = r.target()
	parameters, err := r.parameters(op.HTTP.Path)
	if err != nil {
		return err
	}
	for _, p := range parameters {
		op.HTTP.Parameters = append(op.HTTP.Parameters, p.HTTPParameter)
		if p.In == wire.InQuery {
			delete(op.HTTP.Query, p.Name)
		}
	}
	payload := r.placeBody(op, b, parameters)
	if payload == nil {
		return nil
	}
	for _, p := range parameters {
		if payload.properties.set(p.Member(), p.schema()); p.Required {
			payload.require(p.Member())
		}
	}
	op.input = payload.schema()
	return nil
}

// target reads the path. Some documents tell operations apart by a query or a fragment in it.
func (r route) target() *wire.HTTPBinding {
	path, _, _ := strings.Cut(strings.TrimSpace(r.path), "#")
	path, query, _ := strings.Cut(path, "?")
	binding := &wire.HTTPBinding{Method: r.method, Path: "/" + strings.TrimPrefix(path, "/"), Query: map[string]string{}}
	fixed, _ := url.ParseQuery(query) // What can be read of it.
	for name, values := range fixed {
		if !strings.ContainsAny(name+values[0], "{}") {
			binding.Query[name] = values[0]
		}
	}
	return binding
}

// placeBody returns the payload that the parameters are to join, or nil if op.input is all of it.
// An object's properties are members of the payload. Any other body is its member "body".
func (r route) placeBody(op *operation, b *body, parameters []parameter) *merged {
	usual := r.method != http.MethodGet && r.method != http.MethodHead && r.method != http.MethodDelete
	payload := mergeObject(r.node.standIn())
	if r.imported {
		payload.additional = literal("false")
	}
	if b == nil {
		if r.imported && usual {
			op.HTTP.Body = &wire.HTTPBody{Type: wire.BodyNone}
		}
		if !r.imported && len(parameters) == 0 {
			return nil
		}
		return payload
	}
	if op.HTTP.Body = &b.HTTPBody; !b.Raw && (b.isForm() || b.Type == "" || wire.IsJSONType(b.Type)) {
		members := mergeObject(b.schema)
		spread := members.isObject && members.exact && members.leavesRoomFor(parameters)
		if spread || len(parameters) == 0 && (members.isObject || !r.imported) {
			b.Optional = !b.required && (!usual || b.isForm())
			if usual && b.Type == "" {
				op.HTTP.Body = nil
			}
			if len(parameters) > 0 || r.imported && spread {
				return members
			}
			if op.input = b.schema; r.imported {
				op.input = b.schema.edit().set("type", text("object")).set("nullable", nil)
			}
			return nil
		}
	}
	for b.From = "body"; slices.ContainsFunc(parameters, func(p parameter) bool { return p.Member() == b.From }); {
		b.From = "request_" + b.From
	}
	if payload.properties.set(b.From, described(cmp.Or(b.schema, b.node.standIn()), b.node)); b.required {
		payload.require(b.From)
	}
	return payload
}

// leavesRoomFor reports whether no parameter could be taken for one of the object's members.
func (m *merged) leavesRoomFor(parameters []parameter) bool {
	isMap := m.additional.is('{') && !acceptsAll(m.additional) || len(m.properties.names) == 0 && !m.additional.is('f')
	return !slices.ContainsFunc(parameters, func(p parameter) bool {
		return isMap || m.properties.get(p.Member()) != nil || m.requires(p.Member())
	})
}
