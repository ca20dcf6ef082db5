package schema

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// Keywords, by the values that they take.
var (
	textKeywords    = strings.Fields("title description format pattern id contentEncoding contentMediaType")
	freeKeywords    = strings.Fields("default example examples const discriminator xml externalDocs")
	schemaKeywords  = strings.Fields("not if then else additionalProperties propertyNames unevaluatedProperties")
	mapKeywords     = strings.Fields("properties patternProperties definitions dependencies dependentRequired dependentSchemas")
	arrayKeywords   = strings.Fields("items additionalItems unevaluatedItems contains")
	literalKeywords = strings.Fields(`required enum allOf anyOf oneOf prefixItems minimum maximum exclusiveMinimum
		exclusiveMaximum multipleOf minLength maxLength minItems maxItems minContains maxContains minProperties
		maxProperties uniqueItems nullable deprecated readOnly writeOnly`)
)

// Normalize turns a bare map of properties, whose values are schemas, type
// names or bare maps again, into the schema of an object that may have them.
// A JSON Schema comes back as it is, and so does anything broken, for [Compile] to explain.
func Normalize(raw jsontext.Value) jsontext.Value {
	if wire.CheckJSON(raw, maxSchemaDepth) != nil {
		return raw
	}
	return normalize(raw)
}

func normalize(raw jsontext.Value) jsontext.Value {
	if !isBareMap(raw) {
		return raw
	}
	var members [][]byte
	for name, value := range wire.Members(raw) {
		if value.Kind() == '"' {
			value = slices.Concat([]byte(`{"type":`), value, []byte("}"))
		} else {
			value = normalize(value)
		}
		quoted, _ := jsontext.AppendQuote(nil, name) // The JSON has been checked.
		members = append(members, slices.Concat(quoted, []byte(":"), value))
	}
	return slices.Concat([]byte(`{"type":"object","properties":{`), bytes.Join(members, []byte(",")), []byte("}}"))
}

// isBareMap reports whether an object has a member that is no keyword, and none that could only be one.
func isBareMap(raw jsontext.Value) bool {
	declared := ""
	for name, value := range wire.Members(raw) {
		if string(name) == "type" && isTypeName(value) {
			declared = string(wire.Text(value))
		}
	}
	bare := false
	for member, value := range wire.Members(raw) {
		name, couldBeProperty := string(member), value.Kind() == '{' || isTypeName(value)
		switch {
		case strings.HasPrefix(name, "$"),
			name == "type" && value.Kind() == '[',
			name == "properties" && value.Kind() == '{' && (declared == "object" || holdsSchemas(value)),
			slices.Contains(literalKeywords, name) && !couldBeProperty:
			return false
		case isKeyword(name, value, declared):
		case declared != "" && !couldBeProperty:
			return false // a schema with a keyword of its author's own
		default:
			bare = true
		}
	}
	return bare
}

// isKeyword reports whether a member makes sense as a keyword, in a schema of the declared type.
func isKeyword(name string, value jsontext.Value, declared string) bool {
	switch {
	case name == "type":
		return value.Kind() == '"'
	case slices.Contains(textKeywords, name):
		return value.Kind() == '"' && !isTypeName(value)
	case slices.Contains(freeKeywords, name), strings.HasPrefix(name, "x-"):
		return declared != "" || !isTypeName(value)
	case slices.Contains(schemaKeywords, name):
		return value.Kind() != '"'
	case slices.Contains(mapKeywords, name):
		return holdsSchemas(value)
	}
	return declared == "array" && slices.Contains(arrayKeywords, name)
}

func holdsSchemas(value jsontext.Value) bool {
	for _, inner := range wire.Members(value) {
		if inner.Kind() == '"' {
			return false
		}
	}
	return value.Kind() == '{'
}

func isTypeName(value jsontext.Value) bool { return typesByName[string(wire.Text(value))] != 0 }
