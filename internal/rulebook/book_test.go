package rulebook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

// directLog applies each command at once, and counts them.
type directLog struct {
	book  *Book
	index uint64
}

func (l *directLog) Propose(_ context.Context, command []byte) ([]byte, error) {
	l.index++
	return l.book.Apply(l.index, command)
}

func TestHistory(t *testing.T) {
	book, ctx, set := New("us"), t.Context(), wire.RuleQuery{Name: "set"}
	log := &directLog{book: book}
	editor := &Editor{Book: book, Log: log}
	apply := func(n int) (wire.RuleChange, error) {
		return editor.Apply(ctx, "admin", wire.RuleFile{Name: "set", Source: fmt.Sprintf("policy r%d { action { effect allow } }", n)})
	}
	leaves := func(want string) func(wire.RuleChange, error) {
		return func(_ wire.RuleChange, err error) {
			t.Helper()
			got := ""
			for _, set := range book.InForce() {
				got += set.Rules[0].Name
			}
			if err != nil || got != want {
				t.Fatalf("%q is in force (%v), want %q", got, err, want)
			}
		}
	}
	for n := range 3 {
		leaves(fmt.Sprint("r", n))(apply(n))
	}
	if change, err := apply(2); err != nil || change.Changed || log.index != 3 {
		t.Fatalf("an unchanged set was written: %+v, %v", change, err)
	}
	leaves("")(editor.Delete(ctx, "admin", "set"))
	for _, want := range []string{"r2", "r1", "r0"} {
		leaves(want)(editor.Rollback(ctx, "admin", set))
	}
	if _, err := editor.Rollback(ctx, "admin", set); !errors.Is(err, wire.Conflict) {
		t.Fatalf("a rollback past the first revision gave %v", err)
	}
	leaves("r2")(editor.Rollback(ctx, "admin", wire.RuleQuery{Name: "set", Revision: 3}))
	for n := range keptRevisions {
		leaves(fmt.Sprint("r", n))(apply(n))
	}

	var snapshot bytes.Buffer
	restored := New("us")
	if err := errors.Join(book.Snapshot()(&snapshot), restored.Restore(&snapshot)); err != nil {
		t.Fatal(err)
	}
	want, _ := book.Show(set)
	if got, err := restored.Show(set); err != nil || !reflect.DeepEqual(got, want) || len(got.Sets[0].History) != keptRevisions-1 {
		t.Fatalf("restored %+v (%v), want %+v", got, err, want)
	}
	leaves("")(wire.RuleChange{}, book.Restore(strings.NewReader("")))
	if _, err := book.Apply(99, []byte{format + 1}); err == nil {
		t.Fatal("a command of a later format was accepted")
	}
}

func TestFormsMeanTheSame(t *testing.T) {
	_, want, err := Read("set.policy", []byte(`default deny
policy { match { service in [a, b]  version 1.10  policy_hint.from x  payload.kg <= 30 } action { effect allow  quota 60/min  rate_limit 5  risk off } }`))
	if err != nil {
		t.Fatal(err)
	}
	const action = "action: {effect: allow, quota: 60/min, rate_limit: 5, risk: off}"
	for path, source := range map[string]string{
		"set.yaml":   "\uFEFFdefault: deny\r\nrules: [{match: {service: [a, b], version: 1.10, policy_hint.from: x, payload.kg: <= 30}, " + action + "}]",
		"set":        `policy: {default: deny, rules: [{match: {service: "in [a, b]", version: 1.10, policy_hint: {from: x}, payload: {kg: {lte: 30}}}, ` + action + "}]}",
		"a/set.json": `{"default":"deny","rules":[{"match":[{"service":{"in":["a","b"]}},{"version":1.10,"policy_hint.from":"x","payload.kg":{"<=":30}}],"action":{"effect":"allow","quota":"60/min","rate_limit":5,"risk":"off"}}]}`,
	} {
		if _, got, err := Read(path, []byte(source)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as %+v (%v), want %+v", path, got, err, want)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for source, want := range map[string]string{
		"rules:\n- action: {effect: allow}\n  match:\n    servce: x": `f:4: unknown field "servce"; did you mean "service"?`,
		"rules:\n- action: {efect: allow}":                           `f:2: rules[0].action: unknown key "efect"; did you mean "effect"?`,
		"rules:\n- action: {effect: allow}\n  match:\n":              "f:3: rules[0].match: expected fields",
		"rules:\n- action: {effect: allow}\n  match: {service: }":    "the value is missing",
		"# nothing\n": "f holds no rules",
		"\n# \xff":    "f:2: this line is not UTF-8",
	} {
		if _, _, err := Read("f", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", source, err, want)
		}
	}
}
