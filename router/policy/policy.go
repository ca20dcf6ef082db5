// Package policy decides who may call what. It is pure: no clock, no I/O.
package policy

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// Effect is what becomes of a call.
type Effect string

// The effects.
const (
	Allow   Effect = "allow"
	Approve Effect = "approve"
	Deny    Effect = "deny"
)

// What a decision names when no rule made it. RiskRule is for the router's step-ups.
const (
	ACLRule     = "acl"
	DefaultRule = "default"
	RiskRule    = "risk"
)

// Request is a call, resolved to one operation of one version.
type Request struct {
	Caller                                                     *wire.Caller
	Service, Namespace, Operation, Capability, Version, Region string
	Timeout                                                    time.Duration
	// Intent is the caller's word, and OwnIntent the operation's.
	Intent, OwnIntent, TraceID string
	Hints                      map[string]jsontext.Value
	// Payload is valid JSON, or empty.
	Payload jsontext.Value
	// Outline is as in a [wire.Call].
	Outline []wire.Member
	Risk    int
}

// Decision is the answer to a request. Its slices are reused by the next decision.
type Decision struct {
	Effect Effect
	// Rule is the deciding rule's name, ACLRule or DefaultRule.
	Rule, Reason string
	MFA, RiskOff bool
	// Matched and Allowances are those of every matching rule.
	Matched    []string
	Allowances []wire.Allowance
}

// Policy is compiled rules. It never changes, and a nil one has no rules.
type Policy struct {
	// service is the only one that a provider's rules cover, and empty for an operator's.
	service string
	// fallback is the sets' default: Deny if any says so, and empty if none says anything.
	fallback Effect
	rules    []*rule
	// byCall finds the rules that may match a call, and bySubject those that may
	// speak of its caller and operation.
	byCall, bySubject node
}

// Compile makes the policy of a region from its operators' rule sets. A rule is
// known by its name, or as SET/NAME if that alone would not tell it from another.
func Compile(region string, sets []*wire.RuleSet) (*Policy, error) {
	uses := map[string]int{ACLRule: 1, DefaultRule: 1, RiskRule: 1}
	for _, set := range sets {
		for _, written := range set.Rules {
			uses[written.Name]++
		}
	}
	p := new(Policy)
	for _, set := range sets {
		err := p.add(region, set, "set", set.Name, func(name string) string {
			if uses[name] > 1 {
				return set.Name + "/" + name
			}
			return name
		})
		if err != nil {
			return nil, fmt.Errorf("rule set %s: %w", set.Name, err)
		}
	}
	return p, nil
}

// CompileOwn compiles a provider's rules for its service. They are known as
// SERVICE:NAME, so that none can pass for an operator's. No set gives nil.
func CompileOwn(region, service string, set *wire.RuleSet) (*Policy, error) {
	if set == nil {
		return nil, nil
	}
	p := &Policy{service: service}
	if err := p.add(region, set, "service", service, func(name string) string { return service + ":" + name }); err != nil {
		return nil, fmt.Errorf("the rules of service %s: %w", service, err)
	}
	return p, nil
}

// add compiles and indexes the rules of owner, which is a set or a service.
func (p *Policy) add(region string, set *wire.RuleSet, kind, owner string, label func(name string) string) error {
	rules, fallback, fault := compileSet(region, set)
	if fault != nil {
		return fault
	}
	if fallback != "" && p.fallback != Deny {
		p.fallback = fallback
	}
	alike := map[string]int{}
	for i, r := range rules {
		r.set, r.name = owner, label(r.written.Name)
		id := fmt.Sprintf("%q", r.written.Name)
		if r.written.Name == "" {
			r.name = fmt.Sprintf("%s#%d", owner, i+1)
			if p.service != "" {
				r.name = label(fmt.Sprintf("#%d", i+1))
			}
			// Its counts follow what it matches, so that moving it in the file refills nothing.
			id = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, r.written.Match)))
			alike[id]++
			id = fmt.Sprintf("%s.%d", id, alike[id])
		}
		r.unmet = "the call does not meet the conditions of rule " + r.name
		for j := range r.allowances {
			a := &r.allowances[j]
			a.Rule, a.Key = r.name, fmt.Sprintf("%s %q %s %s", kind, owner, id, a.Exceeded)
		}
		at := int32(len(p.rules))
		p.rules = append(p.rules, r)
		p.byCall.insert(at, r.steps(false))
		p.bySubject.insert(at, r.steps(true))
	}
	return nil
}
