package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/transport/wire"
)

// schemaPair is the schemas of one operation. Either may be absent.
type schemaPair struct{ input, output jsontext.Value }

// schemas has a pair for each operation of a definition, in their order.
type schemas []schemaPair

type members map[string]jsontext.Value

// readSchemas finds the schemas of d's operations in what its schema_url serves.
func readSchemas(text []byte, d *wire.Definition) (schemas, error) {
	var document jsontext.Value
	if err := strictfile.Decode("the document", text, &document); err != nil {
		return nil, err
	}
	top := membersOf(document)
	switch {
	case top == nil:
		return nil, errors.New("the document is not a JSON or YAML object; serve {input_schema, output_schema}, a JSON Schema or OpenAPI")
	case top.isOpenAPI():
		return fromOpenAPI(document, d)
	}
	if !top.isSchema() && !top.isPair() {
		byName := make(map[string]schemaPair, len(top))
		for name, value := range top {
			byName[wire.FoldOperation(name)] = pairOf(value)
		}
		if found, matched := match(d, byName); matched {
			return found, nil
		}
	}
	return slices.Repeat(schemas{pairOf(document)}, len(d.Capabilities)), nil
}

// membersOf returns nil for anything but an object.
func membersOf(value jsontext.Value) (m members) {
	if json.Unmarshal(value, &m) != nil {
		return nil
	}
	return m
}

func (m members) isOpenAPI() bool { return m["openapi"] != nil || m["swagger"] != nil }

func (m members) isPair() bool { return m["input_schema"] != nil || m["output_schema"] != nil }

// isSchema keeps an operation named like a keyword, such as items, from being looked for in a schema.
func (m members) isSchema() bool { return m["type"].Kind() == '"' || m["$schema"] != nil }

func pairOf(value jsontext.Value) schemaPair {
	pair := schemaPair{input: value}
	if m := membersOf(value); m.isPair() {
		pair = schemaPair{m["input_schema"], m["output_schema"]}
		if pair.input == nil {
			pair.input = m["schema"] // as the full form calls it
		}
	}
	return schemaPair{definition.Schema(pair.input), definition.Schema(pair.output)}
}

func fromOpenAPI(document jsontext.Value, d *wire.Definition) (schemas, error) {
	described := wire.Definition{Service: d.Service, OpenAPI: document}
	if err := openapi.Reconcile(&described); err != nil {
		return nil, errors.New(wire.Classify(err).Message)
	}
	byName := make(map[string]schemaPair, len(described.Capabilities))
	for _, operation := range described.Capabilities {
		pair := schemaPair{operation.Schema, operation.OutputSchema}
		if len(described.Capabilities) == 1 && len(d.Capabilities) == 1 {
			return schemas{pair}, nil
		}
		if operation.SharedID != "" {
			byName[wire.FoldOperation(operation.SharedID)] = pair
		}
		byName[wire.FoldOperation(operation.Name)] = pair
	}
	found, matched := match(d, byName)
	if !matched {
		return nil, fmt.Errorf("the OpenAPI document describes none of the operations; give one the operationId %q", d.Capabilities[0].Name)
	}
	return found, nil
}

// match looks each operation up by its name, then by its shared id, and reports whether any was found.
func match(d *wire.Definition, byName map[string]schemaPair) (found schemas, matched bool) {
	for _, capability := range d.Capabilities {
		pair, known := byName[wire.FoldOperation(capability.Name)]
		if !known && capability.SharedID != "" {
			pair, known = byName[wire.FoldOperation(capability.SharedID)]
		}
		found, matched = append(found, pair), matched || known
	}
	return found, matched
}

// giveTo replaces those schemas of d for which s has one.
func (s schemas) giveTo(d *wire.Definition) {
	d.Capabilities = slices.Clone(d.Capabilities) // They may be those of a stored definition.
	for i, pair := range s {
		if len(pair.input) > 0 {
			d.Capabilities[i].Schema = pair.input
		}
		if len(pair.output) > 0 {
			d.Capabilities[i].OutputSchema = pair.output
		}
	}
}

// blame moves the refusal of a schema in s to schema_url, which is all that the user wrote of it.
func (s schemas) blame(err error) error {
	if err == nil {
		return nil
	}
	refusal := wire.Classify(err)
	for i, pair := range s {
		key, within := strings.CutPrefix(refusal.Pointer, fmt.Sprintf("/capabilities/%d/", i))
		if within && (len(pair.input) > 0 && strings.HasPrefix(key, "schema") || len(pair.output) > 0 && strings.HasPrefix(key, "output_schema")) {
			return registry.Invalid(schemaURLPointer, "it serves an invalid schema: %s", refusal.Message)
		}
	}
	return err
}
