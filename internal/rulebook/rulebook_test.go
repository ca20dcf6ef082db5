package rulebook_test

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/agent-reach/reach/internal/rulebook"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// directLog applies each command at once.
type directLog struct {
	book   *rulebook.Book
	writes uint64
}

func (l *directLog) Propose(_ context.Context, command []byte) ([]byte, error) {
	l.writes++
	return l.book.Apply(l.writes, command)
}

func effectIn(book *rulebook.Book) policy.Effect {
	var d policy.Decision
	book.Policy().Decide(&policy.Request{Caller: &wire.Caller{Name: "ann", Region: "us"}, Service: "s", Operation: "op"}, nil, nil, &d)
	return d.Effect
}

func TestRollbackWalksBackThroughAppliesAndDeletes(t *testing.T) {
	log := &directLog{book: rulebook.New("us")}
	editor, ctx := rulebook.Editor{Book: log.book, Log: log}, t.Context()
	apply := func(effect string) (wire.RuleChange, error) {
		return editor.Apply(ctx, "admin", wire.RuleFile{Name: "set", Source: "policy r { action { effect " + effect + " } }"})
	}
	undo := func() (wire.RuleChange, error) { return editor.Rollback(ctx, "admin", wire.RuleQuery{Name: "set"}) }
	for i, step := range []struct {
		do     func() (wire.RuleChange, error)
		want   policy.Effect
		writes uint64
	}{
		{func() (wire.RuleChange, error) { return apply("allow") }, policy.Allow, 1},
		{func() (wire.RuleChange, error) { return apply("approve") }, policy.Approve, 2},
		{func() (wire.RuleChange, error) { return apply("approve") }, policy.Approve, 2},
		{func() (wire.RuleChange, error) { return editor.Delete(ctx, "admin", "set") }, policy.Deny, 3},
		{undo, policy.Approve, 4},
		{undo, policy.Allow, 5},
	} {
		_, err := step.do()
		var snapshot bytes.Buffer
		replica := rulebook.New("us")
		if err = errors.Join(err, log.book.Snapshot()(&snapshot), replica.Restore(&snapshot)); err != nil {
			t.Fatalf("step %d: %v", i, err)
		}
		if effectIn(log.book) != step.want || effectIn(replica) != step.want || log.writes != step.writes {
			t.Fatalf("step %d: %s, restored %s, after %d writes", i, effectIn(log.book), effectIn(replica), log.writes)
		}
	}
	if _, err := apply("maybe"); !errors.Is(err, wire.InvalidPayload) || effectIn(log.book) != policy.Allow {
		t.Fatalf("a bad file gave %v, and left %s", err, effectIn(log.book))
	}
}

func TestBothFormsMeanTheSame(t *testing.T) {
	_, text, textErr := rulebook.Read("a.policy", []byte(
		"default deny\npolicy light { match { operation check  payload.kg <= 30 } action { effect allow  quota 60/min } }"))
	_, data, dataErr := rulebook.Read("a.yaml", []byte("\uFEFFdefault: deny\r\nrules:\r\n"+
		`  - {name: light, match: {operation: check, payload.kg: "<= 30"}, action: {effect: allow, quota: 60/min}}`))
	if err := errors.Join(textErr, dataErr); err != nil || !reflect.DeepEqual(text, data) {
		t.Fatalf("got\n%+v and\n%+v: %v", text, data, err)
	}
}

func TestBadFilesNameTheirLine(t *testing.T) {
	for source, want := range map[string]string{
		"rules:\n  - match: {operation: a}\n    action: {efect: allow}":     "a.yaml:3",
		"rules:\n  - action: {effect: allow}\n    match:\n      servise: a": "a.yaml:4",
	} {
		if _, _, err := rulebook.Read("a.yaml", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", source, err, want)
		}
	}
	if _, _, err := rulebook.Read("a.policy", []byte("# all gone\n")); err == nil {
		t.Error("an emptied file would lift its set's denies")
	}
}
