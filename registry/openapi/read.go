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
	// broken says why the route cannot be read.
	broken error
	// imported routes describe a server as it is: their payloads are always objects, and their answers may stray.
	imported bool
	// anonymous says that the hub sends no credentials, so a caller may give an Authorization that the route declares.
	anonymous bool
	// key is the parameter that the hub fills with a secret.
	key *wire.HTTPKey
}

func readDocument(d *wire.Definition) (description, error) {
	document, err := parse(d.OpenAPI, "/openapi")
	if document == nil {
		return description{}, err
	}
	if !isVersion3(document) {
		return description{}, cmp.Or(document.get("openapi"), document).invalid("an OpenAPI 3 document is needed here, whole: {openapi: 3.1.0, info: …, paths: …}")
	}
	routes := slices.DeleteFunc(routesOf(document), func(r route) bool { return r.method == "TRACE" || r.method == "QUERY" })
	if len(routes) == 0 {
		return description{}, document.invalid("the document has no operation under paths; add one")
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

func isVersion3(document *node) bool {
	return strings.HasPrefix(document.get("openapi").scalar(), "3")
}

// routesOf lists a path that cannot be read as one route, which is broken.
func routesOf(document *node) (routes []route) {
	for path, written := range document.get("paths").members() {
		if strings.HasPrefix(path, "x-") {
			continue
		}
		item, err := dereference(written)
		if err != nil {
			routes = append(routes, route{path: path, broken: err})
		}
		for key, value := range item.members() {
			switch method := strings.ToUpper(key); method {
			case "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY":
				r := route{method: method, path: path, item: item}
				if r.node, r.broken = dereference(value); r.broken == nil && !r.node.is('{') {
					r.broken = value.invalid("an operation is needed here, such as {responses: …}")
				}
				routes = append(routes, r)
			}
		}
	}
	return routes
}

func (r route) operation() (*operation, error) {
	if r.broken != nil {
		return nil, r.broken
	}
	op := &operation{at: r.node}
	op.Name, op.Description = r.name(), r.description()
	b, err := r.body()
	if err != nil {
		return nil, err
	}
	// An operation can be called without knowing what it answers.
	if op.output, err = r.response(); err != nil && !r.imported {
		return nil, err
	}
	if b != nil && !r.imported {
		if b.schema, err = follow(b.schema); err != nil {
			return nil, err
		}
	}
	if settings := r.node.get(extension); settings != nil && b != nil {
		op.input = b.schema
		op.unwrap(settings)
		return op, nil
	}
	op.Idempotent = r.method == http.MethodGet || r.method == http.MethodHead
	err = r.bind(op, b)
	op.HTTP.BinaryAnswer = r.answersBytes()
	return op, err
}

// description keeps an import's summary too, which often alone says what the operation does.
func (r route) description() string {
	summary, details := strings.TrimSpace(r.node.get("summary").string()), r.node.get("description").string()
	if !r.imported || strings.Contains(details, summary) || details == "" {
		return cmp.Or(details, summary)
	}
	return summary + "\n\n" + details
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
