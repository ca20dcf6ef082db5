package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// audited reads the lines of one trace from every hub's files.
func audited(t *testing.T, f *testbed.Federation, traceID string) (entries []audit.Entry) {
	t.Helper()
	segments, err := filepath.Glob(filepath.Join(f.Dir, "*", "data", "audit", "*.jsonl"))
	check(t, err)
	for _, path := range segments {
		data, err := os.ReadFile(path)
		check(t, err)
		for line := range strings.Lines(string(data)) {
			if strings.HasSuffix(line, "\n") && strings.Contains(line, traceID) {
				entry, err := audit.ParseEntry([]byte(line))
				check(t, err)
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func TestEachCallWritesOneAuditLineInEachRegionItTouches(t *testing.T) {
	f, trace := shared(t), fmt.Sprint("trace-", time.Now().UnixNano())
	dir := issue(t, f, "us", "shopper", wire.Grants{})
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "inner", ACL: []string{"outer@us"}}, echo())
	outer := connect(t, f, issue(t, f, "us", "outer", wire.Grants{}), f.Hub("us-2"))
	_, err := outer.Provide(t.Context(), reach.Definition{Service: "outer", ACL: []string{"shopper"}},
		reach.RawFunc("echo", func(ctx context.Context, payload reach.JSON) (reach.JSON, error) {
			result, err := outer.Invoke(ctx, reach.Call{Service: "inner", Operation: "echo", Payload: payload}, nil)
			return result.Response, err
		}))
	check(t, err)
	check(t, f.WaitForService(t.Context(), f.CredsDir("us", "outer"), "inner"))
	check(t, f.WaitForService(t.Context(), dir, "outer"))

	call := reach.Call{Service: "outer", Operation: "echo", Payload: "private words", TraceID: trace, RequestID: "r-1"}
	_, err = connect(t, f, dir, f.Hub("us-1")).Invoke(t.Context(), call, nil)
	check(t, err)
	if _, err := connect(t, f, f.AdminDir("us")).Invoke(t.Context(), call, nil); !errors.Is(err, reach.PermissionDenied) {
		t.Fatalf("an unlisted caller got %v", err)
	}

	want := []string{"eu: outer@us → inner ok", "us: admin → outer permission_denied", "us: outer → inner ok", "us: shopper → outer ok"}
	check(t, testbed.Until(t.Context(), func(context.Context) error {
		var got []string
		for _, e := range audited(t, f, trace) {
			if e.RequestID != "r-1" || e.Time.IsZero() || e.PayloadDigest == "" || strings.Contains(string(e.Raw), "private words") {
				t.Fatalf("wrong audit line: %s", e.Raw)
			}
			got = append(got, fmt.Sprintf("%s: %s → %s %s", e.Region, e.From, e.To, e.Status))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	}))
}

func TestMetricsAndProbes(t *testing.T) {
	f := shared(t)
	hub := f.Hub("us-3")
	client := provide(t, f, hub, reach.Definition{Service: "counted", ACL: []string{"counted"}}, echo())
	_, err := client.Invoke(t.Context(), reach.Call{Service: "counted", Operation: "echo"}, nil)
	check(t, err)
	if _, err := client.Invoke(t.Context(), reach.Call{Service: "made-up-label", Operation: "echo"}, nil); !errors.Is(err, reach.ServiceNotFound) {
		t.Fatalf("an unknown service gave %v", err)
	}
	for _, path := range []string{"/healthz", "/readyz"} {
		_, err := hub.Get(t.Context(), path)
		check(t, err)
	}
	metrics, err := hub.Get(t.Context(), "/metrics")
	check(t, err)
	wantText(t, metrics, `reach_calls_total{service="counted",status="ok"}`, `reach_call_duration_seconds_count{service="counted"}`, `status="service_not_found"`)
	if strings.Contains(metrics, "made-up-label") {
		t.Error("a caller added a label to the metrics")
	}
}
