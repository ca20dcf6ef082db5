package policy_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

var (
	words   = []string{"a", "ab", "AB", "abc", "cb", "库存", "É", "é"}
	numbers = []string{"0", "-0.0", "-1", "30", "3e1", "30.01", "0.03", "300e-4", "9007199254740992", "9007199254740993"}
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "") }

func drawCondition(t *rapid.T) wire.Condition {
	c := wire.Condition{Field: pick(t,
		"service", "operation", "policy_hint.from", "policy_hint.intent", "payload.kg", "payload.tag", "namespace", "version", "risk")}
	if c.Field == "payload.kg" || c.Field == "risk" {
		c.Operator, c.Values = pick[wire.Operator](t, "==", "!=", "<", "<=", ">", ">="), []wire.Operand{wire.Word(pick(t, numbers...))}
		return c
	}
	c.Operator = pick[wire.Operator](t, "==", "==", "!=", "prefix")
	for range pick(t, 1, 1, 2, 3) {
		text := pick(t, append([]string{"a*", "*", "*b", "a*c", "*b*", "库*"}, words...)...)
		if c.Field == "policy_hint.from" {
			text += pick(t, "", "", "@us", "@eu", "@*", "@e*")
		}
		c.Values = append(c.Values, wire.Operand{Text: text})
	}
	return c
}

func drawSet(t *rapid.T, most int) *wire.RuleSet {
	set := &wire.RuleSet{Name: "set", Default: pick(t, "", "allow", "deny")}
	for range rapid.IntRange(0, most).Draw(t, "rules") {
		rule := wire.Rule{IgnoreCase: pick(t, false, false, true), Action: wire.Action{
			Effect: pick(t, "allow", "allow", "allow", "deny", "approve", ""), RequireMFA: pick(t, false, false, false, true),
		}}
		if rule.Action.Effect == "" || pick(t, false, true) {
			rule.Action.Quota = "5/min"
		}
		for range pick(t, 1, 2, 1, 3, 0) {
			rule.Match = append(rule.Match, drawCondition(t))
		}
		set.Rules = append(set.Rules, rule)
	}
	return set
}

func drawRequest(t *rapid.T, service string) *policy.Request {
	payload := fmt.Sprintf(pick(t,
		`{"kg":%s,"tag":%q}`, ` { "x":[{"kg":1},"}\""], "k\u0067" : %s , "tag":%q } `, `{"kg":%s,"KG":1,"tag":%q}`,
		`{"kg":%s,"TAG":%q}`, `{"tag":%s,"kg":%q}`, `[%s,%q]`, `{"kg":[%s],"tag":null,"x":%q}`,
	), pick(t, numbers...), pick(t, words...))
	return &policy.Request{
		Caller:  &wire.Caller{Name: pick(t, words...), Region: pick(t, "us", "us", "eu")},
		Service: service, Operation: pick(t, words...), Namespace: pick(t, "", "a"), Version: pick(t, "a", "ab"), Region: home,
		Intent: pick(t, "", "a", "cb"), OwnIntent: pick(t, "", "ab", "cb"), Payload: jsontext.Value(payload), Risk: pick(t, 0, 30, 100),
	}
}

func TestRulesOfBothAuthorsEqualAPlainReading(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		operators, providers, service := drawSet(t, 6), drawSet(t, 2), pick(t, words...)
		listed := pick(t, nil, nil, []string{"a", "ab", "AB", "a@eu"})
		p, err := policy.Compile(home, []*wire.RuleSet{operators})
		own, errOwn := policy.CompileOwn(home, service, providers)
		if err != nil || errOwn != nil {
			t.Fatal(err, errOwn)
		}
		acl := policy.NewACL(listed, home)
		var d policy.Decision
		for range 40 {
			r := drawRequest(t, service)
			effect, mfa, quotas := decidePlainly(operators, providers, listed, r)
			if p.Decide(r, acl, own, &d); d.Effect != effect || d.MFA != mfa || len(d.Allowances) != quotas {
				t.Fatalf("%+v\n%+v\n%+v:\ngot %+v, want %s, mfa %t, %d quotas", operators, providers, r, d, effect, mfa, quotas)
			}
			if effect != policy.Deny && !p.MayAllow(r, acl, own) {
				t.Fatalf("%+v\n%+v\n%+v is let in, but would not be listed", operators, providers, r)
			}
			if p.Veto(r, &d); (d.Effect == policy.Deny) != readPlainly(operators, r).denies {
				t.Fatalf("%+v\n%+v: the veto is %+v", operators, r, d)
			}
		}
	})
}

func TestLintErrorsAreTrue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := drawSet(t, 8)
		findings, err := policy.Lint(&policy.World{Region: home}, []*wire.RuleSet{set})
		if err != nil {
			t.Fatal(err)
		}
		for range 40 {
			r := drawRequest(t, pick(t, words...))
			for _, f := range findings {
				var n int
				if _, err := fmt.Sscanf(f.Rule, "set#%d", &n); err != nil || !plainMatches(set.Rules[n-1], r, reading{}) {
					continue
				}
				if f.Kind == policy.NeverMatches || f.Kind == policy.Shadowed && !readPlainly(set, r).denies {
					t.Fatalf("%+v\n%+v disproves %+v", set, r, f)
				}
			}
		}
	})
}

func TestStoredFormReadsBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, again := drawSet(t, 4), new(wire.RuleSet)
		stored, err := json.Marshal(set)
		if err == nil {
			err = json.Unmarshal(stored, again)
		}
		if err != nil || !reflect.DeepEqual(set, again) {
			t.Fatalf("%s reads back as %+v (%v)", stored, again, err)
		}
	})
}
