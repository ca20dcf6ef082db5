package history

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

var (
	errRefused = wire.Refuse(wire.NoQuorum, "no quorum")
	errUnknown = wire.Fail(wire.NoQuorum, wire.Unknown, "not confirmed")
	errAbsent  = wire.Refuse(wire.ServiceNotFound, "no such service")
)

func at(second int) time.Time { return time.Unix(int64(second), 0) }

func TestRegisters(t *testing.T) {
	type step func(*Registers)
	write := func(value string, start, end int, err error) step {
		return func(r *Registers) { r.Write("k", value, at(start), at(end), err) }
	}
	remove := func(when int, err error) step { return func(r *Registers) { r.Delete("k", at(when), at(when), err) } }
	read := func(value string, when int) step {
		return func(r *Registers) { r.Read("k", value, at(when), at(when)) }
	}
	for name, c := range map[string]struct {
		legal bool
		steps []step
	}{
		"overlapping writes in either order": {true, []step{write("a", 1, 4, nil), write("b", 2, 3, nil), read("a", 5)}},
		"an unknown write never lands":       {true, []step{write("a", 1, 2, errUnknown), read("", 3)}},
		"an unknown write lands late":        {true, []step{write("a", 1, 2, context.DeadlineExceeded), write("b", 3, 4, nil), read("a", 5)}},
		"an unknown deletion lands":          {true, []step{write("a", 1, 2, nil), remove(3, errUnknown), read("a", 4), read("", 5)}},
		"an acknowledged write is lost":      {false, []step{write("a", 1, 2, nil), read("", 3)}},
		"a refused write lands":              {false, []step{write("a", 1, 2, errRefused), read("a", 3)}},
		"an unknown write lands twice":       {false, []step{write("a", 1, 2, errUnknown), read("a", 3), write("b", 4, 5, nil), read("a", 6)}},
		"a read sees the future":             {false, []step{read("a", 1), write("a", 2, 3, errUnknown)}},
		"a deletion misses a write":          {false, []step{write("a", 1, 2, nil), remove(3, errAbsent)}},
		"one value is deleted twice":         {false, []step{write("a", 1, 2, nil), remove(3, nil), remove(4, nil)}},
	} {
		var r Registers
		r.Write("another key", "z", at(0), at(0), nil)
		for _, step := range c.steps {
			step(&r)
		}
		judge(t, name, c.legal, r.Check())
	}
}

func TestExecutions(t *testing.T) {
	type step func(*Executions)
	call := func(payload Payload, serial int64, start, end int, err error) step {
		return func(x *Executions) { x.Call("k", payload, serial, at(start), at(end), err) }
	}
	run := func(payload Payload, serial int64, when int) step {
		return func(x *Executions) { x.Ran("k", Run{payload, serial}, at(when)) }
	}
	for name, c := range map[string]struct {
		legal bool
		steps []step
	}{
		"a repeat gets the first answer":   {true, []step{call(0, 7, 1, 3, nil), run(0, 7, 2), call(0, 0, 4, 5, errRefused), call(0, 7, 6, 7, nil)}},
		"an unknown call runs late":        {true, []step{call(0, 0, 1, 2, errUnknown), run(0, 7, 9)}},
		"an unknown call never runs":       {true, []step{call(0, 0, 1, 2, errUnknown), call(1, 7, 3, 5, nil), run(1, 7, 4)}},
		"a key runs twice, unseen":         {false, []step{call(0, 0, 1, 3, errUnknown), run(0, 7, 2), call(0, 8, 4, 6, nil), run(0, 8, 5)}},
		"a refused call runs":              {false, []step{call(0, 0, 1, 3, errRefused), run(0, 7, 2)}},
		"an answer without a run":          {false, []step{call(0, 0, 1, 2, nil)}},
		"an answer before its run":         {false, []step{call(0, 7, 1, 2, nil), run(0, 7, 3)}},
		"another payload gets the answer":  {false, []step{call(0, 7, 1, 3, nil), run(0, 7, 2), call(1, 7, 4, 5, nil)}},
		"a payload that nobody sent runs":  {false, []step{call(0, 0, 1, 3, errUnknown), run(1, 7, 2)}},
		"the answer is that of a stranger": {false, []step{call(0, 8, 1, 3, nil), run(0, 7, 2)}},
	} {
		var x Executions
		for _, step := range c.steps {
			step(&x)
		}
		judge(t, name, c.legal, x.Check())
	}
}

func judge(t *testing.T, name string, legal bool, violations []Violation) {
	t.Helper()
	if legal != (violations == nil) {
		t.Errorf("%s: legal is %v, but there are %d violations", name, legal, len(violations))
	}
	for _, v := range violations {
		var page strings.Builder
		if err := v.Draw(&page); v.Key != "k" || err != nil || page.Len() == 0 {
			t.Errorf("%s: key %q is drawn in %d bytes: %v", name, v.Key, page.Len(), err)
		}
	}
}
