package uplink

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

// A link's phases, in the only order it passes through them.
const (
	serving   int32 = iota
	leaving         // nothing is registered any more
	finishing       // calls from the hub are declined
	closing         // calls to the hub are refused
)

const executingPoll = 5 * time.Millisecond

// Shutdown takes no new calls, lets the running ones finish in both directions,
// and closes the link. Until the last handler returns, calls can still be made.
//
// If ctx ends first, it cancels what runs and returns without waiting for it.
func (l *Link) Shutdown(ctx context.Context) error {
	if err := l.finish(ctx); err != nil {
		l.stop()
		return fmt.Errorf("calls were still running and have been cancelled: %w", err)
	}
	l.Close()
	return nil
}

func (l *Link) finish(ctx context.Context) error {
	var draining sync.WaitGroup
	for _, s := range l.enter(leaving) {
		draining.Go(func() { s.drain(ctx) })
	}
	draining.Wait()

	l.enter(finishing)
	for l.executing.Load() > 0 {
		if !sleep.For(ctx, executingPoll) {
			return ctx.Err()
		}
	}
	for _, s := range l.enter(closing) {
		if err := s.conn.WaitIdle(ctx); err != nil {
			return err
		}
	}
	return nil
}

// enter moves on to phase and returns the open sessions.
func (l *Link) enter(phase int32) []*session {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.phase.Store(max(l.phase.Load(), phase))
	return slices.Collect(maps.Keys(l.sessions))
}

func (l *Link) stop() {
	l.enter(closing)
	l.cancel()
}

// Close cancels all calls and waits for the handlers to return, so a handler must not call it.
func (l *Link) Close() {
	l.stop()
	l.running.Wait()
}
