// Package history records what clients and providers saw, and asks Porcupine
// whether one order of events explains it. Each key is judged alone, so the
// cost grows in step with the length of a run.
package history

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/agent-reach/reach/transport/wire"
)

// checkTimeout bounds the search for one key. A key that it does not settle counts as a violation.
const checkTimeout = 30 * time.Second

// Refused reports whether err promises that the request had no effect.
func Refused(err error) bool {
	var failure *wire.Error
	return errors.As(err, &failure) && failure.Executed == wire.No
}

// event is one step of a model whose state is S.
type event[S comparable] interface {
	fmt.Stringer
	// apply returns the next state, and whether the event can happen in this one.
	apply(state S) (next S, possible bool)
}

// log holds events by key. Its zero value is ready, and it is safe for concurrent use.
type log[S comparable] struct {
	mu     sync.Mutex
	origin time.Time
	keys   map[string][]porcupine.Operation
}

// add records an event that took effect between two times. With a zero end, it may do so at any later time.
func (l *log[S]) add(key string, start, end time.Time, e event[S]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keys == nil {
		l.keys, l.origin = map[string][]porcupine.Operation{}, start
	}
	operation := porcupine.Operation{ClientId: len(l.keys[key]), Input: e, Call: int64(start.Sub(l.origin)), Return: math.MaxInt64}
	if !end.IsZero() {
		operation.Return = int64(end.Sub(l.origin))
	}
	l.keys[key] = append(l.keys[key], operation)
}

// Violation is a key whose history nothing explains.
type Violation struct {
	Key     string
	model   porcupine.Model
	history []porcupine.Operation
}

// Draw writes the key's history as a web page.
func (v Violation) Draw(page io.Writer) error {
	_, info := porcupine.CheckOperationsVerbose(v.model, v.history, checkTimeout)
	return porcupine.Visualize(v.model, info, page)
}

// Check returns the keys whose histories are not linearizable.
func (l *log[S]) Check() (violations []Violation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	model := porcupine.Model{
		Init: func() any { return *new(S) },
		Step: func(state, input, _ any) (bool, any) {
			next, possible := input.(event[S]).apply(state.(S))
			return possible, next
		},
		DescribeOperation: func(input, _ any) string { return fmt.Sprint(input) },
	}
	for _, key := range slices.Sorted(maps.Keys(l.keys)) {
		if porcupine.CheckOperationsTimeout(model, l.keys[key], checkTimeout) != porcupine.Ok {
			violations = append(violations, Violation{key, model, l.keys[key]})
		}
	}
	return violations
}
