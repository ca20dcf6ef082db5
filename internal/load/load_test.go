package load

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/agent-reach/reach/transport/wire"
)

func near(got, want float64) bool { return got >= want*0.99 && got <= want*1.01 }

func planOf(call Call, inFlight int, rate float64) Plan {
	return Plan{Connections: []Call{call}, InFlight: inFlight, Payloads: Numbered(Document(200)), Duration: time.Second, Rate: rate}
}

func TestAClosedLoopKeepsCallsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := Run(t.Context(), planOf(func(context.Context, []byte) error {
			time.Sleep(10 * time.Millisecond)
			return nil
		}, 4, 0))
		if !near(r.CallsPerSecond, 400) || !near(r.P50MS, 10) || !near(r.P99MS, 10) || len(r.Errors) > 0 {
			t.Errorf("%+v", r)
		}
	})
}

func TestAStallShowsInEveryCallThatWasDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		r := Run(t.Context(), planOf(func(context.Context, []byte) error {
			if calls++; calls == 1 {
				time.Sleep(700 * time.Millisecond)
			}
			return nil
		}, 1, 1000))
		if !near(r.CallsPerSecond, 1000) || !near(r.P50MS, 200) || !near(r.P99MS, 690) {
			t.Errorf("%+v", r)
		}
	})
}

func TestFailuresAreCountedByReasonButAnInterruptionIsNot(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	quota := wire.Refuse(wire.QuotaExceeded, "spent")
	outcomes := []error{nil, quota, Echoed([]byte("1"), []byte("2")), quota}
	var calls atomic.Int64
	plan := planOf(func(context.Context, []byte) error {
		if n := int(calls.Add(1)); n <= len(outcomes) {
			return outcomes[n-1]
		}
		interrupt()
		return errors.New("cut short")
	}, 1, 0)
	plan.Duration = time.Hour
	r := Run(ctx, plan)
	if r.Calls != 1 || r.Errors["quota_exceeded"].Count != 2 || r.Errors[OtherFailure] != (Failures{1, "sent 1, but got 2"}) {
		t.Errorf("%+v", r)
	}
}

func TestQuantilesAreCloseToTheExactOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Min(0), 1, 50).Draw(t, "durations")
		var h histogram
		for _, v := range values {
			h.add(time.Duration(v))
		}
		slices.Sort(values)
		if got, want := h.quantile(0.5), values[(len(values)-1)/2]; !near(float64(got), float64(want)) {
			t.Fatalf("the median is %d, not %d", want, got)
		}
	})
}

func TestDocumentsAreJSONOfTheirSizeAndDiffer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(MinDocumentBytes, 5000).Draw(t, "size")
		next := Numbered(rapid.SampledFrom([][]byte{Document(size), Prose(size)}).Draw(t, "template"))()
		if first := string(next()); len(first) != size || !jsontext.Value(first).IsValid() || first == string(next()) {
			t.Fatal(first)
		}
	})
}
