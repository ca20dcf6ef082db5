package openapi

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/agent-reach/reach/registry/schema"
)

// mender rewrites the schemas of real documents so that they compile. It only
// ever lets more values pass: the endpoint has the last word on what it takes.
type mender struct {
	// absent marks the properties that need not be there: readOnly in a request, writeOnly in an answer.
	absent string
	// compiles remembers the verdicts on keywords with their values.
	compiles map[string]bool
	report   func(error)
}

// mend is [modern] for a schema that may be wrong. It too leaves subschemas alone.
func (m *mender) mend(written *node) *node {
	if err := checkIsSchema(written); err != nil {
		m.report(err)
		return written.standIn()
	}
	s := written
	if written.is('{') {
		s = written.edit().set("nullable", cmp.Or(written.get("nullable"), written.get("x-nullable"))).set("x-nullable", nil)
		if s.get("type").string() == "file" {
			s.set("type", text("string"))
		}
		m.mendRequired(s)
		dropImpossible(s)
	}
	s = modern(s)
	for keyword, value := range s.members() {
		if !m.keeps(keyword, value) {
			s.set(keyword, nil)
		}
	}
	loosen(s)
	return s
}

func (m *mender) keeps(keyword string, value *node) bool {
	switch keyword {
	case "$ref":
		_, err := resolve(value)
		if err != nil {
			m.report(err)
		}
		return err == nil
	case "title", "description", "format", "contentEncoding", "contentMediaType":
		return value.is('"')
	case "deprecated", "readOnly", "writeOnly":
		return value.is('t')
	case "example":
		return value.is('"') && m.absent == "readOnly"
	case "default":
		return !value.is('0') && !value.is('[') && !value.is('{') || m.compile(object().set(keyword, value))
	case "patternProperties":
		return value.is('{') && !slices.ContainsFunc(value.names, func(pattern string) bool { return !m.keeps("pattern", text(pattern)) })
	case "required":
		return true // mendRequired wrote it.
	}
	switch roleOf(keyword) {
	case constraint:
		// A pattern written as in JavaScript, between slashes, would match nothing.
		if m.compile(object().set(keyword, value)) && (keyword != "pattern" || !strings.HasPrefix(value.string(), "/^")) {
			return true
		}
		m.report(value.invalid("this is no valid %s", keyword))
	case oneSchema:
		return true
	case schemaList:
		return len(value.elements()) > 0
	case schemaMap:
		return value.is('{')
	}
	return false
}

func (m *mender) compile(s *node) bool {
	raw := s.json()
	verdict, known := m.compiles[string(raw)]
	if !known {
		_, err := schema.Compile(raw)
		verdict, m.compiles[string(raw)] = err == nil, err == nil
	}
	return verdict
}

// mendRequired leaves out the properties that travel only the other way, also those that a neighbour in allOf declares.
func (m *mender) mendRequired(s *node) {
	listed := s.get("required").elements()
	if s.set("required", nil); len(listed) == 0 {
		return
	}
	whole := s
	if s.parent != nil && s.parent.token == "allOf" {
		whole = s.parent.parent
	}
	properties, kept := mergeObject(whole).properties, new(merged)
	for _, name := range listed {
		if !m.isAbsent(properties.get(name.scalar()), maxHops/8) {
			kept.require(name.scalar())
		}
	}
	if len(kept.required) > 0 {
		s.set("required", array(kept.required...))
	}
}

func (m *mender) isAbsent(property *node, depth int) bool {
	if property.get(m.absent).is('t') || property == nil || depth == 0 {
		return property.get(m.absent).is('t')
	}
	parts := property.get("allOf").elements()
	if ref := property.get("$ref"); ref != nil {
		target, _ := resolve(ref) // It is reported where it is copied.
		parts = append(parts, target)
	}
	return slices.ContainsFunc(parts, func(part *node) bool { return m.isAbsent(part, depth/len(parts)-min(1, depth/len(parts))) })
}

// dropImpossible removes a default or an enum that the schema's own type rules out.
func dropImpossible(s *node) {
	kinds := map[string]string{"string": `"`, "integer": "0", "number": "0", "boolean": "tf", "array": "[", "object": "{"}[s.get("type").string()]
	fits := func(value *node) bool { return kinds == "" || strings.IndexByte(kinds, byte(value.kind)) >= 0 }
	if value := s.get("default"); value != nil && !fits(value) {
		s.set("default", nil)
	}
	if !slices.ContainsFunc(s.get("enum").elements(), fits) {
		s.set("enum", nil)
	}
}

// loosen removes what would refuse good values once a schema that is referred to accepts
// more. That includes oneOf, whose alternatives overlap in many documents as it is.
func loosen(s *node) {
	if one := s.get("oneOf"); one != nil && s.get("anyOf") == nil {
		s.set("anyOf", one)
	} else if one != nil {
		s.set("allOf", array(append(s.get("allOf").elements(), one.standIn().set("anyOf", one))...))
	}
	s.set("oneOf", nil)
	refers := func(n *node) bool { return bytes.Contains(n.json(), []byte(`"$ref"`)) }
	for _, keyword := range []string{"not", "if"} {
		if refers(s.get(keyword)) {
			s.set(keyword, nil)
		}
	}
	if s.get("unevaluatedProperties") != nil && refers(s) {
		s.set("unevaluatedProperties", nil)
	}
}
