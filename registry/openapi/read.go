package openapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// route is one method of one path in a document. Each is read on its own.
type route struct {
	method, path string
	item, node   *node
}

func readDocument(d *wire.Definition) (description, error) {
	document, err := parse(d.OpenAPI, "/openapi")
	if document == nil {
		return description{}, err
	}
	routes, err := routesOf(document)
	if err != nil {
		return description{}, err
	}
	// An export can hold several services.
	foreign := func(r route) bool { return r.node.get(extension, "service").string() != d.Service }
	if own := slices.DeleteFunc(slices.Clone(routes), foreign); len(own) > 0 {
		routes = own
	}
	described := description{key: "openapi"}
	for _, r := range routes {
		op, err := r.operation()
		if err != nil {
			return described, err
		}
		if !followsBindings(d) {
			op.HTTP = nil
		}
		described.operations = append(described.operations, op)
	}
	_, err = described.byName(d.Service)
	return described, err
}

func routesOf(document *node) ([]route, error) {
	if version := document.get("openapi"); !strings.HasPrefix(strings.TrimPrefix(string(version.json()), `"`), "3.") {
		return nil, cmp.Or(version, document).invalid("an OpenAPI 3 document is needed here, whole: {openapi: 3.1.0, info: …, paths: …}")
	}
	var routes []route
	for path, item := range document.get("paths").members() {
		if strings.HasPrefix(path, "x-") {
			continue
		}
		item, err := follow(item)
		if err != nil {
			return nil, err
		}
		for key, value := range item.members() {
			switch key {
			case "get", "head", "post", "put", "patch", "delete", "options":
				routes = append(routes, route{strings.ToUpper(key), path, item, value})
			}
		}
	}
	if len(routes) == 0 {
		return nil, document.invalid("the document has no operation under paths; add one")
	}
	return routes, nil
}

func (r route) operation() (op *operation, err error) {
	op = &operation{at: r.node}
	op.Name = cmp.Or(strings.Join(strings.Fields(r.node.get("operationId").string()), "_"), identifier(strings.ToLower(r.method)+r.path))
	op.Description = cmp.Or(r.node.get("description").string(), r.node.get("summary").string())
	if op.input, err = r.body(); err != nil {
		return nil, err
	}
	if op.output, err = r.response(); err != nil {
		return nil, err
	}
	if settings := r.node.get(extension); settings != nil {
		op.unwrap(settings)
		return op, nil
	}
	op.Idempotent = r.method == http.MethodGet || r.method == http.MethodHead
	return op, r.bind(op)
}

// unwrap reads an operation that [Document] wrote, whose bodies are the hub's envelopes.
func (op *operation) unwrap(settings *node) {
	op.Name, op.SharedID = cmp.Or(settings.get("operation").string(), op.Name), settings.get("capability").string()
	for name, flag := range flagsOf(&op.Capability) {
		*flag = settings.get(name).is('t')
	}
	op.input, op.output = unlessEmpty(op.input.get("properties", "payload")), unlessEmpty(op.output.get("properties", "response"))
}

func unlessEmpty(schema *node) *node {
	if schema.is('{') && len(schema.items) == 0 {
		return nil
	}
	return schema
}

func (r route) body() (*node, error) {
	body, err := follow(r.node.get("requestBody"))
	if body == nil {
		return nil, err
	}
	media := jsonMedia(body)
	if media == nil {
		return nil, body.invalid("only a JSON request body can be sent; add content of the type application/json")
	}
	return follow(media.get("schema"))
}

// response is the schema of every successful answer, or nil if one of them has none.
func (r route) response() (*node, error) {
	var schemas []*node
	known := make(map[string]bool)
	for status, response := range r.node.get("responses").members() {
		if len(status) != 3 || status[0] != '2' {
			continue
		}
		response, err := follow(response)
		if err != nil {
			return nil, err
		}
		schema, err := follow(jsonMedia(response).get("schema"))
		if schema == nil {
			return nil, err
		}
		if form := canonical(schema); !known[form] {
			known[form], schemas = true, append(schemas, schema)
		}
	}
	if len(schemas) > 1 {
		return r.node.get("responses").standIn().set("anyOf", array(schemas...)), nil
	}
	return cmp.Or(schemas...), nil
}

func jsonMedia(holder *node) *node {
	for name, media := range holder.get("content").members() {
		name, _, _ = strings.Cut(strings.ToLower(name), ";")
		if name = strings.TrimSpace(name); name == "application/json" || name == "*/*" || strings.HasSuffix(name, "+json") {
			return media
		}
	}
	return nil
}
