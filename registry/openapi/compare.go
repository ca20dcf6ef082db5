package openapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// comparison looks for the first difference in meaning between two schemas.
// Its errors point into the second.
type comparison struct {
	*budget
	subject       string // such as: the payload of "quote"
	first, second string // the keys of the definition that the schemas came from
	seen          map[[2]*node]bool
	waiting       []pair
}

// pair is two schemas that describe the same part of a value.
type pair struct {
	a, b *node
	// place is that part, as a pointer from the top schema with references left out.
	place *node
}

func (c *comparison) run(a, b *node) error {
	c.seen, c.waiting = make(map[[2]*node]bool), []pair{{a, b, &node{}}}
	for ; len(c.waiting) > 0; c.waiting = c.waiting[1:] {
		if err := c.compare(c.waiting[0]); err != nil {
			return err
		}
	}
	return nil
}

// later queues two subschemas of p. A pair met before, as in a schema that contains itself, has nothing to add.
func (c *comparison) later(p pair, a, b *node, path ...string) {
	if key := [2]*node{a, b}; !c.seen[key] {
		c.seen[key] = true
		for _, token := range path {
			p.place = &node{parent: p.place, token: token}
		}
		if b == nil {
			b = p.b.standIn()
		}
		c.waiting = append(c.waiting, pair{a, b, p.place})
	}
}

func (c *comparison) compare(p pair) (err error) {
	if p.a, err = flatten(p.a); err != nil {
		return err
	}
	if p.b, err = flatten(p.b); err != nil {
		return err
	}
	keywords := slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.a.names, p.b.names))))
	for _, keyword := range keywords {
		a, b := p.a.get(keyword), p.b.get(keyword)
		switch roleOf(keyword) {
		case oneSchema:
			err = c.compareOne(p, keyword, a, b)
		case schemaList:
			err = c.compareLists(p, keyword, a.elements(), b.elements())
		case schemaMap:
			err = c.compareMaps(p, keyword, a, b)
		}
		if err != nil {
			return err
		}
	}
	return c.compareConstraints(p)
}

func (c *comparison) compareConstraints(p pair) error {
	a, b := constraints(p.a), constraints(p.b)
	if p.a.get("default") != nil && p.b.get("default") != nil {
		a["default"], b["default"] = canonical(p.a.get("default")), canonical(p.b.get("default"))
	}
	either, cost := maps.Clone(a), schemaCost*(1+len(p.b.names))
	maps.Copy(either, b)
	for _, keyword := range slices.Sorted(maps.Keys(either)) {
		if cost += len(either[keyword]); a[keyword] != b[keyword] {
			return c.differ(p, p.b.get(keyword), keyword, a[keyword], b[keyword])
		}
	}
	return c.spend(cost, p.b)
}

func (c *comparison) compareOne(p pair, keyword string, a, b *node) error {
	// For the other keywords, a schema that accepts everything is as good as none.
	presenceMatters := keyword == "not" || keyword == "if" || keyword == "contains"
	switch {
	case a != nil && b != nil && (a.is('f') == b.is('f') || a.is('{') || b.is('{')):
		c.later(p, a, b, keyword)
	case a == nil && b == nil:
	case presenceMatters || a.is('f') || b.is('f'):
		return c.differ(p, b, keyword, canonical(a), canonical(b))
	default:
		c.later(p, a, b, keyword)
	}
	return nil
}

func (c *comparison) compareLists(p pair, keyword string, a, b []*node) (err error) {
	if len(a) != len(b) {
		return c.differ(p, p.b.get(keyword), "the length of "+keyword, fmt.Sprint(len(a)), fmt.Sprint(len(b)))
	}
	if keyword != "prefixItems" {
		if a, err = inFixedOrder(a, c.budget); err != nil {
			return err
		}
		if b, err = inFixedOrder(b, c.budget); err != nil {
			return err
		}
	}
	for i := range a {
		c.later(p, a[i], b[i], keyword, cmp.Or(b[i].token, fmt.Sprint(i)))
	}
	return c.spend(schemaCost*len(a), p.b)
}

func (c *comparison) compareMaps(p pair, keyword string, a, b *node) error {
	for name, schema := range b.members() {
		if a.get(name) == nil {
			return c.differ(p, schema, fmt.Sprintf("%.200q of %s", name, keyword), "", "present")
		}
		c.later(p, a.get(name), schema, keyword, name)
	}
	for name := range a.members() {
		if b.get(name) == nil {
			return c.differ(p, b, fmt.Sprintf("%.200q of %s", name, keyword), "present", "")
		}
	}
	return nil
}

// differ names a difference. It points at the value at, or at its schema if the value was never written.
func (c *comparison) differ(p pair, at *node, what, a, b string) error {
	if at == nil || at.parent == nil {
		at = p.b
	}
	where := c.subject
	if p.place.parent != nil {
		where = fmt.Sprintf("%s, at %.400s", where, p.place.pointer()[1:])
	}
	return at.invalid("the descriptions disagree on %s: %s is %.200s in %s but %.200s in %s; correct one, or supply only one",
		where, what, cmp.Or(a, "absent"), c.first, cmp.Or(b, "absent"), c.second)
}
