package openapi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

var pathVariable = regexp.MustCompile(`\{([^{}]+)\}`)

// parameter is an argument that travels outside the body.
type parameter struct {
	wire.HTTPParameter
	node *node
}

// declared returns the parameters of the path item and of the operation, whose own take precedence.
func (r route) declared() ([]*node, error) {
	var all []*node
	places := make(map[[2]string]int)
	for _, n := range slices.Concat(r.item.get("parameters").elements(), r.node.get("parameters").elements()) {
		n, err := dereference(n)
		if err != nil {
			return nil, err
		}
		key := [2]string{n.get("name").scalar(), n.get("in").string()}
		if key[1] == wire.InHeader {
			key[0] = strings.ToLower(key[0])
		}
		if i, known := places[key]; known {
			all[i] = n
		} else {
			places[key], all = len(all), append(all, n)
		}
	}
	return all, nil
}

// parameters returns what a caller gives. For those of the path, the path itself has the last word.
func (r route) parameters(path string) ([]parameter, error) {
	declared, err := r.declared()
	if err != nil {
		return nil, err
	}
	var parameters []parameter
	for _, n := range declared {
		p := parameter{wire.HTTPParameter{Name: n.get("name").scalar(), In: n.get("in").string(), HTTPStyle: styleOf(n)}, n}
		p.Required = p.In == wire.InPath || n.get("required").is('t') && !p.isHeader("Authorization")
		if p.Name == "" || !slices.Contains([]string{wire.InPath, wire.InQuery, wire.InHeader, wire.InCookie}, p.In) {
			return nil, n.invalid("a parameter needs a name, and an in of path, query, header or cookie")
		}
		if jsonMedia(n) != nil {
			p.HTTPStyle = wire.HTTPStyle{Style: wire.StyleJSON}
		}
		if !r.hubSets(p) && (p.In != wire.InPath || strings.Contains(path, "{"+p.Name+"}")) {
			parameters = append(parameters, p)
		}
	}
	for _, match := range pathVariable.FindAllStringSubmatch(path, -1) {
		if !slices.ContainsFunc(parameters, func(p parameter) bool { return p.In == wire.InPath && p.Name == match[1] }) {
			implied := r.node.standIn().set("schema", object().set("type", array(text("string"), text("number"))))
			parameters = append(parameters, parameter{wire.HTTPParameter{Name: match[1], In: wire.InPath, Required: true}, implied})
		}
	}
	nameMembers(parameters)
	return parameters, nil
}

func (r route) hubSets(p parameter) bool {
	if r.key != nil && r.key.In == p.In && strings.EqualFold(r.key.Name, p.Name) {
		return true
	}
	return p.In == wire.InHeader && wire.ReservedHeader(p.Name) ||
		p.isHeader("Accept") || p.isHeader("Content-Type") || p.isHeader("Authorization") && !r.anonymous
}

func (p parameter) isHeader(name string) bool {
	return p.In == wire.InHeader && strings.EqualFold(p.Name, name)
}

// nameMembers tells apart parameters that share a name: the path's keeps it, and others become query_NAME and the like.
func nameMembers(parameters []parameter) {
	taken := make(map[string]bool)
	for _, in := range []string{wire.InPath, wire.InQuery, wire.InHeader, wire.InCookie} {
		for i := range parameters {
			if p := &parameters[i]; p.In == in {
				for taken[p.Member()] {
					p.From = in + "_" + p.Member()
				}
				taken[p.Member()] = true
			}
		}
	}
}

// styleOf reads a parameter or the encoding of a field.
func styleOf(n *node) wire.HTTPStyle {
	style := wire.HTTPStyle{Style: n.get("style").string(), AllowReserved: n.get("allowReserved").is('t')}
	if explode := n.get("explode"); explode.is('t') || explode.is('f') {
		style.Explode = new(explode.is('t'))
	}
	return style
}

func (p parameter) schema() *node {
	schema := p.node.get("schema")
	for _, media := range p.node.get("content").members() {
		schema = cmp.Or(schema, media.get("schema"))
	}
	return described(cmp.Or(schema, p.node.standIn()), p.node)
}

// described gives a schema the description of what holds it.
func described(schema, holder *node) *node {
	if description := holder.get("description"); description != nil && schema.is('{') {
		return schema.edit().set("description", description)
	}
	return schema
}
