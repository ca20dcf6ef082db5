package telemetry

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func get(m *Metrics, path string, readiness error) (int, string) {
	w := httptest.NewRecorder()
	m.Handler(func() error { return readiness }).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w.Code, w.Body.String()
}

func wantSeries(t *testing.T, m *Metrics, series ...string) (page string) {
	t.Helper()
	_, page = get(m, "/metrics", nil)
	for _, s := range series {
		if !strings.Contains(page, "\n"+s) {
			t.Errorf("/metrics lacks %s", s)
		}
	}
	return page
}

func TestCallsAreCounted(t *testing.T) {
	m := New()
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { m.Observe("pricing", "ok", 2*time.Millisecond) })
	}
	callers.Wait()
	m.Observe("", "not_found", 0)
	m.Observe("价\"格\n\xff", "ok", 0)
	wantSeries(t, m,
		`reach_calls_total{service="pricing",status="ok"} 8`,
		`reach_calls_total{service="(unknown)",status="not_found"} 1`,
		`reach_calls_total{service="价\"格\n`+"\uFFFD"+`",status="ok"} 1`,
		`reach_call_duration_seconds_bucket{service="pricing",le="0.001"} 0`,
		`reach_call_duration_seconds_bucket{service="pricing",le="0.0025"} 8`,
		"go_goroutines ")
}

func TestLabelsAreCapped(t *testing.T) {
	m := New()
	for i := range MaxServices + 5 {
		m.Observe("s"+strconv.Itoa(i), "ok", 0)
	}
	for i := range maxStatuses + 2 {
		m.Observe("s0", "e"+strconv.Itoa(i), 0)
	}
	wantSeries(t, m,
		`reach_calls_total{service="(other)",status="ok"} 5`,
		`reach_calls_total{service="s0",status="(other)"} 3`)

	m.Forget("s0")
	m.Forget("s1")
	m.Forget("never seen")
	m.Observe("new", "ok", 0)
	if page := wantSeries(t, m, `reach_calls_total{service="new",status="ok"} 1`); strings.Contains(page, `"s0"`) {
		t.Error("a forgotten service is still shown")
	}
}

func TestGaugesAreReadAtEachScrape(t *testing.T) {
	m := New()
	connections := 1.0
	m.Gauge("connections", "Open connections.", func() float64 { return connections })
	m.GaugeVec("reach_region_up", "Reachable regions.", []string{"region"}, func(emit func(float64, ...string)) {
		emit(0, "too", "many")
		emit(1, "eu")
	})
	wantSeries(t, m, "reach_connections 1", `reach_region_up{region="eu"} 1`)
	connections = 2
	wantSeries(t, m, "reach_connections 2")
}

func TestProbes(t *testing.T) {
	noLeader := errors.New("no leader")
	for _, c := range []struct {
		path      string
		readiness error
		code      int
		body      string
	}{
		{"/healthz", noLeader, http.StatusOK, "ok\n"},
		{"/readyz", nil, http.StatusOK, "ok\n"},
		{"/readyz", noLeader, http.StatusServiceUnavailable, "no leader\n"},
	} {
		if code, body := get(New(), c.path, c.readiness); code != c.code || body != c.body {
			t.Errorf("%s with %v: got %d %q, want %d %q", c.path, c.readiness, code, body, c.code, c.body)
		}
	}
}

func TestObserveDoesNotAllocate(t *testing.T) {
	m := New()
	if n := testing.AllocsPerRun(100, func() { m.Observe("pricing", "ok", time.Millisecond) }); n != 0 {
		t.Errorf("Observe allocates %v times", n)
	}
}

func BenchmarkObserve(b *testing.B) {
	m := New()
	b.ReportAllocs()
	for b.Loop() {
		m.Observe("pricing", "ok", time.Millisecond)
	}
}
