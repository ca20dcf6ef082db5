package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// What follows from a rule's conditions alone. Where these functions cannot tell, they find nothing.

// impossible says why no call can meet the rule's conditions, or returns "".
func (r *rule) impossible(region string) string {
	for i := range r.conditions {
		a := &r.conditions[i]
		name := fieldNames[a.field]
		if a.path != nil {
			name = strings.TrimSuffix(name, "NAME") + strings.Join(a.path, ".")
		}
		switch {
		case a.field == fieldRegion && r.effect != Deny && a.test(&Request{Region: region}) == fails:
			return "it is about another region, where only this region's denies count; apply it there"
		case a.field == fieldRisk && !a.acceptsSomeRisk():
			return "risk is always from 0 to 100"
		case a.field < fieldIntent && a.operator == wire.OpNot && a.field != fieldFrom && a.fits("*"):
			return name + " != * leaves nothing"
		}
		for j := range r.conditions {
			if b := &r.conditions[j]; i != j && a.sameField(b) && a.excludes(b) {
				return "its conditions on " + name + " contradict each other; for either of two values, write in [a, b]"
			}
		}
	}
	return ""
}

func (c *condition) acceptsSomeRisk() bool {
	for risk := range 101 {
		if c.test(&Request{Risk: risk}) == holds {
			return true
		}
	}
	return false
}

func (c *condition) sameField(other *condition) bool {
	return c.field == other.field && slices.Equal(c.path, other.path)
}

// excludes reports whether other fails wherever c holds.
func (c *condition) excludes(other *condition) bool {
	if other.operator == wire.OpIs {
		// A call has two intents, which may differ.
		return c.operator == wire.OpIs && c.field != fieldIntent && !slices.ContainsFunc(c.values, func(a operand) bool {
			return slices.ContainsFunc(other.values, func(b operand) bool { return mayOverlap(a, b, c.fold) })
		})
	}
	opposite := *other
	opposite.operator = map[wire.Operator]wire.Operator{
		wire.OpNot: wire.OpIs, wire.OpLess: wire.OpAtLeast, wire.OpAtMost: wire.OpMore, wire.OpMore: wire.OpAtMost, wire.OpAtLeast: wire.OpLess,
	}[other.operator]
	return c.implies(&opposite, "*")
}

func mayOverlap(a, b operand, fold bool) bool {
	startA, _, wildA := strings.Cut(a.pattern, "*")
	startB, _, wildB := strings.Cut(b.pattern, "*")
	switch {
	case a.number != nil && b.number != nil:
		return a.number.compare(b.number) == 0
	case wildA && wildB:
		return match(startA+"*", startB, fold) || match(startB+"*", startA, fold)
	}
	return match(a.pattern, b.pattern, fold) || match(b.pattern, a.pattern, fold)
}

// implies reports whether other holds wherever c does. bareHome is where c's names without @ are from.
func (c *condition) implies(other *condition, bareHome string) bool {
	switch {
	case c.fold && !other.fold && !other.orders():
		return false
	case c.operator == wire.OpIs && other.operator == wire.OpIs:
		return other.includes(c, bareHome)
	case c.operator == wire.OpNot && other.operator == wire.OpNot:
		return c.fold == other.fold && c.includes(other, "*")
	case !other.orders() || c.field == fieldVersion || c.operator == wire.OpNot:
		return false
	case c.operator == wire.OpIs:
		return !slices.ContainsFunc(c.values, func(o operand) bool {
			return o.number == nil || !accepts(other.operator, o.number.compare(other.values[0].number))
		})
	}
	order := c.values[0].number.compare(other.values[0].number)
	return accepts(c.operator, 1) == accepts(other.operator, 1) && (accepts(other.operator, order) || order == 0 && !accepts(c.operator, 0))
}

// includes reports whether each of other's values fits one of c's. A * in a value can only fit a * in a pattern.
func (c *condition) includes(other *condition, bareHome string) bool {
	return !slices.ContainsFunc(other.values, func(value operand) bool {
		return !slices.ContainsFunc(c.values, func(o operand) bool {
			return match(o.pattern, value.pattern, c.fold) && (o.home == "" || match(o.home, cmp.Or(value.home, bareHome), c.fold))
		})
	})
}

// shadowOf returns a deny that matches every call that r does, or nil.
func (p *Policy) shadowOf(r *rule, region string) *rule {
	if r.effect == Deny {
		return nil
	}
	bareHome := "*"
	if r.effect == Allow {
		bareHome = region
	}
	// Such a deny also matches the call made of r's own patterns, so the index has it.
	first := func(f field) (o operand) {
		for _, c := range r.on(f) {
			if c.operator == wire.OpIs {
				return c.values[0]
			}
		}
		return o
	}
	typical := &Request{
		Caller:  &wire.Caller{Name: first(fieldFrom).pattern, Region: cmp.Or(first(fieldFrom).home, bareHome)},
		Service: first(fieldService).pattern, Operation: first(fieldOperation).pattern,
		Namespace: first(fieldNamespace).pattern, Capability: first(fieldCapability).pattern,
	}
	for _, i := range p.bySubject.candidates(typical, nil) {
		escapes := func(needed condition) bool {
			always := needed.field < fieldIntent && needed.operator == wire.OpIs && needed.includes(&condition{values: []operand{{pattern: "*"}}}, "*")
			return !always && !slices.ContainsFunc(r.conditions, func(c condition) bool { return c.sameField(&needed) && c.implies(&needed, bareHome) })
		}
		if deny := p.rules[i]; deny.effect == Deny && !slices.ContainsFunc(deny.conditions, escapes) {
			return deny
		}
	}
	return nil
}
