package gossip

import (
	"context"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

// tasks owns a node's goroutines, and admits none once it is cancelled.
type tasks struct {
	ctx     context.Context
	stop    context.CancelFunc
	mu      sync.Mutex
	running sync.WaitGroup
}

func newTasks() *tasks {
	ctx, stop := context.WithCancel(context.Background())
	return &tasks{ctx: ctx, stop: stop}
}

func (t *tasks) admit() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	t.running.Add(1)
	return true
}

// run calls f on the caller's goroutine, which is memberlist's.
func (t *tasks) run(f func()) {
	if t.admit() {
		defer t.running.Done()
		f()
	}
}

func (t *tasks) spawn(f func()) {
	if t.admit() {
		go func() {
			defer t.running.Done()
			f()
		}()
	}
}

func (t *tasks) cancel() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stop()
}

// pause waits for d or for wake, which may be nil. It reports false on cancellation.
func (t *tasks) pause(d time.Duration, wake signal) bool {
	sleep.Unless(t.ctx, d, wake)
	return t.ctx.Err() == nil
}

// await waits for wake. It reports false on cancellation.
func (t *tasks) await(wake signal) bool {
	select {
	case <-wake:
	case <-t.ctx.Done():
	}
	return t.ctx.Err() == nil
}

// signal wakes one goroutine. Raising it never blocks, and repeats coalesce.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
