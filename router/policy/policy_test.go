package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/router/policy/syntax"
	"github.com/agent-reach/reach/transport/wire"
)

const home = "us"

func parse(t testing.TB, name, text string) *wire.RuleSet {
	t.Helper()
	set, err := syntax.Parse(name, text)
	if err != nil {
		t.Fatal(err)
	}
	set.Name = name
	return set
}

func compileSets(t testing.TB, sets ...*wire.RuleSet) *policy.Policy {
	t.Helper()
	p, err := policy.Compile(home, sets)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func rule(name, match, action string) string {
	return fmt.Sprintf("policy %s { match { %s } action { %s } }\n", name, match, action)
}

func call(payload string) *policy.Request {
	return &policy.Request{
		Caller: &wire.Caller{Name: "checkout", Region: home}, Service: "shipping", Operation: "Label_Print", Version: "1.10", Region: home,
		Timeout: 2 * time.Second, Hints: map[string]jsontext.Value{"team": jsontext.Value(`"web"`)}, Payload: jsontext.Value(payload),
	}
}

func decide(p *policy.Policy, r *policy.Request, own *policy.Policy) (d policy.Decision) {
	p.Decide(r, nil, own, &d)
	return d
}

func TestConditions(t *testing.T) {
	for _, c := range []struct {
		match, payload string
		allows, denies bool
	}{
		{"payload.n == 9007199254740993", `{"n":9007199254740992}`, false, false},
		{"payload.n <= 30", `{"n":1e999999999999999999999999}`, false, false},
		{"payload.n > 0", `{"n":1e-999999999999999999999999}`, true, true},
		{`payload.n <= "30"`, `{"n":30.0}`, true, true},
		{"payload.n <= 30", `{"n":"5"}`, false, true},
		{"payload.n != 30", `{}`, false, true},
		{"payload.n != 30", ``, false, true},
		{"payload.kg <= 30", `{"kg":1,"\u212Ag":500}`, false, true},
		{"payload.a.b == 1", `{"a":{"b":1},"A":{"b":2}}`, false, true},
		{"payload.items[1].sku x", `{"items":[{},{"sku":"x"}]}`, true, true},
		{"payload.force true", `{"force":false}`, false, false},
		{"payload.force true", `{"force":"yes"}`, false, true},
		{"payload.note == null", `{"note":null}`, true, true},
		{`payload.zip "123"`, `{"zip":"456"}`, false, false},
		{"policy_hint.team web  timeout_ms <= 2000", `{}`, true, true},
		{"policy_hint.other x", `{}`, false, false},
		{"version > 1.9  version == 1.10  operation label_*", `{}`, true, true},
		{"service SHIPPING", `{}`, false, false},
		{"service SHIPPING  ignore_case true", `{}`, true, true},
	} {
		r := call(c.payload)
		allows := decide(compileSets(t, parse(t, "s", rule("r", c.match, "effect allow"))), r, nil).Effect == policy.Allow
		denies := decide(compileSets(t, parse(t, "s", "default allow\n"+rule("r", c.match, "effect deny"))), r, nil).Effect == policy.Deny
		if allows != c.allows || denies != c.denies {
			t.Errorf("%s on %s: as an allow %t, as a deny %t", c.match, c.payload, allows, denies)
		}
	}
}

func TestNamesAndCountsStayApart(t *testing.T) {
	limits := "effect allow  quota 5/min  rate_limit 2"
	text := rule("same", "", limits) + rule("", "service shipping", limits) + rule("", "service shipping", limits)
	own, err := policy.CompileOwn(home, "shipping", parse(t, "a", rule("same", "", limits)))
	if err != nil {
		t.Fatal(err)
	}
	d := decide(compileSets(t, parse(t, "a", text+rule("acl", "", limits)), parse(t, "b", rule("same", "", limits)+rule("only", "", limits))), call(`{}`), own)
	if want := []string{"a/same", "a#2", "a#3", "a/acl", "b/same", "only", "shipping:same"}; !slices.Equal(d.Matched, want) {
		t.Errorf("matched %q, want %q", d.Matched, want)
	}
	keys := map[string]bool{}
	for _, a := range d.Allowances {
		keys[a.Key] = true
	}
	if len(keys) != 2*len(d.Matched) {
		t.Errorf("counts are shared: %v", keys)
	}
	for _, a := range decide(compileSets(t, parse(t, "a", rule("", "service other", limits)+text)), call(`{}`), nil).Allowances {
		if !keys[a.Key] {
			t.Errorf("a new rule above it gave %s a new count", a.Rule)
		}
	}
}

func TestProviderExemptsFromRiskOnlyWhereNoOperatorRuleMatches(t *testing.T) {
	own, err := policy.CompileOwn(home, "shipping", parse(t, "", rule("r", "", "effect allow  risk off")))
	if err != nil {
		t.Fatal(err)
	}
	other := call(`{}`)
	other.Service = "other"
	if !decide(nil, call(`{}`), own).RiskOff || decide(compileSets(t, parse(t, "s", rule("r", "", "effect allow"))), call(`{}`), own).RiskOff {
		t.Error("risk = off holds in the wrong place")
	}
	if d := decide(nil, other, own); d.Effect != policy.Deny {
		t.Errorf("a provider's rule reached another service: %+v", d)
	}
}

func TestListingsHideWhatIsSurelyDenied(t *testing.T) {
	for match, listed := range map[string]bool{"payload.kg > 30": true, "intent other": true, "intent purge": false, "from checkout": false} {
		r := call("")
		r.OwnIntent = "purge"
		if compileSets(t, parse(t, "s", rule("a", "payload.kg < 5", "effect allow")+rule("d", match, "effect deny"))).MayAllow(r, nil, nil) != listed {
			t.Errorf("with a deny of %s, listed should be %t", match, listed)
		}
	}
}

func TestLintMessages(t *testing.T) {
	world := &policy.World{
		Region: home, Operations: []*policy.Request{call("")}, Elsewhere: []string{"far"},
		Identities: []*wire.Caller{{Name: "checkout", Region: home}, {Name: "chess", Region: home}, {Name: "chess", Region: "eu"}},
	}
	const pinned = "service shipping  from checkout  "
	for match, want := range map[string]string{
		pinned + "payload.kg >= 5  payload.kg <= 5": "",
		pinned + "payload.kg > 5  payload.kg <= 5":  "never_matches",
		pinned + "service billing":                  "never_matches",
		pinned + "region eu":                        "never_matches",
		pinned + "risk > 100":                       "never_matches",
		pinned + "operation purge_all":              "shadowed",
		pinned + "operation label_prnt":             `nearest is "Label_Print"`,
		pinned + "operation label_*":                "today: shipping.Label_Print",
		"service far  from checkout":                "apply the rule there",
		"service shipping  from chekout":            `no identity "chekout"`,
		"service shipping  from che*":               "[checkout chess]",
		"service shipping":                          "[checkout chess chess@eu]",
	} {
		findings, err := policy.Lint(world, []*wire.RuleSet{parse(t, "s", rule("r", match, "effect allow")+rule("d", "operation purge*", "effect deny"))})
		findings = slices.DeleteFunc(findings, func(f wire.Finding) bool { return f.Rule != "r" })
		if err != nil || !strings.Contains(fmt.Sprint(findings), want) || want == "" && len(findings) > 0 {
			t.Errorf("%s: found %v (%v), want %q", match, findings, err, want)
		}
	}
}

// variations each make rules that differ in one way. The call matches rule 7777 alone.
var variations = map[string]string{
	"prefix": "service prefix svc-%d  operation label_*  from agent-7777",
	"suffix": "service svc-7777  operation *_%d  from agent-7777",
	"intent": "service svc-7777  from agent-7777  intent why-%d",
	"all":    "service svc-%d  operation label_%[1]d*  from agent-%[1]d@*",
}

func manyRules(t testing.TB, match string, count int) (*policy.Policy, *policy.Request) {
	var text strings.Builder
	for i := range count {
		text.WriteString(rule(fmt.Sprint("r", i), fmt.Sprintf(match, 7777+i)+"  payload.kg <= 30", "effect allow  quota 100/min"))
	}
	r := call(`{"to":"Berlin","kg":2}`)
	r.Caller.Name, r.Service, r.Operation, r.Intent = "agent-7777", "svc-7777", "Label_7777", "why-7777"
	return compileSets(t, parse(t, "many", text.String())), r
}

func TestDecidingAllocatesNothing(t *testing.T) {
	for name, match := range variations {
		p, r := manyRules(t, match, 100)
		var d policy.Decision
		if n := testing.AllocsPerRun(10, func() { p.Decide(r, nil, nil, &d) }); n > 0 || d.Rule != "r0" {
			t.Errorf("%s: %v allocations for %+v", name, n, d)
		}
	}
}

func BenchmarkDecideAmongPatterns(b *testing.B) {
	for name, match := range variations {
		for _, count := range []int{10, 10_000} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				p, r := manyRules(b, match, count)
				var d policy.Decision
				for b.Loop() {
					p.Decide(r, nil, nil, &d)
				}
			})
		}
	}
}
