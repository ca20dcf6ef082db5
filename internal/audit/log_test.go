package audit

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, cfg Config) *Log {
	t.Helper()
	if cfg.Dir == "" {
		cfg.Dir = filepath.Join(t.TempDir(), "audit")
	}
	cfg.Hub, cfg.Region, cfg.Reserve = "us-1", "us", 1
	l, err := Open(cfg)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

func call(trace string) *Record {
	return &Record{TraceID: trace, From: "checkout@us", To: "pricing", Operation: "quote", Status: "ok"}
}

// writeRuns writes records in several runs of the log, which leaves a segment
// for each. The records' trace ids count from "t1".
func writeRuns(t *testing.T, runs, records int) (dir string, segments []segment) {
	t.Helper()
	dir = t.TempDir()
	for run := range runs {
		l := open(t, Config{Dir: dir})
		for i := range records {
			l.Write(call("t" + strconv.Itoa(run*records+i+1)))
		}
		must(t, l.Close())
	}
	segments, err := listSegments(dir)
	must(t, err)
	return dir, segments
}

func readAll(t *testing.T, l *Log, f Filter, cursor string, limit int) (all []Entry) {
	t.Helper()
	for {
		entries, next, err := l.Read(f, cursor, limit)
		must(t, err)
		if next == cursor {
			return all
		}
		all, cursor = append(all, entries...), next
	}
}

func wantIntact(t *testing.T, l *Log) Report {
	t.Helper()
	report, err := l.Verify()
	if err != nil || !report.OK() {
		t.Fatalf("Verify: %v, %v", report.Faults, err)
	}
	return report
}

func editFile(t *testing.T, path string, edit func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, edit(data), fileMode))
}

// advance moves a synctest bubble's clock.
func advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestRecordIsFlushedWithin100ms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, Config{})
		l.Write(call("t"))
		advance(100 * time.Millisecond)
		if h, err := readHead(l.cfg.Dir); err != nil || h.Flushed.Seq != 1 {
			t.Fatalf("head: %+v, %v", h, err)
		}
	})
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	const writers, each = 4, 2000
	l := open(t, Config{MaxBytes: 4 << 20})
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for range each {
				l.Write(call("t" + strconv.Itoa(w)))
			}
		})
	}
	wantIntact(t, l)
	wg.Wait()
	if report := wantIntact(t, l); report.Records != writers*each || report.Segments < 2 {
		t.Errorf("got %+v", report)
	}
	if entries, err := l.Trace("t2"); err != nil || len(entries) != each {
		t.Errorf("Trace: %d entries, %v", len(entries), err)
	}
}

func TestCrashLeavesNoFault(t *testing.T) {
	for name, crash := range map[string]func(*testing.T, segment){
		"torn line": func(t *testing.T, s segment) {
			editFile(t, s.path, func(b []byte) []byte { return append(b, b[:50]...) })
		},
		"torn newline": func(t *testing.T, s segment) {
			editFile(t, s.path, bytes.TrimSpace)
		},
		"torn first line": func(t *testing.T, s segment) {
			must(t, os.WriteFile(filepath.Join(filepath.Dir(s.path), segmentName(4)), []byte(`{"ts":`), fileMode))
		},
		"head behind": func(t *testing.T, s segment) {
			must(t, head{}.save(filepath.Dir(s.path), false))
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, segments := writeRuns(t, 1, 3)
			crash(t, segments[0])
			if report, err := Verify(dir); err != nil || !report.OK() {
				t.Fatalf("before repair: %v, %v", report.Faults, err)
			}
			l := open(t, Config{Dir: dir})
			l.Write(call("t4"))
			if report := wantIntact(t, l); report.Records != 4 {
				t.Errorf("got %+v", report)
			}
		})
	}
}

func TestRetentionBySize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const maxBytes, records = 32 << 10, 500
		l := open(t, Config{MaxBytes: maxBytes})
		for range records {
			l.Write(call("t"))
		}
		advance(floodWindow)
		var size int
		for _, e := range readAll(t, l, Filter{}, "1.0", 0) {
			size += len(e.Raw) + 1
		}
		report := wantIntact(t, l)
		if size > maxBytes || size < maxBytes/2 || report.Retired+report.Records != records {
			t.Errorf("%d bytes kept, %+v", size, report)
		}
	})
}

func TestRetentionByAgeEmptiesAnIdleLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, Config{MaxAge: 4 * time.Second})
		l.Write(call("old"))
		advance(3 * time.Second)
		if report := wantIntact(t, l); report.Records != 1 {
			t.Fatalf("retired early: %+v", report)
		}
		advance(3 * time.Second)
		must(t, l.Close())
		l = open(t, Config{Dir: l.cfg.Dir})
		l.Write(call("new"))
		if report := wantIntact(t, l); report.Retired != 1 || report.Records != 1 {
			t.Errorf("got %+v", report)
		}
	})
}

func TestFloodIsCounted(t *testing.T) {
	const refusals = 20_000
	for name, c := range map[string]struct {
		name     func(i int) string
		maxLines int
	}{
		"one name":      {func(int) string { return "mallory" }, floodThreshold + 1},
		"varying names": {strconv.Itoa, 2*floodKinds + floodThreshold + 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := open(t, Config{})
				for i := range refusals {
					l.Write(&Record{From: c.name(i), To: c.name(i), Status: "denied", Executed: "no"})
				}
				advance(floodWindow)
				entries := readAll(t, l, Filter{Status: "denied"}, "", 0)
				var total uint64
				for _, e := range entries {
					total += max(e.Count, 1)
				}
				if total != refusals || len(entries) > c.maxLines {
					t.Errorf("%d lines stand for %d refusals", len(entries), total)
				}
			})
		})
	}
}

func TestLowDiskIsReportedAndClears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var free atomic.Uint64
		l := open(t, Config{freeSpace: func(string) (uint64, error) { return free.Load(), nil }})
		if !errors.Is(l.Err(), ErrLowDisk) {
			t.Fatalf("Err = %v", l.Err())
		}
		l.Write(&Record{Status: "overloaded", Executed: "no"})
		l.Write(&Record{Action: "auth.issue", Target: "checkout", Status: "ok"})
		advance(floodWindow)
		if got := readAll(t, l, Filter{}, "", 0); len(got) != 1 || got[0].Action != "auth.issue" {
			t.Fatalf("while low: %+v", got)
		}
		free.Store(1 << 30)
		advance(floodWindow)
		must(t, l.Err())
		if got := readAll(t, l, Filter{Status: "overloaded"}, "", 0); len(got) != 1 || got[0].Count != 1 {
			t.Errorf("after: %+v", got)
		}
	})
}

func TestBrokenDiskHoldsCallsButNotActions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, Config{})
		dir := l.cfg.Dir
		must(t, os.Rename(dir, dir+".away"))
		must(t, os.WriteFile(dir, nil, fileMode))

		const calls = 3 * queueLimit / maxText
		text := string(bytes.Repeat([]byte("x"), maxText))
		var done atomic.Bool
		go func() {
			for range calls {
				l.Write(&Record{Status: "ok", Detail: text})
			}
			done.Store(true)
		}()
		advance(floodWindow)
		if l.Err() == nil || done.Load() {
			t.Fatalf("Err = %v, calls done = %v", l.Err(), done.Load())
		}
		for range calls {
			l.Write(&Record{Action: "policy.apply", Detail: text})
		}

		must(t, os.Remove(dir))
		must(t, os.Rename(dir+".away", dir))
		advance(floodWindow)
		must(t, l.Err())
		if got := len(readAll(t, l, Filter{Status: "ok"}, "", 0)); got != calls {
			t.Errorf("%d of %d calls are in the log", got, calls)
		}
		if report := wantIntact(t, l); report.Records == calls {
			t.Error("no action was kept")
		}
	})
}

func TestNewerFormatIsRefused(t *testing.T) {
	for name, content := range map[string]string{headName: `{"version":2}`, "v2-1.jsonl": ""} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), fileMode))
		if _, err := Open(Config{Dir: dir}); !errors.Is(err, ErrFormat) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestClosedLogRefusesWrites(t *testing.T) {
	l := open(t, Config{})
	must(t, l.Close())
	l.Write(call("late"))
	if report := wantIntact(t, l); report.Records != 0 || !errors.Is(l.Err(), ErrClosed) {
		t.Errorf("got %+v, Err = %v", report, l.Err())
	}
}

var typicalPayload = bytes.Repeat([]byte("7"), 200)

// writeTypical builds its record on the stack, as the router does.
func writeTypical(l *Log, at time.Time, trace string) {
	l.Write(&Record{
		Time: at, RequestID: "0af7651916cd43dd8448eb211c80319c", TraceID: trace, Span: 1 << 60,
		From: "checkout@us", To: "pricing", Operation: "quote", Version: "1.0.0", Via: "ws",
		Status: "ok", Cost: 412 * time.Microsecond, Rules: []string{"checkout-pricing"},
		Attempts: []Attempt{{Hub: "us-1", Instance: "pricing-1", Status: "ok", Cost: 400 * time.Microsecond}},
		Payload:  typicalPayload, Response: typicalPayload,
	})
}

func TestWriteDoesNotAllocate(t *testing.T) {
	l := open(t, Config{})
	// The average is rounded down, which forgives the buffers' first growth.
	if n := testing.AllocsPerRun(2000, func() { writeTypical(l, time.Now(), "t") }); n != 0 {
		t.Errorf("Write allocates %v times", n)
	}
}

func BenchmarkWrite(b *testing.B) {
	l, now := open(b, Config{MaxBytes: 512 << 20}), time.Now()
	traces := make([]string, 1024)
	for i := range traces {
		traces[i] = "4bf92f3577b34da6a3ce929d0e0e" + strconv.Itoa(1000+i)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		writeTypical(l, now, traces[i%len(traces)])
	}
}

func BenchmarkTraceInAMillion(b *testing.B) {
	l, now := open(b, Config{}), time.Now()
	for i := range 1_000_000 {
		writeTypical(l, now, strconv.Itoa(i%200_000))
	}
	for b.Loop() {
		if entries, err := l.Trace("4242"); err != nil || len(entries) != 5 {
			b.Fatalf("%d entries, %v", len(entries), err)
		}
	}
}
