package once

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/agent-reach/reach/transport/wire"
)

func smallMachine() *Machine {
	m := NewMachine()
	m.perCaller, m.perRegion = usage{3, 40}, usage{5, 60}
	return m
}

func written(t *rapid.T, snapshot func(io.Writer) error) string {
	var out bytes.Buffer
	if err := snapshot(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// world gives the same commands to a machine that runs on, and to one that is restored from snapshots.
type world struct {
	steady, restored *Machine
	index            uint64
	clock            int64
	claims           []*claim
	// runs holds when each ticket began to run, unless it was released since.
	runs map[*claim]int64
	// ended marks the tickets whose holders have settled or released them.
	ended map[*claim]bool
}

func (w *world) apply(t *rapid.T, c command) (answer Answer) {
	c.Format = format
	w.index++
	encoded, _ := json.Marshal(c)
	result, err := w.steady.Apply(w.index, encoded)
	again, _ := w.restored.Apply(w.index, encoded)
	if err != nil || !bytes.Equal(result, again) || json.Unmarshal(result, &answer) != nil {
		t.Fatalf("%s gave %s and %s: %v", encoded, result, again, err)
	}
	return answer
}

func (w *world) send(t *rapid.T, c *claim) {
	if _, ran := w.runs[c]; w.apply(t, command{Claim: c}).State != granted || ran || w.ended[c] {
		return
	}
	for other, began := range w.runs {
		if (other.Name == c.Name || c.Alias != "" && other.Alias == c.Alias) && w.clock < began+lifetimeSeconds+tickSeconds {
			t.Fatalf("%+v runs %d s after %+v", c, w.clock-began, other)
		}
	}
	w.runs[c] = w.clock
}

func (w *world) claimAnew(t *rapid.T) {
	draw := func(label string) string { return label + rapid.SampledFrom([]string{"1", "2"}).Draw(t, label) }
	caller, key := draw("caller"), draw("key")
	c := &claim{Caller: caller, Name: caller + key + draw("service"), Payload: draw("payload"), Ticket: fmt.Sprint("ticket", len(w.claims))}
	if rapid.Bool().Draw(t, "shared") {
		c.Alias = caller + key
	}
	w.claims = append(w.claims, c)
	w.send(t, c)
}

func (w *world) earlier(t *rapid.T) *claim {
	if len(w.claims) == 0 {
		w.claimAnew(t)
	}
	return rapid.SampledFrom(w.claims).Draw(t, "claim")
}

func (w *world) settle(t *rapid.T) {
	c := w.earlier(t)
	w.apply(t, command{Settle: &settle{c.Name, c.Ticket, wire.Yes, make([]byte, rapid.IntRange(1, 50).Draw(t, "size"))}})
	w.ended[c] = true
}

func (w *world) release(t *rapid.T) {
	c := w.earlier(t)
	w.apply(t, command{Release: &release{c.Name, c.Ticket}})
	if !w.ended[c] {
		delete(w.runs, c)
	}
	w.ended[c] = true
}

func (w *world) tick(t *rapid.T) {
	to := w.clock + rapid.SampledFrom([]int64{-60, tickSeconds, lifetimeSeconds / 2, lifetimeSeconds}).Draw(t, "seconds")
	w.apply(t, command{Tick: &tick{to}})
	w.clock = max(w.clock, to)
}

func (w *world) restore(t *rapid.T) {
	late, prompt := w.restored.Snapshot(), written(t, w.steady.Snapshot())
	if _, err := w.restored.Apply(w.index+1, []byte(`{"format":1,"tick":{"to":99999999}}`)); err != nil {
		t.Fatal(err)
	}
	if got := written(t, late); got != prompt {
		t.Fatalf("the snapshots differ:\n%s\n%s", got, prompt)
	}
	if err := w.restored.Restore(strings.NewReader(prompt)); err != nil {
		t.Fatal(err)
	}
}

func (w *world) check(t *rapid.T) {
	a, b := w.steady, w.restored
	if a.total != b.total || !reflect.DeepEqual(a.accounts, b.accounts) || !reflect.DeepEqual(a.aliases, b.aliases) {
		t.Fatalf("the machines differ:\n%+v\n%+v", a.contents, b.contents)
	}
	if keys, size := a.Size(); keys > a.perRegion.entries || size > a.perRegion.bytes*3/2 {
		t.Fatalf("the ledger holds %d keys and %d bytes", keys, size)
	}
}

func TestNoKeyRunsTwiceWithinAnHour(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{steady: smallMachine(), restored: smallMachine(), runs: map[*claim]int64{}, ended: map[*claim]bool{}}
		t.Repeat(map[string]func(*rapid.T){
			"claim": w.claimAnew, "copy": func(t *rapid.T) { w.send(t, w.earlier(t)) },
			"settle": w.settle, "release": w.release, "tick": w.tick, "restore": w.restore, "": w.check,
		})
		w.apply(t, command{Tick: &tick{w.clock + 2*lifetimeSeconds}})
		if m := w.steady; m.entries.Len()+len(m.aliases)+len(m.accounts) > 0 || m.total != (usage{}) {
			t.Fatalf("left after expiry: %+v", m.contents)
		}
	})
}

func TestMachineHaltsOnWhatItDoesNotUnderstand(t *testing.T) {
	for _, command := range []string{``, `{"format":1}`, `{"format":2,"tick":{"to":1}}`, `{"format":1,"tick":{"to":1,"by":2}}`} {
		if _, err := NewMachine().Apply(1, []byte(command)); err == nil {
			t.Errorf("applied %q", command)
		}
	}
	for _, snapshot := range []string{`{"format":2}`, `{"format":1,"entries":1}`, `{"format":1,"more":1}`, `{"form`} {
		if NewMachine().Restore(strings.NewReader(snapshot)) == nil {
			t.Errorf("restored %q", snapshot)
		}
	}
	if err := NewMachine().Restore(strings.NewReader("")); err != nil {
		t.Error(err)
	}
}
