package openapi

import (
	"cmp"
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// upgraded returns a route of a 2.0 document as 3.0 would have it. Schemas stay where they are.
func (r route) upgraded(document *node) (route, error) {
	declared, err := r.declared()
	if err != nil {
		return r, err
	}
	consumes := mediaTypes(cmp.Or(r.node.get("consumes"), document.get("consumes")))
	parameters, operation := array(), r.node.edit()
	form, encodings := mergeObject(r.node.standIn()), object()
	for _, p := range declared {
		switch name := p.get("name").scalar(); p.get("in").string() {
		case "body":
			operation.set("requestBody", p.edit().set("content", content(consumes, p.get("schema"))))
		case "formData":
			if form.properties.set(name, schemaOf(p)); p.get("required").is('t') {
				form.require(name)
			}
			encodings.set(name, withStyle(p.standIn(), p))
		default:
			parameters.items = append(parameters.items, withStyle(p.edit().set("schema", cmp.Or(p.get("schema"), schemaOf(p))), p))
		}
	}
	if len(form.properties.names) > 0 {
		media := r.node.standIn().set("schema", form.schema()).set("encoding", encodings)
		onlyMultipart := slices.Contains(consumes, wire.BodyMultipart) && !slices.Contains(consumes, wire.BodyForm)
		forms := object().set(wire.BodyMultipart, media) // Chosen over the other if there is a file.
		if !onlyMultipart {
			forms.set(wire.BodyForm, media)
		}
		operation.set("requestBody", r.node.standIn().set("content", forms))
	}
	produces, responses := mediaTypes(cmp.Or(r.node.get("produces"), document.get("produces"))), r.node.get("responses").edit()
	for status, response := range responses.members() {
		if response, _ := dereference(response); response.get("schema") != nil { // A broken one stays as it is.
			responses.set(status, response.edit().set("content", content(produces, response.get("schema"))))
		}
	}
	r.item, r.node = nil, operation.set("parameters", parameters).set("responses", responses)
	return r, nil
}

func mediaTypes(list *node) (names []string) {
	for _, name := range list.elements() {
		names = append(names, name.string())
	}
	if len(names) == 0 {
		return []string{wire.BodyJSON}
	}
	return names
}

func content(mediaTypes []string, schema *node) *node {
	all := object()
	for _, name := range mediaTypes {
		all.set(name, schema.standIn().set("schema", schema))
	}
	return all
}

// schemaOf gathers the keywords that a 2.0 parameter holds itself.
func schemaOf(parameter *node) *node {
	schema := parameter.edit()
	for _, own := range []string{"name", "in", "required", "schema", "collectionFormat", "allowEmptyValue"} {
		schema.set(own, nil)
	}
	return schema
}

// withStyle translates the collectionFormat of an array, whose default is csv.
func withStyle(into, parameter *node) *node {
	if typeOf(parameter) != "array" {
		return into
	}
	format := parameter.get("collectionFormat").string()
	if format == "multi" {
		return into
	}
	styles := map[string]string{"ssv": wire.StyleSpaces, "tsv": wire.StyleTabs, "pipes": wire.StylePipes}
	return into.set("style", optional(styles[format])).set("explode", literal("false"))
}
