//go:build linux

package main

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestVerdicts(t *testing.T) {
	const ms = time.Millisecond
	var r report
	refused := errors.New("refused")
	r.time(promise{event: "a", claim: "worst", within: 25 * ms}, 10*ms, 30*ms)
	r.time(promise{event: "b", claim: "median", within: 25 * ms, atMedian: true}, 10*ms, 30*ms)
	r.time(promise{event: "c", claim: "peer"}, 900*ms)
	for _, trial := range []tally{{of: 5}, {missed: 1, of: 5, cause: refused}, {of: 5}} {
		r.count(promise{event: "d", claim: "none"}, trial)
	}
	r.count(promise{event: "e", claim: "one", tolerated: 1}, tally{missed: 1})

	var table strings.Builder
	r.print(&table)
	const rows = `| a | worst | 2 | 20 ms | 30 ms | **no** |
| b | median | 2 | 20 ms | 30 ms | yes |
| c | peer | 1 | 900 ms | 900 ms |  |
| d | none | 3 | 0 | 1 (1 of 15 in all) | **no** |
| e | one | 1 | 1 | 1 | yes |
`
	if !strings.HasSuffix(table.String(), rows) {
		t.Errorf("the table is\n%s", &table)
	}
	if err := r.broken(); !errors.Is(err, refused) || strings.Count(err.Error(), "\n") != 1 {
		t.Errorf("two promises are broken, but the report says: %v", err)
	}
}

func TestLuckyCallsAreNoRecovery(t *testing.T) {
	var s stream
	start := time.Now()
	at := func(n int) time.Time { return start.Add(time.Duration(n) * pace) }
	const failed, hung = 3, steadyCalls
	for n := range hung + 1 + steadyCalls {
		if _, err := s.flowingAt(start); err == nil {
			t.Fatalf("calls flow after only %d", n)
		}
		s.calls = append(s.calls, &call{began: at(n), ended: at(n + 1)})
		switch n {
		case failed:
			s.calls[n].err = errors.New("lost")
		case hung:
			s.calls[n].ended = time.Time{}
		}
	}
	if got, err := s.flowingAt(start); err != nil || !got.Equal(at(hung+2)) {
		t.Errorf("calls flow after %s, %v", got.Sub(start), err)
	}
}
