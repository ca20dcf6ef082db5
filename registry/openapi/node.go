package openapi

import (
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// indexFrom is the size at which an object's members are no longer searched one by one.
const indexFrom = 16

// node is a JSON value that keeps the order of its keys, the digits of its
// numbers and its place in the definition. A nil node is an absent value, and
// can be read like any other.
type node struct {
	// parent and token say where the value was parsed. A root's token is its whole pointer.
	parent *node
	token  string

	kind  jsontext.Kind
	raw   jsontext.Value // a scalar as written, or a value that is only to be written out
	names []string       // an object's keys, one for each item
	items []*node
	index map[string]int
	// targets holds a root's schemas by $id and anchor, once a $ref has needed them.
	targets map[target]*node
}

func object() *node { return &node{kind: '{'} }

func array(items ...*node) *node { return &node{kind: '[', items: items} }

func literal(raw string) *node {
	return &node{kind: jsontext.Value(raw).Kind(), raw: jsontext.Value(raw)}
}

func text(s string) *node {
	raw, _ := jsontext.AppendQuote(nil, s) // Broken UTF-8 is replaced.
	return &node{kind: '"', raw: raw}
}

// optional is text, with an empty string left out.
func optional(s string) *node {
	if s == "" {
		return nil
	}
	return text(s)
}

func (n *node) is(kind jsontext.Kind) bool { return n != nil && n.kind == kind }

// string is a string's content, and empty for any other value.
func (n *node) string() string {
	if !n.is('"') {
		return ""
	}
	content, _ := jsontext.AppendUnquote(nil, n.raw) // It was valid when read.
	return string(content)
}

// scalar is a string's content, or a number or boolean that YAML made of a name without quotes.
func (n *node) scalar() string {
	if n.is('0') || n.is('t') || n.is('f') {
		return string(n.raw)
	}
	return n.string()
}

func (n *node) position(name string) int {
	if n.index == nil {
		return slices.Index(n.names, name)
	}
	return n.index[name] - 1
}

// get descends through objects.
func (n *node) get(path ...string) *node {
	for _, name := range path {
		if !n.is('{') {
			return nil
		}
		i := n.position(name)
		if i < 0 {
			return nil
		}
		n = n.items[i]
	}
	return n
}

// set adds or replaces a member, and returns n. A nil value hides the member.
func (n *node) set(name string, value *node) *node {
	if i := n.position(name); i >= 0 {
		n.items[i] = value
		return n
	}
	if value == nil {
		return n
	}
	n.names, n.items = append(n.names, name), append(n.items, value)
	if n.index == nil && len(n.names) >= indexFrom {
		n.index = make(map[string]int)
	}
	for i := len(n.index); n.index != nil && i < len(n.names); i++ {
		n.index[n.names[i]] = i + 1
	}
	return n
}

func (n *node) members() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		for i := 0; n.is('{') && i < len(n.names); i++ {
			if n.items[i] != nil && !yield(n.names[i], n.items[i]) {
				return
			}
		}
	}
}

func (n *node) elements() []*node {
	if !n.is('[') {
		return nil
	}
	return slices.Clip(n.items)
}

// standIn returns an empty object that errors place where n is.
func (n *node) standIn() *node {
	if n == nil {
		return object()
	}
	return &node{kind: '{', parent: n.parent, token: n.token}
}

// edit returns a copy of an object whose members can be set without changing n.
func (n *node) edit() *node {
	edited := n.standIn()
	for name, value := range n.members() {
		edited.set(name, value)
	}
	return edited
}

func (n *node) pointer() string {
	if n.parent == nil {
		return n.token
	}
	return string(jsontext.Pointer(n.parent.pointer()).AppendToken(n.token))
}
