package policy_test

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// This file reads plainly what reading_test.go leaves out: a provider's rules, MFA, rules without an effect, and != on callers and intents.

var plainPatterns = map[string]*regexp.Regexp{}

func plainFits(pattern, text string, fold bool) bool {
	if fold {
		pattern, text = strings.ToLower(pattern), strings.ToLower(text)
	}
	if plainPatterns[pattern] == nil {
		plainPatterns[pattern] = regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
	}
	return plainPatterns[pattern].MatchString(text)
}

func plainNumber(c wire.Condition, text string) bool {
	got, _ := new(big.Rat).SetString(text)
	want, _ := new(big.Rat).SetString(c.Values[0].Text)
	order := got.Cmp(want)
	return map[wire.Operator]bool{"==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[c.Operator]
}

// reading says how doubt counts: in favour of a match or against it.
type reading struct{ values, callers bool }

func plainHolds(c wire.Condition, ignoreCase bool, r *policy.Request, doubt reading) bool {
	negated := c.Operator == "!="
	some := func(fits func(pattern string) bool) bool {
		return slices.ContainsFunc(c.Values, func(o wire.Operand) bool {
			if c.Operator == "prefix" {
				o.Text += "*"
			}
			return fits(o.Text)
		})
	}
	is := func(text string) bool {
		return some(func(p string) bool { return plainFits(p, text, ignoreCase || c.Field == "operation") })
	}
	switch c.Field {
	case "risk":
		return plainNumber(c, strconv.Itoa(r.Risk))
	case "policy_hint.from":
		named := func(bare string) bool {
			return some(func(p string) bool {
				if !strings.Contains(p, "@") {
					p += "@" + bare
				}
				return plainFits(p, r.Caller.String(), ignoreCase)
			})
		}
		if named(home) == named("*") {
			return named(home) != negated
		}
		return doubt.callers
	case "policy_hint.intent":
		intents := slices.DeleteFunc([]string{r.Intent, r.OwnIntent}, func(s string) bool { return s == "" })
		if negated && doubt.values && slices.ContainsFunc(intents, func(s string) bool { return !is(s) }) {
			return true
		}
		return slices.ContainsFunc(intents, is) != negated
	case "payload.kg", "payload.tag":
		var members map[string]jsontext.Value
		_ = json.Unmarshal(r.Payload, &members) // What is no object has no members.
		key := strings.TrimPrefix(c.Field, "payload.")
		var text string
		switch value := members[key]; {
		case members[strings.ToUpper(key)] != nil:
		case key == "kg" && value.Kind() == '0':
			return plainNumber(c, string(value))
		case key == "tag" && value.Kind() == '"' && json.Unmarshal(value, &text) == nil:
			return is(text) != negated
		}
		return doubt.values
	}
	return is(map[string]string{"service": r.Service, "operation": r.Operation, "namespace": r.Namespace, "version": r.Version}[c.Field]) != negated
}

func plainMatches(rule wire.Rule, r *policy.Request, doubt reading, only ...string) bool {
	return !slices.ContainsFunc(rule.Match, func(c wire.Condition) bool {
		return (only == nil || slices.Contains(only, c.Field)) && !plainHolds(c, rule.IgnoreCase, r, doubt)
	})
}

// plainSet is what one author's rules say of a call.
type plainSet struct {
	denies, approves, allows, speaks, holds, mfa bool
	quotas                                       int
}

func readPlainly(set *wire.RuleSet, r *policy.Request) (s plainSet) {
	for _, rule := range set.Rules {
		a := rule.Action
		surely, perhaps := plainMatches(rule, r, reading{}), plainMatches(rule, r, reading{true, true})
		s.denies = s.denies || a.Effect == "deny" && perhaps
		s.approves = s.approves || a.Effect == "approve" && plainMatches(rule, r, reading{values: true})
		s.allows = s.allows || a.Effect == "allow" && surely
		s.speaks = s.speaks || a.Effect == "allow" && plainMatches(rule, r, reading{}, "service", "namespace", "operation", "policy_hint.from")
		s.holds = s.holds || (a.Effect == "approve" || a.RequireMFA) && perhaps
		s.mfa = s.mfa || a.RequireMFA && perhaps
		if a.Quota != "" && (surely || perhaps && (a.Effect != "allow" || a.RequireMFA)) {
			s.quotas++
		}
	}
	return s
}

func decidePlainly(operators, providers *wire.RuleSet, acl []string, r *policy.Request) (effect policy.Effect, mfa bool, quotas int) {
	operator, provider := readPlainly(operators, r), readPlainly(providers, r)
	listed := slices.Contains(acl, r.Caller.NameIn(home))
	defaults := []string{operators.Default, providers.Default}
	byDefault := slices.Contains(defaults, "allow") && !slices.Contains(defaults, "deny")
	byProvider := provider.approves || provider.allows || !provider.speaks && (listed || byDefault)
	quotas = operator.quotas + provider.quotas
	switch in := operator.approves || operator.allows || !operator.speaks && byProvider; {
	case operator.denies, provider.denies, acl != nil && !listed, !in:
		return policy.Deny, false, quotas
	case operator.holds, provider.holds:
		return policy.Approve, operator.mfa || provider.mfa, quotas
	}
	return policy.Allow, false, quotas
}
