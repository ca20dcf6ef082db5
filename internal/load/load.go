// Package load keeps calls in flight and measures them. It drives both
// `reach bench` and the project's comparisons with other systems.
package load

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// Call makes one call on its connection. It must not keep the payload.
type Call func(ctx context.Context, payload []byte) error

// Plan is the traffic of one run.
type Plan struct {
	Connections []Call
	// InFlight is the most calls that each connection has under way.
	InFlight int
	// Payloads returns a source of payloads, which one goroutine uses.
	Payloads func() Source
	// Duration is how long new calls are started.
	Duration time.Duration
	// Rate is the calls per second to start, in all. With zero, each call follows the end of another.
	Rate float64
}

// Result is what a run measured. All but Errors is about the calls that succeeded.
type Result struct {
	Calls          int     `json:"calls"`
	Seconds        float64 `json:"seconds"`
	CallsPerSecond float64 `json:"calls_per_second"`
	P50MS          float64 `json:"p50_ms"`
	P99MS          float64 `json:"p99_ms"`
	// Errors are keyed by reason, or by [OtherFailure].
	Errors map[string]Failures `json:"errors"`
}

// Failures are the calls that failed for one reason.
type Failures struct {
	Count int    `json:"count"`
	First string `json:"first"`
}

// OtherFailure stands for the reason of an error that has none.
const OtherFailure = "other"

// Run follows a plan, and waits for the last call. If ctx ends first, it returns what it has measured.
//
// At a fixed rate, latency counts from when a call was due, so that a stall
// shows in every call that it holds up.
func Run(ctx context.Context, plan Plan) Result {
	r := &run{failures: map[string]Failures{}}
	starting, stop := context.WithTimeout(ctx, plan.Duration)
	defer stop()
	began := time.Now()
	var workers sync.WaitGroup
	turn := atOnce(starting)
	if plan.Rate > 0 {
		due := make(chan time.Time)
		workers.Go(func() { pace(starting, began, plan.Rate, due) })
		turn = func() (time.Time, bool) {
			at, ok := <-due
			return at, ok
		}
	}
	for range plan.InFlight {
		for _, call := range plan.Connections {
			workers.Go(func() { r.work(ctx, turn, call, plan.Payloads()) })
		}
	}
	workers.Wait()
	seconds, calls := time.Since(began).Seconds(), r.latencies.count()
	return Result{
		Calls: calls, Seconds: seconds, CallsPerSecond: float64(calls) / seconds, Errors: r.failures,
		P50MS: r.latencies.quantile(0.5).Seconds() * 1e3, P99MS: r.latencies.quantile(0.99).Seconds() * 1e3,
	}
}

// turnFunc waits until a call is due and says when that was, or that the run is over.
type turnFunc func() (due time.Time, ok bool)

func atOnce(ctx context.Context) turnFunc {
	var over atomic.Bool
	context.AfterFunc(ctx, func() { over.Store(true) })
	return func() (time.Time, bool) { return time.Now(), !over.Load() }
}

// pace hands out the moments at which calls are due. It skips none when it falls behind.
func pace(ctx context.Context, began time.Time, rate float64, due chan<- time.Time) {
	defer close(due)
	timer := time.NewTimer(0)
	defer timer.Stop()
	end, _ := ctx.Deadline()
	for n := 0.0; ctx.Err() == nil; n++ {
		at := began.Add(time.Duration(n / rate * float64(time.Second)))
		if !at.Before(end) {
			<-ctx.Done()
			return
		}
		if wait := time.Until(at); wait > 0 {
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-ctx.Done():
				return
			}
		}
		select {
		case due <- at:
		case <-ctx.Done():
		}
	}
}

type run struct {
	latencies histogram

	mu       sync.Mutex
	failures map[string]Failures
}

func (r *run) work(ctx context.Context, turn turnFunc, call Call, next Source) {
	// With a context each, workers do not contend for one channel's lock.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for due, ok := turn(); ok; due, ok = turn() {
		switch err := call(ctx, next()); {
		case err == nil:
			r.latencies.add(time.Since(due))
		case ctx.Err() != nil:
			return
		default:
			r.fail(err)
		}
	}
}

func (r *run) fail(err error) {
	reason := OtherFailure
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		reason = string(failure.Reason)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	like := r.failures[reason]
	if like.Count++; like.Count == 1 {
		like.First = err.Error()
	}
	r.failures[reason] = like
}
