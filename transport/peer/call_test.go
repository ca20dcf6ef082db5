package peer_test

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

var small = jsontext.Value(`{"n": 9007199254740993, "text": "你好"}`)

func TestPayloadsArriveUnchanged(t *testing.T) {
	p := startPair(t)
	for _, payload := range []jsontext.Value{small, large, jsontext.Value(`"` + strings.Repeat("y", 5<<20) + `"`)} {
		must(t, echo(t.Context(), p.link, payload))
	}
	if rtt := p.link.RTT(); rtt <= 0 {
		t.Errorf("RTT is %s", rtt)
	}
	if offset := p.link.ClockOffset(); offset.Abs() > 5*time.Second {
		t.Errorf("one clock is %s off itself", offset)
	}
}

func TestRequestsKnowTheirSenderAndStreamProgress(t *testing.T) {
	p := startPair(t)
	for _, params := range []jsontext.Value{small, large} {
		var from string
		must(t, p.link.Request(t.Context(), "who", params, &from))
		if from != "a@eu" {
			t.Errorf("served %q", from)
		}
	}
	var reported string
	must(t, p.link.Stream(t.Context(), "who", small, nil, wire.ProgressFunc(func(data jsontext.Value) { reported += string(data) })))
	if reported != string(small) {
		t.Errorf("progress was %s", reported)
	}
}

func TestMixedCallsLeaveNothingBehind(t *testing.T) {
	p := startPair(t)
	// A lane has its goroutines once it has been used; idle workers leave by themselves.
	must(t, p.link.Request(t.Context(), "who", nil, nil))
	const slack = 4
	baseline := runtime.NumGoroutine() + slack

	var next atomic.Int64
	var callers sync.WaitGroup
	for range 64 {
		callers.Go(func() {
			for n := next.Add(1); n <= 10_000; n = next.Add(1) {
				mixedCall(t, p, n)
			}
		})
	}
	callers.Wait()

	must(t, echo(t.Context(), p.link, small))
	must(t, echo(t.Context(), p.link, large))
	waitFor(t, "handlers to be cancelled", func() bool { return p.b.holding.Load() == 0 })
	waitFor(t, "goroutines to return to baseline", func() bool { return runtime.NumGoroutine() <= baseline })
	if ups := p.a.ups.Load(); ups != 1 {
		t.Errorf("the link connected %d times", ups)
	}
}

func mixedCall(t *testing.T, p pair, n int64) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	call := &wire.Call{Operation: "hold", Payload: small}
	if n%251 == 0 {
		call.Payload = large
	}
	switch n % 4 {
	case 0:
		if err := echo(ctx, p.link, call.Payload); err != nil {
			t.Error(err)
		}
	case 1:
		call.Operation = "fail"
		_, err := send(ctx, p.link, call)
		wantError(t, err, wire.AgentError, wire.Yes)
	case 2:
		call.Timeout = 2 * time.Millisecond
		_, err := send(ctx, p.link, call)
		wantError(t, err, wire.Timeout, wire.Unknown)
	case 3:
		call.Progress = wire.ProgressFunc(func(jsontext.Value) { cancel() })
		_, err := send(ctx, p.link, call)
		wantError(t, err, wire.Cancelled, wire.Unknown)
	}
}

func TestStreamSlotsAreReturned(t *testing.T) {
	p := startPair(t)
	const moreThanFitAtOnce = 5000
	for range moreThanFitAtOnce {
		must(t, p.link.Stream(t.Context(), "who", nil, nil, wire.ProgressFunc(func(jsontext.Value) {})))
	}
}

func BenchmarkCall(b *testing.B) {
	p := startPair(b)
	payload := jsontext.Value(`"` + strings.Repeat("x", 198) + `"`)
	b.ReportAllocs()
	b.SetParallelism(max(1, 256/runtime.GOMAXPROCS(0)))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		call := &wire.Call{Service: "shipping", Operation: "echo", Payload: payload, Timeout: time.Minute}
		for pb.Next() {
			if _, err := send(b.Context(), p.link, call); err != nil {
				b.Error(err)
				return
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}
