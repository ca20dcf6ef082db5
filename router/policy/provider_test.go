package policy_test

import (
	"testing"

	"github.com/agent-reach/reach/router/policy"
)

func TestAProvidersRulesCannotLoosenAnOperators(t *testing.T) {
	const allowAll = "policy all { action { effect allow } }"
	for _, c := range []struct {
		operator, provider string
		want               policy.Effect
	}{
		{"default deny", allowAll, policy.Allow},
		{"default deny", "default allow", policy.Deny},
		{"policy no { match { from checkout } action { effect deny } }", allowAll, policy.Deny},
		{"policy light { match { payload.kg <= 30 } action { effect allow } }", allowAll, policy.Deny},
		{"policy ask { action { effect approve } }", allowAll, policy.Approve},
		{allowAll, "policy no { action { effect deny } }", policy.Deny},
		{allowAll, "policy ask { action { require_mfa true } }", policy.Approve},
	} {
		own, err := policy.CompileOwn(home, "shipping", parse(t, "own", c.provider))
		if err != nil {
			t.Fatal(err)
		}
		if d := decide(compileSets(t, parse(t, "set", c.operator)), call(`{"kg":500}`), own); d.Effect != c.want {
			t.Errorf("operator %q, provider %q: %s by %s", c.operator, c.provider, d.Effect, d.Rule)
		}
	}
}
