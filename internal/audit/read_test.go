package audit

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

func traceIDs(entries []Entry) string {
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.TraceID)
	}
	return strings.Join(ids, " ")
}

func TestTraceSurvivesADamagedIndex(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"intact":  func(b []byte) []byte { return b },
		"empty":   func([]byte) []byte { return nil },
		"header":  func(b []byte) []byte { b[20]++; return b },
		"buckets": func(b []byte) []byte { clear(b[len(b)-5*indexEntrySize:]); return b },
	} {
		t.Run(name, func(t *testing.T) {
			dir, segments := writeRuns(t, 2, 5)
			editFile(t, segments[0].indexPath(), damage)
			must(t, os.Remove(segments[1].indexPath()))
			l := open(t, Config{Dir: dir})
			l.Write(call("t2"))
			for id, want := range map[string]string{"t2": "t2 t2", "t7": "t7", "t": ""} {
				if entries, err := l.Trace(id); err != nil || traceIDs(entries) != want {
					t.Errorf("Trace(%s) = %s, %v", id, traceIDs(entries), err)
				}
			}
			for _, s := range segments {
				_, _, err := readIndex(s, 0)
				must(t, err)
			}
		})
	}
}

func TestTraceKeepsTheNewestEntries(t *testing.T) {
	l := open(t, Config{})
	for range MaxTraceEntries + 10 {
		l.Write(call("t"))
	}
	entries, err := l.Trace("t")
	if err != nil || len(entries) != MaxTraceEntries || entries[0].Seq != 11 || !ReachesTraceLimit(entries) || ReachesTraceLimit(entries[1:]) {
		t.Errorf("%d entries, %v", len(entries), err)
	}
}

func TestReadFilters(t *testing.T) {
	l := open(t, Config{})
	at := func(minute int) time.Time { return time.Date(2026, 5, 1, 12, minute, 0, 0, time.UTC) }
	l.Write(&Record{TraceID: "a", Time: at(2), From: "checkout@us", To: "pricing", Status: "ok"})
	l.Write(&Record{TraceID: "b", Time: at(1), From: "checkout@eu", To: "pricing@eu", Status: "denied"})
	l.Write(&Record{TraceID: "c", Time: at(3), From: "checkout-2", To: "profile", Status: "ok"})
	for _, c := range []struct {
		filter Filter
		want   string
	}{
		{Filter{}, "a b c"},
		{Filter{From: "checkout"}, "a b"},
		{Filter{From: "checkout@eu"}, "b"},
		{Filter{Service: "pricing@us"}, "a"},
		{Filter{Status: "ok"}, "a c"},
		{Filter{Since: at(2)}, "a c"},
		{Filter{Until: at(2)}, "b"},
		{Filter{Since: at(4)}, ""},
	} {
		if got := traceIDs(readAll(t, l, c.filter, "", 1)); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.filter, got, c.want)
		}
	}
}

func TestCursorsOutliveARestart(t *testing.T) {
	l := open(t, Config{})
	empty := l.End()
	l.Write(call("a"))
	afterA := l.End()
	l.Write(call("b"))
	must(t, l.Close())
	l = open(t, Config{Dir: l.cfg.Dir})
	afterB := l.End()
	l.Write(call("c"))
	for _, c := range []struct{ from, stop, want string }{
		{empty, "", "a b c"}, {afterA, "", "b c"}, {afterB, "", "c"}, {l.End(), "", ""},
		{"", afterA, "a"}, {afterA, afterB, "b"}, {"", empty, ""},
	} {
		if got := traceIDs(readAll(t, l, Filter{Stop: c.stop}, c.from, 0)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	for _, bad := range []string{"x", "1", "1.-1", "../1.0"} {
		if _, _, err := l.Read(Filter{}, bad, 1); !errors.Is(err, ErrCursor) {
			t.Errorf("cursor %q: %v", bad, err)
		}
	}
}

func TestPageWorkIsBoundedAndSkipsByTime(t *testing.T) {
	l := open(t, Config{MaxBytes: 8 << 20})
	old := time.Now().Add(-time.Hour)
	for i := range 2 * pageBudget / maxText {
		l.Write(&Record{Time: old, TraceID: strconv.Itoa(i), Detail: strings.Repeat("x", maxText)})
	}
	l.Write(call("new"))
	if entries, next, err := l.Read(Filter{Status: "ok"}, "", 0); err != nil || len(entries) != 0 || next == "" {
		t.Errorf("by status: %d entries, cursor %q, %v", len(entries), next, err)
	}
	if entries, _, err := l.Read(Filter{Since: old.Add(time.Minute)}, "", 0); err != nil || traceIDs(entries) != "new" {
		t.Errorf("by time: %q, %v", traceIDs(entries), err)
	}
}
