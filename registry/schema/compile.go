package schema

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	baseURL   = "reach://schema/"
	schemaURL = baseURL + "root"
	// The library's compile time grows with the square of a schema's depth, and of its parts.
	maxSchemaDepth = 256
	maxSchemaParts = 50_000
)

func compileGraph(raw jsontext.Value) (*graph, *Fault) {
	if wire.CheckDepth(raw, maxSchemaDepth) != nil {
		return nil, &Fault{Message: fmt.Sprintf("the schema nests deeper than %d levels; flatten it with $defs and $ref", maxSchemaDepth)}
	}
	document, problem := decode(raw, schemaNumber)
	if problem != nil {
		return nil, (*Fault)(problem)
	}
	parts, anchors := 0, []string(nil)
	visit(document, nil, func(path []string, value any) {
		switch value := value.(type) {
		case bool:
			parts++
		case map[string]any:
			if parts++; value["$dynamicAnchor"] != nil {
				anchors = append(anchors, string(pointerTo(path)))
			}
		}
	})
	if parts > maxSchemaParts {
		return nil, &Fault{Message: fmt.Sprintf("the schema has more than %d parts; leave out what the operation does not use", maxSchemaParts)}
	}

	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(nil)
	compiler.UseRegexpEngine(patterns{}.compile)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, explainFault(err, document)
	}
	root, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, explainFault(err, document)
	}
	g := newGraph(root)
	// No exported field leads to a part that only a $dynamicRef reaches.
	for _, anchor := range anchors {
		if part, err := compiler.Compile(schemaURL + "#" + url.PathEscape(anchor)); err == nil {
			g.add(part)
		}
	}
	g.cutLoops()
	return g, nil
}

// visit calls see for a decoded value and all within it, in a fixed order.
func visit(value any, path []string, see func(path []string, value any)) {
	see(path, value)
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			visit(value[name], append(path, name), see)
		}
	case []any:
		for i, item := range value {
			visit(item, append(path, strconv.Itoa(i)), see)
		}
	}
}

func explainFault(err error, document any) *Fault {
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			violation := explain(cause)
			return &Fault{Pointer: fragment(invalid.URL) + violation.Pointer, Message: violation.Message}
		}
	}
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		target := strings.TrimPrefix(outside.URL, baseURL)
		pointer := findReference(document, func(ref string) bool {
			address, _, _ := strings.Cut(ref, "#")
			return address != "" && strings.HasSuffix(outside.URL, strings.TrimLeft(address, "./"))
		})
		if strings.HasSuffix(pointer, "/$schema") {
			return &Fault{pointer, fmt.Sprintf("%q is no known draft; name draft 4, 6, 7, 2019-09 or 2020-12, or leave $schema out", clip(target, maxNameBytes))}
		}
		return &Fault{pointer, fmt.Sprintf("%q is outside the schema, and a $ref reads no file or network; put it under $defs", clip(target, maxNameBytes))}
	}
	var missing string
	if e, ok := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); ok {
		missing = e.URL
	} else if e, ok := errors.AsType[*jsonschema.AnchorNotFoundError](err); ok {
		missing = e.Reference
	} else {
		return &Fault{Message: clip(strings.ReplaceAll(err.Error(), schemaURL, ""), maxMessageBytes)}
	}
	return &Fault{
		findReference(document, func(ref string) bool { return fragment(ref) == fragment(missing) }),
		fmt.Sprintf("the schema has nothing at %q; define it or correct the reference", clip("#"+fragment(missing), maxNameBytes)),
	}
}

// findReference returns the pointer of the first reference that matches: the library names only its target.
func findReference(document any, matches func(ref string) bool) (pointer string) {
	visit(document, nil, func(path []string, value any) {
		ref, ok := value.(string)
		if ok && pointer == "" && len(path) > 0 && slices.Contains([]string{"$ref", "$dynamicRef", "$schema"}, path[len(path)-1]) && matches(ref) {
			pointer = string(pointerTo(path))
		}
	})
	return pointer
}

func fragment(address string) string {
	_, escaped, _ := strings.Cut(address, "#")
	if plain, err := url.PathUnescape(escaped); err == nil {
		return plain
	}
	return escaped
}
