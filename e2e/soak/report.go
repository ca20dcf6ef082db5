//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-reach/reach/e2e/soak/history"
)

// check names one way in which a run can fail.
type check string

const (
	harness       check = "harness"
	recovery      check = "recovery"
	registryOrder check = "registry-history"
	lostWrite     check = "acknowledged-writes"
	stateHashes   check = "state-hashes"
	onceCalls     check = "once-history"
	plainCalls    check = "call-history"
	deniedCalls   check = "denied-calls"
	auditLog      check = "audit"
	leaks         check = "baseline"
	tooThin       check = "too-thin"
)

// shownPerCheck keeps one bug's many findings from hiding another's.
const shownPerCheck = 5

type finding struct {
	check check
	err   error
}

// figure is something that a run counts, with the least that each minute must have for the checks to mean anything.
type figure struct {
	name      string
	perMinute int
}

var (
	acknowledged  = figure{"registry writes acknowledged", 120}
	uncertain     = figure{"registry writes of unknown outcome", 0}
	freshReads    = figure{"registry reads", 30}
	hashesMatched = figure{"state hashes compared", 15}
	onceRuns      = figure{"once calls run", 30}
	onceRepeats   = figure{"once repeats answered", 10}
	onceAbroad    = figure{"once calls answered across regions", 10}
	plainAnswers  = figure{"ordinary calls answered", 60}
	failedCalls   = figure{"calls failed", 0}
	denials       = figure{"calls denied", 15}
	reconnections = figure{"agent connections", 5}

	figures = []figure{acknowledged, uncertain, freshReads, hashesMatched, onceRuns, onceRepeats, onceAbroad, plainAnswers, failedCalls, denials, reconnections}
)

// report gathers figures and findings from all workers.
type report struct {
	dir string

	mu       sync.Mutex
	began    time.Time
	counts   map[figure]map[int]int // by minute
	made     map[string]int         // faults, by kind
	notes    []string
	findings []finding
}

func newReport(dir string) *report {
	r := &report{dir: dir, made: map[string]int{}}
	r.startCounting()
	return r
}

// startCounting forgets the figures so far. No worker may be running.
func (r *report) startCounting() {
	r.began, r.counts = time.Now(), map[figure]map[int]int{}
	for _, f := range figures {
		r.counts[f] = map[int]int{}
	}
}

func (r *report) count(f figure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[f][int(time.Since(r.began).Minutes())]++
}

func (r *report) countFault(kind string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.made[kind]++
}

// fail records err, unless it is nil.
func (r *report) fail(c check, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.findings = append(r.findings, finding{c, err})
	}
}

// judge records violations, and draws the first few.
func (r *report) judge(c check, violations []history.Violation) {
	for i, v := range violations {
		r.fail(c, fmt.Errorf("no order of events explains the history of %s", v.Key))
		if i < shownPerCheck {
			var page bytes.Buffer
			r.fail(harness, errors.Join(v.Draw(&page), os.WriteFile(filepath.Join(r.dir, fmt.Sprint(c, "-", v.Key, ".html")), page.Bytes(), 0o600)))
		}
	}
}

// checkTraffic judges each minute alone, so that a good start cannot hide a standstill.
func (r *report) checkTraffic() {
	minutes := time.Since(r.began).Minutes()
	for _, f := range figures {
		for minute := range max(1, int(minutes)) {
			if got, want := r.counts[f][minute], int(float64(f.perMinute)*min(1, minutes)); got < want {
				r.fail(tooThin, fmt.Errorf("minute %d had %d %s, and needs %d", minute+1, got, f.name, want))
			}
		}
	}
}

func (r *report) print(out io.Writer) {
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(r.made)) {
		kinds = append(kinds, fmt.Sprint(kind, " ", r.made[kind]))
	}
	fmt.Fprintf(out, "%7d faults: %s\n", total(r.made), strings.Join(kinds, ", "))
	for _, f := range figures {
		fmt.Fprintf(out, "%7d %s\n", total(r.counts[f]), f.name)
	}
	for _, note := range r.notes {
		fmt.Fprintln(out, note)
	}
	seen := map[check]int{}
	for _, f := range r.findings {
		if seen[f.check]++; seen[f.check] <= shownPerCheck {
			fmt.Fprintf(out, "FAILED %s: %v\n", f.check, f.err)
		}
	}
	fmt.Fprintf(out, "%d findings\n", len(r.findings))
}

func total[K comparable](counts map[K]int) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
}
