// Package rulebook keeps a region's rule sets: a Raft state machine with each
// set's text and recent history, and the policy compiled from those in force.
// It also reads the files that rule sets are written in.
package rulebook

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// Machine is the book's name in the Raft log.
const Machine = "rules"

const (
	// keptRevisions is how many states of one set can be shown and rolled back to.
	keptRevisions = 10
	// keptDeleted is how many deleted sets keep their history.
	keptDeleted = 100
)

// revision is one state of a rule set. It holds the parsed set beside its text,
// so that what is in force never depends on a hub's parser.
type revision struct {
	wire.RuleRevision
	File   string `json:"file,omitempty"`
	Source string `json:"source,omitempty"`
	// Set is nil if this revision deleted it.
	Set *wire.RuleSet `json:"set,omitzero"`
	// Undo is the revision that a rollback from this one restores.
	Undo int `json:"undo,omitzero"`
	// Index is where in the log it was written.
	Index uint64 `json:"index,omitzero"`
}

// history is a set's revisions, newest first.
type history []*revision

func (h history) find(number int) *revision {
	if i := slices.IndexFunc(h, func(r *revision) bool { return r.Revision == number }); i >= 0 {
		return h[i]
	}
	return nil
}

// state is the book at one moment. Nothing in it changes.
type state struct {
	sets map[string]history
	// policy compiles the sets when it is first called.
	policy func() *policy.Policy
}

// inForce returns the sets that are not deleted, in order of name.
func inForce(sets map[string]history) (current []*wire.RuleSet) {
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		if set := sets[name][0].Set; set != nil {
			current = append(current, set)
		}
	}
	return current
}

// Book is the state machine. One goroutine applies and restores; any reads.
type Book struct {
	region string
	state  atomic.Pointer[state]
	// serving is set once calls may come. Until then the log is being replayed, and only its last state matters.
	serving atomic.Bool
}

// New returns a book without rules.
func New(region string) *Book {
	b := &Book{region: region}
	b.state.Store(&state{sets: map[string]history{}, policy: func() *policy.Policy { return nil }})
	return b
}

// Policy returns the rules in force, at the cost of one atomic load.
func (b *Book) Policy() *policy.Policy { return b.state.Load().policy() }

// Serve compiles the rules, and from now on each change before it takes effect, so that no call waits for that.
func (b *Book) Serve() {
	b.serving.Store(true)
	b.Policy()
}

// InForce returns the rule sets that the policy is made of, in order of name.
func (b *Book) InForce() []*wire.RuleSet { return inForce(b.state.Load().sets) }

// publish puts sets in force. Those among them that are new to this hub are in added.
func (b *Book) publish(sets map[string]history, added ...*wire.RuleSet) error {
	for _, set := range added {
		if fault := policy.Check(set); fault != nil {
			return fmt.Errorf("this hub does not understand the region's rules; upgrade it: rule set %s: %w", set.Name, fault)
		}
	}
	next := &state{sets: sets, policy: sync.OnceValue(func() *policy.Policy {
		compiled, _ := policy.Compile(b.region, inForce(sets)) // Each set has been checked.
		return compiled
	})}
	if b.serving.Load() {
		next.policy()
	}
	b.state.Store(next)
	return nil
}

// Show returns every set in force, or the one that query names with its history.
func (b *Book) Show(query wire.RuleQuery) (wire.RuleSets, error) {
	sets := b.state.Load().sets
	var shown wire.RuleSets
	if query == (wire.RuleQuery{}) {
		for _, set := range inForce(sets) {
			shown.Sets = append(shown.Sets, sets[set.Name][0].shown())
		}
		return shown, nil
	}
	wanted, refusal := lookUp(sets, query)
	if refusal != nil {
		return shown, refusal
	}
	one := wanted.shown()
	for _, other := range sets[query.Name] {
		if other != wanted {
			one.History = append(one.History, other.RuleRevision)
		}
	}
	return wire.RuleSets{Sets: []wire.ShownRules{one}}, nil
}

func (r *revision) shown() wire.ShownRules {
	return wire.ShownRules{RuleRevision: r.RuleRevision, File: r.File, Source: r.Source}
}

// lookUp returns the revision that query names, or else the set's newest.
func lookUp(sets map[string]history, query wire.RuleQuery) (*revision, *wire.Error) {
	h := sets[query.Name]
	switch {
	case h == nil:
		return nil, wire.Refuse(wire.ServiceNotFound, "there is no rule set %.80q; `reach policy show` lists them", query.Name)
	case query.Revision == 0:
		return h[0], nil
	case h.find(query.Revision) == nil:
		return nil, wire.Refuse(wire.ServiceNotFound, "rule set %s has no revision %d; revisions %d to %d are kept",
			query.Name, query.Revision, h[len(h)-1].Revision, h[0].Revision)
	}
	return h.find(query.Revision), nil
}
