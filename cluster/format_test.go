package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/hashicorp/raft"
	"pgregory.net/rapid"
)

// replica is a state machine fed by hand.
type replica struct {
	*fsm
	journal *journal
}

func newReplica() replica {
	j := &journal{}
	return replica{&fsm{machines: map[string]StateMachine{"journal": j}, fail: func(error) {}, watchers: map[proposalID][]watcher{}}, j}
}

func (r replica) feed(e entry) outcome {
	applied, stop := r.watch(e)
	defer stop()
	r.Apply(&raft.Log{Index: r.applied.Load() + 1, Data: e.encode()})
	return <-applied
}

func (r replica) save() []byte {
	var saved bytes.Buffer
	if err := must(r.Snapshot()).(snapshot).encode(&saved); err != nil {
		panic(err)
	}
	return saved.Bytes()
}

func (r replica) load(saved []byte) error { return r.Restore(io.NopCloser(bytes.NewReader(saved))) }

func TestCommandsApplyOnceAcrossResendsAndSnapshots(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newReplica()
		var want []string
		proposals := make([]entry, 4)
		for i := range proposals {
			proposals[i] = newEntry("journal", i+1)
		}
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				next := &proposals[rapid.IntRange(0, 3).Draw(t, "proposal")]
				e := *next
				e.part = rapid.Uint8Range(0, min(next.part, e.parts-1)).Draw(t, "part")
				e.data = []byte{'a' + e.part}
				out := r.feed(e)
				command := "abcd"[:e.parts]
				if e.part == next.part {
					if next.part++; e.final() {
						want = append(want, command)
					}
				}
				if out.Verdict != accepted || e.final() && string(out.Result) != fmt.Sprint(slices.Index(want, command)) {
					t.Fatalf("outcome = %+v", out)
				}
			},
			"restart": func(t *rapid.T) {
				saved := r.save()
				r = newReplica()
				if err := r.load(saved); err != nil {
					t.Fatal(err)
				}
			},
			"": func(t *rapid.T) {
				if got := r.journal.all(); !slices.Equal(got, want) {
					t.Fatalf("applied %q, want %q", got, want)
				}
			},
		})
	})
}

func TestForgottenProposalIsNotAppliedAgain(t *testing.T) {
	r := newReplica()
	first := newEntry("journal", 1)
	r.feed(first)
	for range maxReceipts {
		e := newEntry("journal", 1)
		e.floor = r.applied.Load()
		r.feed(e)
	}
	if out := r.feed(first); out.Verdict != tooOld || len(r.ledger.results) != maxReceipts {
		t.Fatalf("verdict %d with %d receipts", out.Verdict, len(r.ledger.results))
	}
}

func TestSnapshotChecks(t *testing.T) {
	source := newReplica()
	source.feed(entry{machine: "journal", parts: 1, data: []byte("a")})
	saved := source.save()
	for i := range saved {
		damaged := slices.Clone(saved)
		damaged[i] ^= 1
		if newReplica().load(damaged) == nil || !errors.Is(newReplica().load(saved[:i]), errSnapshotDamaged) {
			t.Fatalf("damage at byte %d went unnoticed", i)
		}
	}

	newer, added := newReplica(), &journal{lines: []string{"stale"}}
	newer.machines["added"] = added
	if err := newer.load(saved); err != nil || len(added.all()) != 0 {
		t.Errorf("a machine absent from the snapshot holds %q: %v", added.all(), err)
	}
	newer.feed(entry{id: proposalID{1}, machine: "added", parts: 1, data: []byte("b")})
	if newReplica().load(newer.save()) == nil {
		t.Error("the state of an unknown machine was dropped")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(newEntry("journal", 2).encode())
	f.Add(newReplica().save())
	f.Fuzz(func(t *testing.T, data []byte) {
		if e, err := decodeEntry(data); err == nil && !bytes.Equal(e.encode(), data) {
			t.Fatalf("%x did not survive a round trip", data)
		}
		if sections, err := decodeSnapshot(data); err != nil && sections != nil {
			t.Fatal("sections came with an error")
		}
	})
}
