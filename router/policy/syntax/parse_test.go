package syntax

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

const examples = `policy "night-labels" {
  match  { service == "shipping"  operation == "label_*"  policy_hint.from == "checkout"  payload.kg <= 30 }
  action { effect = "allow"  quota = "100/min"  rate_limit = 20  require_mfa = false }
}
policy no-purges { match { policy_hint.intent purge } action { effect deny reason "Ask the data team" } }
`

var spellings = []string{
	examples,
	"\uFEFF" + strings.ReplaceAll(examples, "\n", "\r\n\r\n"),
	`# 注释
	policy night-labels { // why
	  action = { effect: allow, quota 100/min; rate_limit "20" }
	  match { service=shipping and operation in ['label_*',] && policy_hint.from　“checkout” /* so */ payload.kg<=30 }
	};
	rule "no-purges"{match{policy_hint.intent==purge}action{effect=deny reason='Ask the data team'}}`,
}

func TestSpellingsMeanTheSame(t *testing.T) {
	text := func(s string) []wire.Operand { return []wire.Operand{{Text: s}} }
	want := &wire.RuleSet{Rules: []wire.Rule{{
		Name: "night-labels",
		Match: wire.Conditions{
			{Field: "service", Operator: "==", Values: text("shipping")},
			{Field: "operation", Operator: "==", Values: text("label_*")},
			{Field: "policy_hint.from", Operator: "==", Values: text("checkout")},
			{Field: "payload.kg", Operator: "<=", Values: []wire.Operand{{Text: "30", Typed: true}}},
		},
		Action: wire.Action{Effect: "allow", Quota: "100/min", RateLimit: "20"},
	}, {
		Name:   "no-purges",
		Match:  wire.Conditions{{Field: "policy_hint.intent", Operator: "==", Values: text("purge")}},
		Action: wire.Action{Effect: "deny", Reason: "Ask the data team"},
	}}}
	for _, source := range spellings {
		if got, err := Parse("f", source); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\nreads as %+v (%v)", source, got, err)
		}
	}
}

func TestMistakesNameTheirPlace(t *testing.T) {
	for source, want := range map[string]string{
		"policy a {\n match { servce x } action { effect allow } }":     `f:2:10: unknown field "servce"; did you mean "service"?`,
		"policy 库存 { match { paylod.kg 1 } action { effect allow } }":   `f:1:21: unknown field "paylod.kg"; did you mean "payload.kg"?`,
		"policy a { action { efect allow } }":                           `f:1:21: unknown word "efect"; did you mean "effect"?`,
		"policy a { action { effect permit } }":                         "f:1:21: the effect is allow, approve or deny",
		"policy a { action { effect deny effect allow } }":              "f:1:33: effect is also given on line 1",
		"policy a { action { effect allow quota 5 } }":                  `f:1:34: "5" is not a quota`,
		"policy a { match { payload.kg < x } action { effect allow } }": "f:1:20: payload.kg < needs a number",
		"policy a { match { service == } action { effect allow } }":     `f:1:20: "service" has no value`,
		"policy a { match { service \"x } }":                            "f:1:28: this quote is not closed",
		"policy a { action { effect allow }\n":                          "f:2:1: the file ends too early",
		"policy a { match { service x } }":                              "f:1:1: the rule does nothing",
		"default maybe":                                                 "f:1:1: the default is allow or deny",
		examples + examples:                                             `f:6:1: two rules are named "night-labels"`,
	} {
		if _, err := Parse("f", source); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %s", source, err, want)
		}
	}
}

func FuzzFormatReadsBack(f *testing.F) {
	for _, source := range spellings {
		f.Add(source)
	}
	f.Add(`default deny policy { ignore_case true match { service not in [a, 库存] payload.a[0] prefix 1 } action { require_mfa } }`)
	f.Fuzz(func(t *testing.T, source string) {
		set, err := Parse("f", source)
		if err != nil {
			if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Line < 1 || mistake.Column < 1 {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		for _, rule := range set.Rules {
			if again, err := Parse("f", Format(rule)); err != nil || !reflect.DeepEqual(again.Rules[0], rule) {
				t.Fatalf("%s reads back as %+v (%v), not %+v", Format(rule), again, err, rule)
			}
		}
	})
}
