//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
)

// promise is one claim about what follows an event.
type promise struct {
	event, claim string
	// within bounds the worst trial, or the median if atMedian is set. With no bound, the row only informs.
	within   time.Duration
	atMedian bool
	// tolerated is how many misses each trial of a counted claim may have.
	tolerated int
}

// tally is how many of the things that a trial tried went wrong, and why the first did.
type tally struct {
	missed, of int
	cause      error
}

func (t *tally) add(other tally) {
	t.missed, t.of, t.cause = t.missed+other.missed, t.of+other.of, cmp.Or(t.cause, other.cause)
}

// row holds a promise's trials, which are either timed or counted.
type row struct {
	promise
	times  []time.Duration
	misses []int
	total  tally
}

// report gathers rows in the order in which they first come.
type report struct{ rows []*row }

func (r *report) row(p promise) *row {
	if i := slices.IndexFunc(r.rows, func(known *row) bool { return known.promise == p }); i >= 0 {
		return r.rows[i]
	}
	r.rows = append(r.rows, &row{promise: p})
	return r.rows[len(r.rows)-1]
}

func (r *report) time(p promise, trials ...time.Duration) {
	row := r.row(p)
	row.times = append(row.times, trials...)
}

func (r *report) count(p promise, trial tally) {
	row := r.row(p)
	row.misses = append(row.misses, trial.missed)
	row.total.add(trial)
}

// broken says why the promise does not hold, or is nil.
func (r *row) broken() error {
	if len(r.times) == 0 {
		if slices.Max(r.misses) <= r.tolerated {
			return nil
		}
		return fmt.Errorf("%s: %s: %d went wrong: %w", r.event, r.claim, r.total.missed, r.total.cause)
	}
	judged := slices.Max(r.times)
	if r.atMedian {
		judged = testbed.Median(r.times)
	}
	if r.within == 0 || judged <= r.within {
		return nil
	}
	return fmt.Errorf("%s: %s: it took %s, and the limit is %s", r.event, r.claim, millis(judged), millis(r.within))
}

func (r *report) broken() error {
	var all []error
	for _, row := range r.rows {
		all = append(all, row.broken())
	}
	return errors.Join(all...)
}

// print writes a Markdown table.
func (r *report) print(w io.Writer) {
	fmt.Fprint(w, "| Event | Promise | Trials | Median | Worst | Holds |\n|---|---|---|---|---|---|\n")
	for _, row := range r.rows {
		typical, worst := row.figures()
		fmt.Fprintf(w, "| %s | %s | %d | %s | %s | %s |\n", row.event, row.claim, len(row.times)+len(row.misses), typical, worst, row.verdict())
	}
}

func (r *row) figures() (typical, worst string) {
	if len(r.times) > 0 {
		return millis(testbed.Median(r.times)), millis(slices.Max(r.times))
	}
	worst = fmt.Sprint(slices.Max(r.misses))
	if r.total.of > 0 {
		worst += fmt.Sprintf(" (%d of %d in all)", r.total.missed, r.total.of)
	}
	return fmt.Sprint(testbed.Median(r.misses)), worst
}

func (r *row) verdict() string {
	switch {
	case r.broken() != nil:
		return "**no**"
	case len(r.times) > 0 && r.within == 0:
		return ""
	default:
		return "yes"
	}
}

func millis(d time.Duration) string {
	return fmt.Sprint(d.Round(time.Millisecond).Milliseconds(), " ms")
}
