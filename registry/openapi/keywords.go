package openapi

import (
	"cmp"
	"slices"
	"strings"
)

// role says what a schema keyword's value is.
type role int

const (
	unknown    role = iota
	annotation      // for readers
	placement       // says where schemas are, and means nothing once they have moved
	// The roles from here on decide which values are valid.
	constraint
	oneSchema
	schemaList
	schemaMap
)

func roleOf(keyword string) role {
	switch keyword {
	case "title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly", "$comment",
		"contentEncoding", "contentMediaType", "externalDocs", "xml":
		return annotation
	case "$schema", "$id", "$anchor", "$dynamicAnchor", "$vocabulary", "$defs", "definitions", "discriminator":
		return placement
	case "type", "enum", "const", "format", "required", "dependentRequired", "pattern", "multipleOf", "uniqueItems",
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems",
		"minContains", "maxContains", "minProperties", "maxProperties", "nullable", "dependencies":
		return constraint
	case "items", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
		"propertyNames", "not", "if", "then", "else":
		return oneSchema
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return schemaList
	case "properties", "patternProperties", "dependentSchemas":
		return schemaMap
	}
	if strings.HasPrefix(keyword, "x-") {
		return annotation
	}
	return unknown
}

// constrains reports whether a schema rules any value out, leaving its $ref aside.
func constrains(schema *node) bool {
	for keyword := range schema.members() {
		if roleOf(keyword) >= constraint {
			return true
		}
	}
	return schema.is('f')
}

// acceptsAll reports whether a schema is absent, true, or nothing but annotations.
func acceptsAll(schema *node) bool {
	return !constrains(schema) && schema.get("$ref") == nil && schema.get("$dynamicRef") == nil
}

// modern rewrites the keywords of OpenAPI 3.0 and of older drafts as those of
// JSON Schema 2020-12. It leaves subschemas alone.
func modern(schema *node) *node {
	s := schema.edit()
	if schema.is('f') {
		return s.set("not", object())
	}
	s.set("$ref", cmp.Or(s.get("$ref"), s.get("$dynamicRef"))).set("$dynamicRef", nil)
	if items := s.get("items"); items.is('[') {
		s.set("prefixItems", items).set("items", s.get("additionalItems"))
	}
	s.set("additionalItems", nil)
	for _, bound := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if exclusive := s.get(bound[0]); exclusive.is('t') {
			s.set(bound[0], s.get(bound[1])).set(bound[1], nil)
		} else if exclusive.is('f') {
			s.set(bound[0], nil)
		}
	}
	for name, dependency := range schema.get("dependencies").members() {
		keyword := "dependentSchemas"
		if dependency.is('[') {
			keyword = "dependentRequired"
		}
		if s.get(keyword) == schema.get(keyword) {
			s.set(keyword, s.get(keyword).edit())
		}
		s.get(keyword).set(name, dependency)
	}
	s.set("dependencies", nil).set("nullable", nil)
	if schema.get("nullable").is('t') {
		return orNull(s)
	}
	return s
}

func orNull(s *node) *node {
	if !s.get("type").is('"') || cmp.Or(s.get("$ref"), s.get("allOf"), s.get("anyOf"), s.get("oneOf"), s.get("const")) != nil {
		if acceptsAll(s) {
			return s
		}
		return s.standIn().set("anyOf", array(s, object().set("type", text("null"))))
	}
	if values := s.get("enum").elements(); values != nil && !slices.ContainsFunc(values, func(v *node) bool { return v.is('n') }) {
		s.set("enum", array(append(values, literal("null"))...))
	}
	return s.set("type", array(s.get("type"), text("null")))
}
