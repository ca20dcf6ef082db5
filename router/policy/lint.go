package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// The kinds of finding. The first two are mistakes whatever is registered later.
const (
	NeverMatches = "never_matches"
	Shadowed     = "shadowed"
	Unknown      = "unknown"
	Broad        = "broad"
)

// World is what exists today, as far as a region knows.
type World struct {
	Region     string
	Identities []*wire.Caller
	// Operations holds what the catalog says of each operation of each version.
	Operations []*Request
	// Elsewhere names the services of other regions.
	Elsewhere []string
}

// Lint finds the rules that do nothing, or more than they seem to.
func Lint(world *World, sets []*wire.RuleSet) ([]wire.Finding, error) {
	p, err := Compile(world.Region, sets)
	if err != nil {
		return nil, err
	}
	var findings []wire.Finding
	for _, set := range sets {
		if strings.EqualFold(set.Default, string(Allow)) && p.fallback == Deny {
			findings = append(findings, wire.Finding{Set: set.Name, Rule: DefaultRule, Kind: Shadowed, Message: "another set says default deny, which wins"})
		} else if strings.EqualFold(set.Default, string(Allow)) {
			findings = append(findings, wire.Finding{
				Set: set.Name, Rule: DefaultRule, Kind: Broad, Admits: world.admitted(new(rule)),
				Message: "default allow lets every identity of the federation call whatever has no acl and no allow rule",
			})
		}
	}
	for _, r := range p.rules {
		report := func(kind, message string, admits ...string) {
			if message != "" {
				findings = append(findings, wire.Finding{Set: r.set, Rule: r.name, Kind: kind, Message: message, Admits: admits})
			}
		}
		if why := r.impossible(world.Region); why != "" {
			report(NeverMatches, why)
		} else if deny := p.shadowOf(r, world.Region); deny != nil {
			report(Shadowed, "rule "+deny.name+" denies every call that it matches")
		} else {
			operations, why := world.covered(r)
			report(Unknown, why)
			report(Unknown, world.stranger(r))
			if r.effect == Allow || r.effect == Approve {
				if why := r.manyCallers(); why != "" {
					report(Broad, why, world.admitted(r)...)
				}
				report(Broad, r.manyOperations(operations))
			}
		}
	}
	return findings, nil
}

// on returns the rule's conditions on a field.
func (r *rule) on(f field) (conditions []*condition) {
	for i := range r.conditions {
		if r.conditions[i].field == f {
			conditions = append(conditions, &r.conditions[i])
		}
	}
	return conditions
}

// pins reports whether the rule limits a field to values that it spells out.
func (r *rule) pins(f field) bool { return slices.ContainsFunc(r.on(f), (*condition).exact) }

func (c *condition) exact() bool {
	return c.operator == wire.OpIs && !slices.ContainsFunc(c.values, func(o operand) bool { return strings.Contains(o.pattern+o.home, "*") })
}

// covered returns the operations that the rule is about, or the value that fits none.
func (w *World) covered(r *rule) (operations []*Request, unknown string) {
	operations = w.Operations
	for _, f := range []field{fieldService, fieldNamespace, fieldOperation, fieldCapability, fieldVersion} {
		for _, c := range r.on(f) {
			abroad := f == fieldService && slices.ContainsFunc(w.Elsewhere, c.fits)
			if abroad && r.effect == Deny {
				return nil, "" // It is a veto, on a service whose details are not known here.
			}
			for _, o := range c.values {
				if unknown == "" && !c.orders() && !slices.ContainsFunc(operations, func(op *Request) bool { return match(o.pattern, op.text(f), c.fold) }) {
					unknown = w.describeUnknown(f, o.pattern, operations, abroad)
				}
			}
			var kept []*Request
			for _, op := range operations {
				if c.test(op) == holds {
					kept = append(kept, op)
				}
			}
			operations = kept
		}
	}
	return operations, unknown
}

func (w *World) describeUnknown(f field, pattern string, among []*Request, abroad bool) string {
	message := fmt.Sprintf("%s %q fits nothing that the rule could cover in region %s", fieldNames[f], pattern, w.Region)
	if abroad {
		return message + "; the region that serves it decides, so apply the rule there"
	}
	var names []string
	for _, op := range among {
		if name := op.text(f); name != "" {
			names = append(names, name)
		}
	}
	if names = slices.Compact(names); len(names) > 0 {
		message += fmt.Sprintf("; the nearest is %q", Nearest(pattern, names))
	}
	return message
}

// stranger describes a caller that a rule other than a deny names, but the region has never issued.
func (w *World) stranger(r *rule) string {
	for _, c := range r.on(fieldFrom) {
		for _, o := range c.values {
			known := func(id *wire.Caller) bool { return id.Region == w.Region && match(o.pattern, id.Name, c.fold) }
			if r.effect != Deny && (o.home == "" || o.home == w.Region) && !slices.ContainsFunc(w.Identities, known) {
				return fmt.Sprintf("region %s has no identity %q; one of another region is written NAME@REGION", w.Region, o.pattern)
			}
		}
	}
	return ""
}

func (w *World) admitted(r *rule) (names []string) {
	conditions := r.on(fieldFrom)
	for _, id := range w.Identities {
		if !slices.ContainsFunc(conditions, func(c *condition) bool { return c.test(&Request{Caller: id}) != holds }) {
			names = append(names, id.NameIn(w.Region))
		}
	}
	return names
}

func (r *rule) manyCallers() string {
	conditions := r.on(fieldFrom)
	switch {
	case r.pins(fieldFrom):
		return ""
	case len(conditions) == 0:
		return "it has no policy_hint.from, so it admits every identity of every region"
	case !slices.ContainsFunc(conditions, func(c *condition) bool { return c.operator == wire.OpIs }):
		return "policy_hint.from only leaves some out, so it admits every other identity of every region"
	}
	for _, c := range conditions {
		if slices.ContainsFunc(c.values, func(o operand) bool { return strings.Contains(o.home, "*") }) {
			return "the wildcard in policy_hint.from admits any identity that another region's admin names to fit"
		}
	}
	return "the wildcard in policy_hint.from admits any identity whose name fits, also those issued later"
}

// manyOperations describes a rule that reaches further than the names in it.
func (r *rule) manyOperations(operations []*Request) string {
	var why string
	switch {
	case r.pins(fieldCapability):
		return ""
	case !r.pins(fieldService):
		why = "it names no single service, so it also covers those registered later"
	case len(r.on(fieldOperation)) > 0 && !r.pins(fieldOperation):
		why = "it names no single operation, so it also covers those added later"
	default:
		return ""
	}
	var names []string
	for _, op := range operations {
		names = append(names, op.Service+"."+op.Operation)
	}
	slices.Sort(names)
	const few = 12
	if names = slices.Compact(names); len(names) > few {
		names = append(names[:few], fmt.Sprintf("and %d more", len(names)-few))
	}
	if len(names) > 0 {
		why += "; today: " + strings.Join(names, ", ")
	}
	return why
}
