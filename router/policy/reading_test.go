package policy_test

import (
	"cmp"
	"fmt"
	"math/big"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/router/policy/syntax"
	"github.com/agent-reach/reach/transport/wire"
)

// This file reads the manual plainly, rule by rule and with no index, and holds the compiled policy equal to that.

const home = "us"

type plainCondition struct {
	field, operator string
	values          []string
}

type plainRule struct {
	name, effect string
	quota        bool
	conditions   []plainCondition
}

type plainCall struct {
	name, region, service, operation, version, intent, ownIntent string
	// kg is the payload's member as JSON, or empty. twin adds a member named KG.
	kg   string
	twin bool
}

func (r plainRule) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "policy %s { match {", r.name)
	for _, c := range r.conditions {
		value := c.values[0]
		if c.operator == "in" {
			value = "[" + strings.Join(c.values, ", ") + "]"
		}
		fmt.Fprintf(&text, " %s %s %s ", c.field, c.operator, value)
	}
	fmt.Fprintf(&text, "} action { effect %s", r.effect)
	if r.quota {
		text.WriteString(" quota 5/min")
	}
	return text.String() + " } }\n"
}

func glob(pattern, text string) bool {
	fits, _ := path.Match(pattern, text)
	return fits
}

// names says whether a pattern names the caller. Without @ it means home's identity, or with anyRegion anyone's.
func (c plainCall) names(pattern string, anyRegion bool) bool {
	name, region, hasRegion := strings.Cut(pattern, "@")
	return glob(name, c.name) && (hasRegion && glob(region, c.region) || !hasRegion && (anyRegion || c.region == home))
}

// holds evaluates a condition for a rule that lets calls in or, with restricts, for one that holds them back.
func (c plainCall) holds(condition plainCondition, restricts bool) bool {
	return slices.ContainsFunc(condition.values, func(value string) bool {
		if condition.operator == "prefix" {
			value += "*"
		}
		is := condition.operator != "!="
		switch condition.field {
		case "service":
			return glob(value, c.service) == is
		case "version":
			return glob(value, c.version) == is
		case "operation":
			return glob(strings.ToLower(value), strings.ToLower(c.operation)) == is
		case "policy_hint.from":
			return c.names(value, restricts)
		case "policy_hint.intent":
			return c.intent != "" && glob(value, c.intent) || c.ownIntent != "" && glob(value, c.ownIntent)
		}
		// Quotes around a word are optional, so 30 is also the text "30".
		if c.kg == `"`+value+`"` && !c.twin && (condition.operator == "==" || !is) {
			return is
		}
		kg, isNumber := new(big.Rat).SetString(c.kg)
		if !isNumber || c.twin {
			return restricts
		}
		bound, _ := new(big.Rat).SetString(value)
		order := kg.Cmp(bound)
		return map[string]bool{"==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[condition.operator]
	})
}

func (c plainCall) matches(r plainRule, restricts bool, only ...string) bool {
	return !slices.ContainsFunc(r.conditions, func(condition plainCondition) bool {
		return (only == nil || slices.Contains(only, condition.field)) && !c.holds(condition, restricts)
	})
}

func (c plainCall) decide(rules []plainRule, acl []string, fallback string) (effect policy.Effect, limited []string) {
	some := func(effect string, matches func(plainRule) bool) bool {
		return slices.ContainsFunc(rules, func(r plainRule) bool { return r.effect == effect && matches(r) })
	}
	restricts := func(r plainRule) bool { return c.matches(r, true) }
	// An approve also opens the way, so like an allow it does that only for the callers that it surely names.
	opens := func(r plainRule) bool { return restricts(r) && c.matches(r, false, "policy_hint.from") }
	listed := slices.ContainsFunc(acl, func(entry string) bool { return c.names(entry, false) })
	spokenOf := some("allow", func(r plainRule) bool { return c.matches(r, false, "service", "operation", "policy_hint.from") })
	letIn := some("allow", func(r plainRule) bool { return c.matches(r, false) }) || !spokenOf && (listed || fallback == "allow")
	switch {
	case some("deny", restricts), acl != nil && !listed:
		return policy.Deny, nil
	case some("approve", opens), letIn && some("approve", restricts):
		effect = policy.Approve
	case letIn:
		effect = policy.Allow
	default:
		return policy.Deny, nil
	}
	for _, r := range rules {
		if r.quota && c.matches(r, r.effect != "allow") {
			limited = append(limited, r.name)
		}
	}
	slices.Sort(limited)
	return effect, limited
}

func (c plainCall) request() *policy.Request {
	members := []string{`"note":{"kg":0}`}
	if c.kg != "" {
		members = append(members, `"kg":`+c.kg)
	}
	if c.twin {
		members = append(members, `"KG":1`)
	}
	return &policy.Request{
		Caller: &wire.Caller{Name: c.name, Region: c.region}, Service: c.service, Operation: c.operation, Version: c.version, Region: home,
		Intent: c.intent, OwnIntent: c.ownIntent, Payload: jsontext.Value("{" + strings.Join(members, ",") + "}"),
	}
}

func oneOf(t *rapid.T, values ...string) string { return rapid.SampledFrom(values).Draw(t, "choice") }

var (
	callerPatterns = []string{"ann", "bob", "a*", "*", "ann@us", "ann@eu", "bob@*", "*@e*"}
	weights        = []string{"30", "30.5", "3e1", "-1", "9007199254740992", "9007199254740993"}
)

func anyCondition(t *rapid.T) plainCondition {
	c := plainCondition{field: oneOf(t, "service", "operation", "version", "policy_hint.from", "policy_hint.intent", "payload.kg")}
	values := map[string][]string{
		"service": {"ship", "shipping", "库存", "*ing", "s*p*", "Ship"}, "operation": {"get", "GET_*", "*_all", "put"}, "version": {"a", "b*"},
		"policy_hint.from": callerPatterns, "policy_hint.intent": {"read", "purge", "p*"}, "payload.kg": weights,
	}[c.field]
	switch c.field {
	case "payload.kg":
		c.operator = oneOf(t, "==", "!=", "<", "<=", ">", ">=")
	case "policy_hint.from", "policy_hint.intent":
		c.operator = oneOf(t, "==", "in")
	default:
		c.operator = oneOf(t, "==", "==", "!=", "in", "prefix")
	}
	if c.values = []string{oneOf(t, values...)}; c.operator == "in" {
		c.values = append(c.values, oneOf(t, values...))
	}
	return c
}

func anyCall(t *rapid.T) plainCall {
	return plainCall{
		name: oneOf(t, "ann", "amy", "bob"), region: oneOf(t, "us", "us", "eu"), service: oneOf(t, "ship", "shipping", "库存"),
		operation: oneOf(t, "get", "Get_All", "put"), version: oneOf(t, "a", "b2"), intent: oneOf(t, "", "read", "purge"), ownIntent: oneOf(t, "", "", "purge"),
		kg: oneOf(t, append([]string{"", `"30"`, "null", "[30]"}, weights...)...), twin: rapid.IntRange(0, 7).Draw(t, "twin") == 7,
	}
}

func compile(t rapid.TB, text string) *policy.Policy {
	t.Helper()
	set, err := syntax.Parse("test.policy", text)
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := policy.Compile(home, []*wire.RuleSet{set})
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestTheCompiledPolicyEqualsAPlainReading(t *testing.T) {
	seen := map[policy.Effect]int{}
	for range 5 {
		rapid.Check(t, func(t *rapid.T) {
			var rules []plainRule
			for i := range rapid.IntRange(0, 8).Draw(t, "rules") {
				rules = append(rules, plainRule{
					name: fmt.Sprint("r", i), effect: oneOf(t, "allow", "allow", "approve", "deny"), quota: rapid.Bool().Draw(t, "quota"),
					conditions: rapid.SliceOfN(rapid.Custom(anyCondition), 1, 3).Draw(t, "conditions"),
				})
			}
			fallback := oneOf(t, "", "allow", "deny")
			text := "default " + cmp.Or(fallback, "deny") + "\n"
			for _, r := range rapid.Permutation(rules).Draw(t, "order") {
				text += r.String()
			}
			compiled := compile(t, text)
			for range 20 {
				var acl []string
				if rapid.Bool().Draw(t, "has acl") {
					acl = []string{oneOf(t, callerPatterns...), oneOf(t, callerPatterns...)}
				}
				call := anyCall(t)
				var d policy.Decision
				compiled.Decide(call.request(), policy.NewACL(acl, home), nil, &d)
				var limited []string
				for _, allowance := range d.Allowances {
					if d.Effect != policy.Deny {
						limited = append(limited, allowance.Rule)
					}
				}
				slices.Sort(limited)
				want, wantLimited := call.decide(rules, acl, fallback)
				if seen[want]++; d.Effect != want || !slices.Equal(limited, wantLimited) {
					t.Fatalf("%sacl %q, call %+v:\ngot %s by %s under %q, want %s under %q", text, acl, call, d.Effect, d.Rule, limited, want, wantLimited)
				}
				if want != policy.Deny && !compiled.MayAllow(call.request(), policy.NewACL(acl, home), nil) {
					t.Fatalf("%sacl %q: lists would hide %+v, which is let in", text, acl, call)
				}
			}
		})
	}
	if min(seen[policy.Allow], seen[policy.Approve], seen[policy.Deny]) < 100 {
		t.Fatalf("the cases were too one-sided to mean much: %v", seen)
	}
}
