package openapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// parameter is an argument that travels outside the body.
type parameter struct {
	name, in string
	required bool
	node     *node
}

// parameters returns those of the path item and of the operation, whose own take precedence.
func (r route) parameters() ([]parameter, error) {
	var parameters []parameter
	places := make(map[[2]string]int)
	for _, n := range slices.Concat(r.item.get("parameters").elements(), r.node.get("parameters").elements()) {
		n, err := follow(n)
		if err != nil {
			return nil, err
		}
		p := parameter{name: n.get("name").string(), in: n.get("in").string(), node: n}
		p.required = p.in == "path" || n.get("required").is('t')
		if p.name == "" || !slices.Contains([]string{"path", "query", "header", "cookie"}, p.in) {
			return nil, n.invalid("a parameter needs a name, and an in of path, query, header or cookie")
		}
		if p.in == "header" && (wire.ReservedHeader(p.name) || slices.Contains([]string{"accept", "content-type", "authorization"}, strings.ToLower(p.name))) {
			continue // The hub sets these.
		}
		if i, known := places[[2]string{p.name, p.in}]; known {
			parameters[i] = p
			continue
		}
		places[[2]string{p.name, p.in}] = len(parameters)
		parameters = append(parameters, p)
	}
	return parameters, nil
}

func (p parameter) schema() *node {
	schema := cmp.Or(p.node.get("schema"), jsonMedia(p.node).get("schema"), p.node.standIn())
	if description := p.node.get("description"); description != nil && schema.is('{') {
		return schema.edit().set("description", description)
	}
	return schema
}

// bind makes the parameters members of op's payload, beside those of the body, and says where each goes.
func (r route) bind(op *operation) error {
	parameters, err := r.parameters()
	if err != nil {
		return err
	}
	binding := &wire.HTTPBinding{Method: r.method, Path: r.path}
	if op.input != nil && !r.sendsBody() {
		op.unbound = r.node.get("requestBody").invalid("hubs send no body with %s; use query parameters, or give the capability an http of its own", r.method)
	}
	for _, p := range parameters {
		op.unbound = cmp.Or(op.unbound, r.place(p, binding))
	}
	if op.unbound == nil {
		op.HTTP = binding
	}
	if len(parameters) == 0 {
		return nil
	}
	op.input, err = withParameters(cmp.Or(op.input, r.node.standIn()), parameters)
	return err
}

func (r route) sendsBody() bool {
	return r.method != http.MethodGet && r.method != http.MethodHead && r.method != http.MethodDelete
}

func (r route) place(p parameter, binding *wire.HTTPBinding) error {
	style := p.node.get("style").string()
	commaList := p.in == "query" && p.node.get("explode").is('f') && p.node.get("schema", "type").string() == "array"
	templates := &binding.Query
	switch {
	case p.in == "cookie" || commaList || style != "" && style != "form" && style != "simple":
		return p.node.invalid("hubs cannot send the %s parameter %.64q in this style; give the capability an http of its own", p.in, p.name)
	case p.in == "path", p.in == "query" && !r.sendsBody():
		return nil // The path names it, or it is among the members that become the query.
	case !p.required:
		return p.node.invalid("hubs cannot send the optional %s parameter %.64q with %s; make it required, remove it, or give the capability an http of its own", p.in, p.name, r.method)
	case p.in == "header":
		templates = &binding.Headers
	}
	if *templates == nil {
		*templates = make(map[string]string)
	}
	(*templates)[p.name] = "{" + p.name + "}"
	return nil
}

// withParameters adds parameters to a body's schema. One member serves a parameter and a property of the same name.
func withParameters(body *node, parameters []parameter) (*node, error) {
	payload, err := flatten(body)
	if err != nil {
		return nil, err
	}
	if kind := payload.get("type"); kind != nil && !strings.Contains(canonical(kind), `"object"`) {
		return nil, body.invalid("a body beside parameters must be an object, since both are members of one payload")
	}
	properties, required := cmp.Or(payload.get("properties"), payload.standIn()).edit(), payload.get("required").elements()
	demanded := make(map[string]bool)
	for _, name := range required {
		demanded[name.string()] = true
	}
	for _, p := range parameters {
		properties.set(p.name, cmp.Or(properties.get(p.name), p.schema()))
		if p.required && !demanded[p.name] {
			demanded[p.name], required = true, append(required, text(p.name))
		}
	}
	payload.set("type", text("object")).set("properties", properties)
	if len(required) > 0 {
		payload.set("required", array(required...))
	}
	return payload, nil
}
