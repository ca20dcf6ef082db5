package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// position identifies a committed entry.
type position struct{ Index, Term uint64 }

// outcome is what applying one entry came to.
type outcome struct {
	At      position
	Verdict verdict
	Result  []byte
}

// fsm feeds the log to the state machines.
//
// Outcomes are delivered from here, not through Raft's futures: a future cannot
// be abandoned, and one that is queued at shutdown is never answered.
type fsm struct {
	machines map[string]StateMachine
	fail     func(error)
	guard    guard

	// Only Raft's state machine goroutine touches these.
	ledger ledger
	halted error

	applied  atomic.Uint64 // Raft's own figure counts entries that are merely queued
	logBytes atomic.Int64  // applied since the last snapshot
	progress signal        // notified when applied grows

	mu       sync.Mutex
	watchers map[proposalID][]watcher
}

type watcher struct {
	part uint8
	done chan outcome
}

// Apply implements raft.FSM.
func (f *fsm) Apply(log *raft.Log) any { return f.ApplyBatch([]*raft.Log{log})[0] }

// ApplyBatch implements raft.BatchingFSM.
func (f *fsm) ApplyBatch(logs []*raft.Log) []any {
	for _, log := range logs {
		if f.halted != nil {
			break
		}
		if err := f.apply(log); err != nil {
			f.halt(fmt.Errorf("cannot apply log entry %d: %w", log.Index, err))
		}
	}
	f.progress.notify()
	return make([]any, len(logs))
}

func (f *fsm) apply(log *raft.Log) error {
	if log.Type != raft.LogCommand {
		f.advance(log.Index)
		return nil
	}
	defer f.guard.machines("applying a log entry")()
	e, err := decodeEntry(log.Data)
	if err != nil {
		return err
	}
	out := outcome{At: position{log.Index, log.Term}}
	if e.machine != "" {
		machine, err := f.machine(e.machine)
		if err != nil {
			return err
		}
		out.Result, out.Verdict, err = f.ledger.record(log.Index, e, func(command []byte) ([]byte, error) {
			return machine.Apply(log.Index, command)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", e.machine, err)
		}
	}
	f.logBytes.Add(int64(len(log.Data)))
	f.advance(log.Index)
	f.deliver(e, out)
	return nil
}

func (f *fsm) machine(name string) (StateMachine, error) {
	machine, ok := f.machines[name]
	if !ok {
		return nil, fmt.Errorf("this release has no state machine %q: upgrade this hub", name)
	}
	return machine, nil
}

func (f *fsm) advance(index uint64) {
	f.ledger.Applied = index
	f.applied.Store(index)
}

// halt stops for good: skipping an entry would let this member diverge.
func (f *fsm) halt(err error) {
	f.halted = err
	f.fail(err)
}

// reach waits until index has been applied.
func (f *fsm) reach(ctx context.Context, index uint64) error {
	return f.progress.until(ctx, func() bool { return f.applied.Load() >= index })
}

// watch yields the outcome of the next copy of e to be applied.
func (f *fsm) watch(e entry) (done <-chan outcome, stop func()) {
	w := watcher{part: e.part, done: make(chan outcome, 1)}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers[e.id] = append(f.watchers[e.id], w)
	return w.done, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.watchers[e.id] = slices.DeleteFunc(f.watchers[e.id], func(other watcher) bool { return other == w })
		if len(f.watchers[e.id]) == 0 {
			delete(f.watchers, e.id)
		}
	}
}

func (f *fsm) deliver(e entry, out outcome) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, w := range f.watchers[e.id] {
		if w.part == e.part && len(w.done) == 0 {
			w.done <- out
		}
	}
}
