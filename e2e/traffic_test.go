package e2e

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/sdk/reach"
)

// traffic keeps calls running while a test harms hubs. Any failed call fails the test.
type traffic struct {
	t       *testing.T
	ended   atomic.Bool
	workers sync.WaitGroup
	counts  []*atomic.Int64
}

// add calls a service's echo without end. It is not idempotent, so no retry hides a loss.
func (tr *traffic) add(client *reach.Client, service string) {
	tr.t.Cleanup(tr.stop) // before the client closes
	from := client.Hello().Node
	for range 2 {
		count := new(atomic.Int64)
		tr.counts = append(tr.counts, count)
		tr.workers.Go(func() {
			// The pace leaves the hubs of a small machine some CPU.
			pace := time.NewTicker(2 * time.Millisecond)
			defer pace.Stop()
			for ; !tr.ended.Load(); <-pace.C {
				sent, got := count.Add(1), int64(0)
				_, err := client.Invoke(context.Background(), reach.Call{Service: service, Operation: "echo", Payload: sent}, &got)
				if err != nil || got != sent {
					tr.t.Errorf("call %d of %s, by the client that began on %s: got %d, %+v", sent, service, from, got, err)
					tr.ended.Store(true)
				}
			}
		})
	}
}

// flow waits until each caller has made some more calls.
func (tr *traffic) flow() {
	tr.t.Helper()
	targets := make([]int64, len(tr.counts))
	for i, count := range tr.counts {
		targets[i] = count.Load() + 25
	}
	for i, count := range tr.counts {
		eventually(tr.t, fmt.Sprint("calls of caller ", i), func() bool { return tr.ended.Load() || count.Load() >= targets[i] })
	}
	if tr.t.Failed() {
		tr.t.FailNow()
	}
}

func (tr *traffic) stop() {
	tr.ended.Store(true)
	tr.workers.Wait()
}
