package syntax_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/router/policy/syntax"
	"github.com/agent-reach/reach/transport/wire"
)

const manual = `policy "night-labels" {
  match  { service == "shipping"  operation == "label_*"  policy_hint.from == "checkout"  payload.kg <= 30 }
  action { effect = "allow"  quota = "100/min"  rate_limit = 20  require_mfa = false }
}
policy no-purges { match { policy_hint.intent purge } action { effect deny reason "Ask the data team" } }
`

func TestSpellingsReadAlike(t *testing.T) {
	want, err := syntax.Parse("f", manual)
	if err != nil || len(want.Rules) != 2 || len(want.Rules[0].Match) != 4 || want.Rules[1].Action.Reason != "Ask the data team" {
		t.Fatalf("got %+v, %v", want, err)
	}
	for name, text := range map[string]string{
		"saved on Windows": "\uFEFF" + strings.ReplaceAll(manual, "\n", "\r\n\r\n"),
		"with comments":    "# 夜间规则\n" + strings.ReplaceAll(manual, "}\n", "} // end\n"),
		"bare":             strings.NewReplacer(` == `, " ", ` = `, " ", `"shipping"`, "shipping", `"allow"`, "allow").Replace(manual),
	} {
		if got, err := syntax.Parse("f", text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestErrorsGiveLineAndColumn(t *testing.T) {
	for text, want := range map[string]string{
		"policy a {\n  match { servise x }\n  action { effect allow } }":     `f:2:11: unknown field "servise"; did you mean "service"?`,
		"policy a {\n  action { efect allow } }":                             `f:2:12: unknown word "efect"; did you mean "effect"?`,
		"policy a { action { effect allow\n quota 5/week } }":                `f:2:2: "5/week" is not a quota`,
		"policy a { match { payload.kg <= heavy } action { effect allow } }": `f:1:20: payload.kg <= needs a number`,
		"policy \"a {":                       `f:1:8: this quote is not closed`,
		"policy a { action { effect allow }": `a } or ] is missing`,
		"policy a { action { effect deny } }\npolicy a { action { effect deny } }": `f:2:1: two rules are named "a"`,
	} {
		if _, err := syntax.Parse("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// FuzzParse holds that whatever parses also compiles, and reads back the same once formatted.
func FuzzParse(f *testing.F) {
	f.Add(manual)
	f.Add(`default allow rule 库存 { ignore_case match { service in [a, "b c"] payload.items[0].n != 1e3 version >= 2.1 } action { effect approve risk off } }`)
	f.Fuzz(func(t *testing.T, text string) {
		set, err := syntax.Parse("f", text)
		if err != nil {
			if at, ok := errors.AsType[*syntax.Error](err); !ok || at.Line < 1 || at.Column < 1 {
				t.Fatalf("an error without a place: %v", err)
			}
			return
		}
		if _, err := policy.Compile("us", []*wire.RuleSet{set}); err != nil {
			t.Fatal(err)
		}
		for _, rule := range set.Rules {
			again, err := syntax.Parse("f", syntax.Format(rule))
			if err != nil || !reflect.DeepEqual(again.Rules, []wire.Rule{rule}) {
				t.Fatalf("%+v was written as\n%sand read as %+v, %v", rule, syntax.Format(rule), again, err)
			}
		}
	})
}
