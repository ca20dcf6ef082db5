package once

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

const (
	// settleWait is how long an answer is held back for its outcome to be recorded.
	settleWait = 2 * time.Second
	// maxBacklog holds for results and for releases apart, so that a flood of refused calls costs no result.
	maxBacklog = 1024

	firstPause = 100 * time.Millisecond
	lastPause  = 2 * time.Second
)

// backlog repeats the settlements that a home has not confirmed. Losing one is
// safe: its key stays claimed, and repeats are told that the outcome is unknown.
type backlog struct {
	homes  Homes
	logger *slog.Logger
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	waiting map[step]int
	trying  sync.WaitGroup
}

func newBacklog(homes Homes, logger *slog.Logger) *backlog {
	ctx, cancel := context.WithCancel(context.Background())
	return &backlog{homes: homes, logger: logger, ctx: ctx, cancel: cancel, waiting: map[step]int{}}
}

func (b *backlog) add(q Question) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil || b.waiting[q.Step] >= maxBacklog {
		b.lost(&q)
		return
	}
	b.waiting[q.Step]++
	b.trying.Go(func() {
		if !b.deliver(&q) {
			b.lost(&q)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.waiting[q.Step]--
	})
}

func (b *backlog) deliver(q *Question) bool {
	ctx, cancel := context.WithTimeout(b.ctx, lifetime)
	defer cancel()
	for wait := firstPause; ; wait = min(2*wait, lastPause) {
		attempt, cancel := context.WithTimeout(ctx, askTimeout)
		_, err := b.homes.Ask(attempt, q)
		cancel()
		if err == nil || !sleep.For(ctx, wait) {
			return err == nil
		}
	}
}

func (b *backlog) lost(q *Question) {
	if q.Step == stepSettle {
		b.logger.Warn("the outcome of a once operation was not recorded; repeats are told that it is unknown",
			"caller", q.Caller.String(), "service", q.Service, "operation", q.Operation)
	}
}

func (b *backlog) close() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.trying.Wait()
}
