package traffic

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openLog(t testing.TB, dir string) *audit.Log {
	t.Helper()
	log, err := audit.Open(audit.Config{Dir: dir, Hub: "us-1", Region: "us", Reserve: 1})
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	return log
}

func call(from, status string, age time.Duration) *audit.Record {
	return &audit.Record{Time: time.Now().Add(-age), TraceID: "t", From: from, To: "stock", Operation: "check", Status: status, Cost: 2 * time.Millisecond}
}

func lastHour(t testing.TB, log *audit.Log) wire.Traffic {
	t.Helper()
	counted, err := Count(log, wire.TrafficQuery{Window: wire.Duration(time.Hour)})
	must(t, err)
	return counted
}

func TestCountsAreExactAcrossSegments(t *testing.T) {
	dir := t.TempDir()
	for run, age := range []time.Duration{3 * time.Hour, 2 * time.Hour, time.Minute} {
		log := openLog(t, dir)
		for range 500 {
			log.Write(call("shop", "ok", age))
		}
		if run == 1 {
			long := call("shop", "timeout", 2*time.Minute)
			long.Payload, long.Sample = fmt.Appendf(nil, "%q", strings.Repeat("x", 50_000)), &audit.Sample{}
			log.Write(long)
		}
		must(t, log.Close())
	}
	log := openLog(t, dir)
	log.Write(call("audit", "ok", 0))
	log.Write(&audit.Record{From: "admin", Action: "auth.issue", Status: "ok"})

	one := lastHour(t, log)
	both := Join([]wire.Traffic{one, one})
	if got, want := fmt.Sprint(both.Sampled, both.Total.Calls, both.Flows), "false 1004 [{shop stock {1002 map[timeout:2] 2000}} {audit stock {2 map[] 4}}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFloodOfRefusalsCountsInFull(t *testing.T) {
	dir := t.TempDir()
	log := openLog(t, dir)
	for range 1000 {
		refusal := call("shop", "permission_denied", 0)
		refusal.Executed = "no"
		log.Write(refusal)
	}
	must(t, log.Close())
	if got := lastHour(t, openLog(t, dir)).Total.Errors["permission_denied"]; got != 1000 {
		t.Errorf("counted %v refusals", got)
	}
}

// writeMany writes calls of which one in five is a timeout from another caller.
func writeMany(log *audit.Log, calls int) {
	for i := range calls {
		if i%5 == 0 {
			log.Write(call("batch", "timeout", 0))
		} else {
			log.Write(call("shop", "ok", 0))
		}
	}
}

func TestHeavyTrafficIsEstimated(t *testing.T) {
	const calls = 60_000
	log := openLog(t, t.TempDir())
	writeMany(log, calls)
	counted := lastHour(t, log)
	near := func(got, want float64) bool { return math.Abs(got/want-1) < 0.05 }
	if !counted.Sampled || !near(counted.Total.Calls, calls) || !near(counted.Flows[1].Errors["timeout"], calls/5) {
		t.Errorf("got %+v", counted)
	}
}

func TestFlowsAreCappedButTheTotalIsNot(t *testing.T) {
	log := openLog(t, t.TempDir())
	for i := range maxFlows + 10 {
		log.Write(call(fmt.Sprint("agent-", i), "ok", 0))
	}
	if counted := lastHour(t, log); len(counted.Flows) != maxFlows || !counted.Truncated || counted.Total.Calls != maxFlows+10 {
		t.Errorf("%d flows, truncated %t, total %v", len(counted.Flows), counted.Truncated, counted.Total.Calls)
	}
}

func TestRecentCallsLeaveOutAdminActions(t *testing.T) {
	log := openLog(t, t.TempDir())
	log.Write(call("first", "ok", time.Minute))
	log.Write(call("second", "ok", 0))
	for range maxRecent {
		log.Write(&audit.Record{From: "admin", Action: "auth.issue", Status: "ok"})
	}
	calls, err := Recent(log, audit.Filter{})
	must(t, err)
	if calls = Newest([][]wire.RecentCall{calls}); len(calls) != 2 || calls[0].From != "second" {
		t.Errorf("got %+v", calls)
	}
}

// BenchmarkCount counts what a hub logs in ten seconds at 50,000 calls a second.
func BenchmarkCount(b *testing.B) {
	log := openLog(b, b.TempDir())
	writeMany(log, 500_000)
	for b.Loop() {
		lastHour(b, log)
	}
}
