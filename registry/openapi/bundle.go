package openapi

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// budget bounds the work on one definition, in bytes written or compared,
// because a few references can stand for any amount of it.
type budget int

const (
	fullBudget budget = 128 << 20
	// schemaCost is charged for a schema, on top of its text.
	schemaCost = 64
)

func (b *budget) spend(cost int, at *node) error {
	if *b -= budget(cost); *b >= 0 {
		return nil
	}
	e := at.invalid("the schemas are too large once each operation has its own copy of what it refers to; split the service")
	e.Reason = wire.TooLarge
	return e
}

// bundle moves schemas out of their document. Whatever they refer to becomes a
// named schema in defs, which the new document holds at base.
type bundle struct {
	*budget
	base   string
	prefix string // begins each new name
	defs   *node
	names  map[*node]string
	// waiting are named but not yet copied. A queue keeps long chains of references off the stack.
	waiting []*node
	// rewrite is applied to each schema that is copied.
	rewrite func(*node) (*node, error)
}

func newBundle(b *budget, base string) *bundle {
	return &bundle{budget: b, base: base, defs: object(), names: make(map[*node]string), rewrite: checked}
}

func checked(schema *node) (*node, error) { return modern(schema), checkIsSchema(schema) }

// standAlone returns a copy of schema that holds all it refers to in $defs.
func standAlone(schema *node, within *budget) (*node, error) {
	if schema == nil {
		return nil, nil
	}
	b := newBundle(within, defsBase)
	moved, err := b.move(schema)
	if err != nil {
		return nil, err
	}
	return moved.set("$defs", b.named()), nil
}

// named is defs, or nil if nothing was referred to.
func (b *bundle) named() *node {
	if len(b.names) == 0 {
		return nil
	}
	return b.defs
}

func (b *bundle) move(schema *node) (*node, error) {
	moved, err := b.copy(schema)
	for ; err == nil && len(b.waiting) > 0; b.waiting = b.waiting[1:] {
		var def *node
		def, err = b.copy(b.waiting[0])
		b.defs.set(b.names[b.waiting[0]], def)
	}
	return moved, err
}

func (b *bundle) copy(schema *node) (*node, error) {
	rewritten, err := b.rewrite(schema)
	if err != nil {
		return nil, err
	}
	copied, cost := object(), schemaCost
	for keyword, value := range rewritten.members() {
		var err error
		switch role := roleOf(keyword); {
		case keyword == "$ref":
			value, err = b.refer(value)
		case role == placement:
			continue
		case value.is('f') && (strings.HasSuffix(keyword, "Properties") || keyword == "unevaluatedItems"):
			// Readers know this false better than {not: {}}.
		case role == oneSchema:
			value, err = b.copy(value)
		case role == schemaList && value.is('['), role == schemaMap && value.is('{'):
			value, err = b.copyEach(value)
		case role == unknown:
			keyword = "x-" + keyword // OpenAPI tools refuse other extensions.
			fallthrough
		default:
			cost += len(value.json())
		}
		if err != nil {
			return nil, err
		}
		copied.set(keyword, value)
		cost += len(keyword)
	}
	return copied, b.spend(cost, schema.standIn())
}

func (b *bundle) copyEach(schemas *node) (*node, error) {
	copies := &node{kind: schemas.kind, names: schemas.names, index: schemas.index, items: make([]*node, len(schemas.items))}
	for i, schema := range schemas.items {
		*b.budget -= budget(len(schema.token)) // The copy below reports a budget that is spent.
		var err error
		if copies.items[i], err = b.copy(schema); err != nil {
			return nil, err
		}
	}
	return copies, nil
}

func (b *bundle) refer(ref *node) (*node, error) {
	target, err := resolve(ref)
	if err != nil {
		return nil, err
	}
	name, known := b.names[target]
	if !known {
		name = b.prefix + "root"
		if target.parent != nil {
			name = b.prefix + cmp.Or(identifier(target.token), "schema")
		}
		for stem, n := name, len(b.names); b.defs.get(name) != nil; n++ {
			name = fmt.Sprintf("%s_%d", stem, n)
		}
		b.names[target], b.waiting = name, append(b.waiting, target)
		b.defs.set(name, object())
	}
	return text(b.base + name), nil
}

func checkIsSchema(n *node) error {
	if n == nil || n.is('{') || n.is('t') || n.is('f') {
		return nil
	}
	return n.invalid("a schema is needed here, such as {type: string}")
}

// identifier joins the ASCII words of s with underscores.
func identifier(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}), "_")
}
