package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/registry/toolname"
	"github.com/agent-reach/reach/transport/wire"
)

// Dialect is one vendor's way to list functions.
type Dialect string

// The dialects of [Functions].
const (
	OpenAI    Dialect = "openai"
	Anthropic Dialect = "anthropic"
)

// WrappedArgument holds the payload of a function whose arguments cannot be the payload themselves.
const WrappedArgument = "payload"

// wrappedMark is the $comment by which such a function is known when it is read back.
const wrappedMark = "The payload is the value of the argument named payload."

// Functions lists the operations of the services as tools for a model.
func Functions(dialect Dialect, definitions ...*wire.Definition) (jsontext.Value, error) {
	tools := array()
	for _, d := range definitions {
		for _, capability := range d.Capabilities {
			schema, _, err := Parameters(capability.Schema)
			if err != nil {
				return nil, inOperation(d, capability.Name, err)
			}
			tool := object().
				set("name", text(toolname.Of(d.Service, capability.Name))).
				set("description", text(cmp.Or(capability.Description, placeholder(d, capability.Name))))
			if dialect == OpenAI {
				tool = object().set("type", text("function")).set("function", tool.set("parameters", &node{raw: schema}))
			} else {
				tool.set("input_schema", &node{raw: schema})
			}
			tools.items = append(tools.items, tool)
		}
	}
	return tools.json(), nil
}

// placeholder describes an operation that has no description, since a model needs something to choose by.
func placeholder(d *wire.Definition, operation string) string {
	description := fmt.Sprintf("Operation %s of the service %s.", operation, d.Service)
	if d.Description != "" {
		description += " " + d.Description
	}
	return description
}

func inOperation(d *wire.Definition, operation string, err error) error {
	return fmt.Errorf("the operation %q of %q cannot be described: %w", operation, d.Service, err)
}

// Parameters turns a payload's schema, which may be absent, into the plain
// object schema that model APIs demand. If wrapped, the payload is the argument
// [WrappedArgument]; otherwise it is the arguments themselves.
func Parameters(schema jsontext.Value) (parameters jsontext.Value, wrapped bool, err error) {
	s, err := parse(schema, "/schema")
	if err != nil {
		return nil, false, err
	}
	if isPlainObject(s) {
		return s.edit().set("type", text("object")).set("properties", cmp.Or(s.get("properties"), object())).json(), false, nil
	}
	wrapper := object().set("$comment", text(wrappedMark)).set("type", text("object")).
		set("properties", object().set(WrappedArgument, s)).set("required", array(text(WrappedArgument)))
	wrapper, err = standAlone(wrapper, new(fullBudget))
	return wrapper.json(), true, err
}

// isPlainObject reports whether a schema suits an object and has none of the keywords that model APIs refuse at the top.
func isPlainObject(s *node) bool {
	refused := []string{"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "not", "enum", "const"}
	if slices.ContainsFunc(refused, func(keyword string) bool { return s.get(keyword) != nil }) {
		return false
	}
	if s.get("type") != nil {
		return s.get("type").string() == "object"
	}
	// Adding a type to a schema that contains itself would narrow its inner parts too.
	return acceptsAll(s) || (s.get("properties") != nil || s.get("required") != nil) && !refersTo(s, s)
}

func refersTo(n, schema *node) bool {
	if n.is('"') && (n.token == "$ref" || n.token == "$dynamicRef") {
		target, _ := resolve(n) // A broken reference is for validation to report.
		return target == schema
	}
	return slices.ContainsFunc(n.items, func(item *node) bool { return refersTo(item, schema) })
}

// isAnyObject reports whether a schema is what [Parameters] makes of none.
func isAnyObject(s *node) bool {
	return s == nil || canonical(s) == `{"properties": {}, "type": "object"}`
}

func readFunctions(d *wire.Definition) (description, error) {
	list, err := parse(d.Functions, "/functions")
	if list == nil {
		return description{}, err
	}
	if list = cmp.Or(list.get("tools"), list); len(list.elements()) == 0 {
		return description{}, list.invalid("list at least one function, as {name, description, parameters}")
	}
	functions := description{key: "functions"}
	for _, tool := range list.items {
		op, err := readFunction(d, cmp.Or(tool.get("function"), tool))
		if err != nil {
			return functions, err
		}
		functions.operations = append(functions.operations, op)
	}
	_, err = functions.byName(d.Service)
	return functions, err
}

func readFunction(d *wire.Definition, function *node) (op *operation, err error) {
	op = &operation{at: function}
	if op.Name = function.get("name").string(); op.Name == "" {
		return nil, function.invalid("a function needs a name, as in {name, description, parameters}")
	}
	if name, exported := toolname.Operation(d.Service, op.Name); exported {
		op.Name = name
	}
	if described := function.get("description").string(); !isPlaceholder(d, described) {
		op.Description = described
	}
	for key, value := range function.members() {
		switch key {
		case "parameters", "input_schema", "inputSchema":
			if op.input != nil {
				return nil, value.invalid("the function has two schemas for its arguments; keep one")
			}
			// Its references start from the schema, not from the list.
			if op.input, err = parse(value.json(), value.pointer()); err != nil {
				return nil, err
			}
		case "type", "name", "description", "strict", "cache_control", "input_examples", "defer_loading", "allowed_callers", "eager_input_streaming":
		default:
			return nil, value.invalid("a function has no key %.64q; its schema goes in parameters or input_schema, and settings in capabilities", key)
		}
	}
	if op.input.get("$comment").string() == wrappedMark {
		op.input = op.input.get("properties", WrappedArgument)
	}
	return op, nil
}

func isPlaceholder(d *wire.Definition, description string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(description, "Operation "), " ")
	return description == placeholder(d, name)
}
