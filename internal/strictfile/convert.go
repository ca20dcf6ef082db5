package strictfile

import (
	"reflect"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// Aliases can make a small file expand without end, so conversion has a budget,
// in bytes of text plus nodeCost for each node. A file without aliases always fits.
const (
	baseBudget    = 8 << 20
	budgetPerByte = 32
	nodeCost      = 8
	maxDepth      = 1000
)

// converter turns YAML nodes into JSON.
type converter struct {
	name   string
	budget int
	out    []byte
	fields map[reflect.Type]fieldSet
}

// member is one key of a mapping, written in it or merged into it.
type member struct {
	key   string
	line  int
	value *yaml.Node
}

func (c *converter) spend(node *yaml.Node, text, depth int) error {
	if c.budget -= nodeCost + text; c.budget < 0 {
		return errorAt(c.name, node.Line, "aliases make this file far larger than it is written; use fewer nested aliases")
	}
	if depth > maxDepth {
		return errorAt(c.name, node.Line, "nested more than %d deep; does an alias refer to itself?", maxDepth)
	}
	return nil
}

// value appends node as JSON. A nil target means that any JSON will do.
func (c *converter) value(node *yaml.Node, target reflect.Type, depth int) error {
	node, target = resolve(node), deref(target)
	if err := c.spend(node, len(node.Value), depth); err != nil {
		return err
	}
	switch node.ShortTag() {
	case "!!map", "!!seq", "!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!binary", "!!merge":
	default:
		return errorAt(c.name, node.Line, "the YAML tag %s is not supported; if this is text, put it in quotes", node.Tag)
	}
	switch node.Kind {
	case yaml.MappingNode:
		return c.mapping(node, target, depth)
	case yaml.SequenceNode:
		return c.sequence(node, target, depth)
	}
	return c.scalar(node, target)
}

func (c *converter) sequence(node *yaml.Node, target reflect.Type, depth int) error {
	var element reflect.Type
	if target != nil && (target.Kind() == reflect.Slice || target.Kind() == reflect.Array) && target != reflect.TypeFor[jsontext.Value]() {
		element = target.Elem()
	}
	c.out = append(c.out, '[')
	for i, item := range node.Content {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		if err := c.value(item, element, depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, ']')
	return nil
}

func (c *converter) mapping(node *yaml.Node, target reflect.Type, depth int) error {
	members, err := c.members(node, depth)
	if err != nil {
		return err
	}
	c.out = append(c.out, '{')
	for i, m := range members {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		if err := c.quote(m.key, m.line); err != nil {
			return err
		}
		c.out = append(c.out, ':')
		if err := c.value(m.value, c.memberType(target, m.key), depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, '}')
	return nil
}

// members lists a mapping's keys in order, with << expanded in place. The
// mapping's own keys win over merged ones, and earlier merges over later.
func (c *converter) members(node *yaml.Node, depth int) ([]member, error) {
	taken := make(map[string]bool, len(node.Content)/2)
	for i := 0; i < len(node.Content); i += 2 {
		key, line := resolve(node.Content[i]), node.Content[i].Line
		if err := c.spend(key, len(key.Value), depth); err != nil {
			return nil, err
		}
		if key.Kind != yaml.ScalarNode {
			return nil, errorAt(c.name, line, "a key must be text; if a value starts with { or [, put it in quotes")
		}
		if taken[key.Value] {
			return nil, duplicateKey(c.name, line, key.Value)
		}
		taken[key.Value] = true
	}
	members := make([]member, 0, len(taken))
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.ShortTag() != "!!merge" {
			members = append(members, member{key: resolve(key).Value, line: key.Line, value: value})
			continue
		}
		merged, err := c.merged(resolve(value), depth+1)
		if err != nil {
			return nil, err
		}
		for _, m := range merged {
			if !taken[m.key] {
				taken[m.key] = true
				members = append(members, m)
			}
		}
	}
	return members, nil
}

func (c *converter) merged(value *yaml.Node, depth int) ([]member, error) {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	var all []member
	for _, source := range sources {
		if resolve(source).Kind != yaml.MappingNode {
			return nil, errorAt(c.name, source.Line, "<< merges only a mapping or a list of mappings")
		}
		members, err := c.members(resolve(source), depth)
		if err == nil {
			err = c.spend(source, nodeCost*len(members), depth)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, members...)
	}
	return all, nil
}

func (c *converter) memberType(target reflect.Type, key string) reflect.Type {
	switch {
	case target == nil:
		return nil
	case target.Kind() == reflect.Map:
		return target.Elem()
	case c.fields == nil:
		c.fields = map[reflect.Type]fieldSet{}
	}
	fields, ok := c.fields[target]
	if !ok {
		fields = fieldsOf(target)
		c.fields[target] = fields
	}
	if field, ok := fields.named[key]; ok {
		return field
	}
	return fields.rest
}

func (c *converter) quote(text string, line int) (err error) {
	if c.out, err = jsontext.AppendQuote(c.out, text); err != nil {
		return errorAt(c.name, line, "this text is not valid Unicode")
	}
	return nil
}
