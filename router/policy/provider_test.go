package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/router/policy/syntax"
	"github.com/agent-reach/reach/transport/wire"
)

var heavyParcel = plainCall{name: "ann", region: home, service: "ship", operation: "get", version: "a", kg: "500"}

func TestAProvidersRulesCannotLoosenAnOperators(t *testing.T) {
	const allowAll = "policy all { action { effect allow } }"
	for _, c := range []struct {
		operator, provider string
		want               policy.Effect
	}{
		{"default deny", allowAll, policy.Allow},
		{"default deny", "default allow", policy.Deny},
		{"policy no { match { from ann } action { effect deny } }", allowAll, policy.Deny},
		{"policy light { match { payload.kg <= 30 } action { effect allow } }", allowAll, policy.Deny},
		{"policy ask { action { effect approve } }", allowAll, policy.Approve},
		{allowAll, "policy no { action { effect deny } }", policy.Deny},
		{allowAll, "policy ask { action { require_mfa true } }", policy.Approve},
	} {
		set, err := syntax.Parse("own", c.provider)
		if err != nil {
			t.Fatal(err)
		}
		own, err := policy.CompileOwn(home, "ship", set)
		if err != nil {
			t.Fatal(err)
		}
		var d policy.Decision
		if compile(t, c.operator).Decide(heavyParcel.request(), nil, own, &d); d.Effect != c.want {
			t.Errorf("operator %q, provider %q: %s by %s", c.operator, c.provider, d.Effect, d.Rule)
		}
	}
}

func TestLint(t *testing.T) {
	world := &policy.World{
		Region:     home,
		Identities: []*wire.Caller{{Name: "ann", Region: home}, {Name: "bob", Region: home}, {Name: "amy", Region: "eu"}},
		Operations: []*policy.Request{{Service: "ship", Operation: "get", Version: "1"}},
	}
	for match, want := range map[string]string{
		"service ship  operation get  from ann":                           "",
		"service ship  from ann  payload.kg < 1  payload.kg > 2":          policy.NeverMatches,
		"service ship  service != ship  from ann":                         policy.NeverMatches,
		"service ship  from bob":                                          policy.Shadowed,
		"service shop  from ann":                                          policy.Unknown,
		"service ship  operation get  from a*@*":                          policy.Broad + " ann amy@eu",
		"service ship  operation get  from a*  policy_hint.intent browse": policy.Broad + " ann",
	} {
		set, err := syntax.Parse("f", "policy r { match { "+match+" } action { effect allow } }\npolicy no { match { from bob } action { effect deny } }")
		if err != nil {
			t.Fatal(err)
		}
		findings, err := policy.Lint(world, []*wire.RuleSet{set})
		var got []string
		for _, finding := range findings {
			got = slices.Concat(got, []string{finding.Kind}, finding.Admits)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %+v, %v; want %q", match, findings, err, want)
		}
	}
}

// BenchmarkDecide times one allowed call among rules that differ in each of the usual ways.
func BenchmarkDecide(b *testing.B) {
	for _, shape := range []struct{ name, match string }{
		{"services", "service s%d  operation get  from ann"},
		{"callers", "service s7  operation get  from c%d"},
		{"operations", "service s7  operation op%d_*  from ann"},
	} {
		for _, rules := range []int{10, 10_000} {
			var text strings.Builder
			text.WriteString("policy hit { match { service s7  operation get  from ann  payload.kg > 30 } action { effect allow  quota 9/min } }\n")
			for i := range rules - 1 {
				fmt.Fprintf(&text, "policy r%d { match { "+shape.match+" } action { effect allow } }\n", i, i+8)
			}
			compiled, call := compile(b, text.String()), heavyParcel
			call.service = "s7"
			request := call.request()
			b.Run(fmt.Sprint(shape.name, "/", rules), func(b *testing.B) {
				var d policy.Decision
				for b.Loop() {
					compiled.Decide(request, nil, nil, &d)
				}
				if d.Rule != "hit" {
					b.Fatalf("decided by %s", d.Rule)
				}
			})
		}
	}
}
