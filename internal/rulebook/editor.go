package rulebook

import (
	"bytes"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/transport/wire"
)

// Log is the region's replicated log, as far as the book is concerned.
type Log interface {
	Propose(ctx context.Context, command []byte) ([]byte, error)
}

// Editor changes a book through its log. Each method returns once every healthy hub shows the change.
type Editor struct {
	Book *Book
	Log  Log
}

// Apply replaces a rule set. If the book already holds that text, nothing is written.
func (e *Editor) Apply(ctx context.Context, author string, file wire.RuleFile) (wire.RuleChange, error) {
	set, err := parse(file)
	if err != nil {
		return wire.RuleChange{}, wire.Refuse(wire.InvalidPayload, "%v", err)
	}
	next := &revision{
		RuleRevision: wire.RuleRevision{Name: file.Name, Rules: len(set.Rules), Default: set.Default},
		File:         file.File, Source: file.Source, Set: set,
	}
	if earlier := e.Book.state.Load().sets[file.Name]; earlier.has(next) {
		return wire.RuleChange{RuleRevision: earlier[0].RuleRevision}, nil
	}
	return e.propose(ctx, command{Author: author, Put: next})
}

// Delete takes a rule set out of force. A rollback brings it back.
func (e *Editor) Delete(ctx context.Context, author, name string) (wire.RuleChange, error) {
	return e.propose(ctx, command{Author: author, Delete: &wire.RuleQuery{Name: name}})
}

// Rollback restores the revision that query names, or else undoes the set's last change.
func (e *Editor) Rollback(ctx context.Context, author string, query wire.RuleQuery) (wire.RuleChange, error) {
	return e.propose(ctx, command{Author: author, Rollback: &query})
}

func (e *Editor) propose(ctx context.Context, c command) (wire.RuleChange, error) {
	c.Time = time.Now().UTC()
	var encoded bytes.Buffer
	if err := encode(&encoded, c); err != nil {
		return wire.RuleChange{}, wire.Refuse(wire.InvalidPayload, "the change cannot be stored: %v", err)
	}
	answer, err := e.Log.Propose(ctx, encoded.Bytes())
	var outcome result
	if err == nil {
		err = json.Unmarshal(answer, &outcome)
	}
	if outcome.Refusal != nil {
		err = outcome.Refusal
	}
	return outcome.Change, err
}
