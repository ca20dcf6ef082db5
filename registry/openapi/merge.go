package openapi

import "slices"

// merged is an object's schema with its $ref and allOf gathered into one.
type merged struct {
	at, properties, additional *node
	required                   []*node
	// isObject says that the schema is of an object, and exact that the fields above are all it demands.
	isObject, exact bool
}

func mergeObject(schema *node) *merged {
	m := &merged{at: schema, properties: schema.standIn(), exact: true}
	m.add(schema, make(map[*node]bool))
	return m
}

func (m *merged) add(schema *node, seen map[*node]bool) {
	if seen[schema] {
		return
	}
	if seen[schema] = true; len(seen) > 16*maxHops || schema.is('f') {
		m.exact = false
		return
	}
	for keyword, value := range schema.members() {
		switch keyword {
		case "$ref":
			target, err := resolve(value)
			m.exact = m.exact && err == nil
			m.add(target, seen)
		case "allOf":
			for _, part := range value.elements() {
				m.add(part, seen)
			}
		case "type":
			isObject := typeOf(schema) == "object"
			m.isObject, m.exact = m.isObject || isObject, m.exact && isObject
		case "properties":
			m.isObject = true
			for name, property := range value.members() {
				if earlier := m.properties.get(name); earlier != nil {
					property = property.standIn().set("allOf", array(earlier, property))
				}
				m.properties.set(name, property)
			}
		case "required":
			for _, name := range value.elements() {
				m.require(name.scalar())
			}
		case "additionalProperties":
			m.additional = value
		case "nullable", "format":
		default:
			m.exact = m.exact && roleOf(keyword) < constraint
		}
	}
}

func (m *merged) requires(name string) bool {
	return slices.ContainsFunc(m.required, func(n *node) bool { return n.string() == name })
}

func (m *merged) require(name string) {
	if !m.requires(name) {
		m.required = append(m.required, text(name))
	}
}

func (m *merged) schema() *node {
	schema := m.at.standIn().set("type", text("object")).set("properties", m.properties).set("additionalProperties", m.additional)
	if len(m.required) > 0 {
		schema.set("required", array(m.required...))
	}
	return schema
}
