package cluster

import (
	"context"
	"sync"
	"time"
)

// signal wakes everyone who waits for some state to change. The zero value is ready.
type signal struct {
	mu   sync.Mutex
	wake chan struct{}
}

// next returns a channel that the next notify closes.
func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wake == nil {
		s.wake = make(chan struct{})
	}
	return s.wake
}

func (s *signal) notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wake != nil {
		close(s.wake)
		s.wake = nil
	}
}

// until waits for done to hold, asking again after each notify.
func (s *signal) until(ctx context.Context, done func() bool) error {
	for {
		changed := s.next()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// group owns goroutines. Unlike a WaitGroup, it may be added to while it is closing.
type group struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

// spawn runs f, unless the group has closed.
func (g *group) spawn(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.running.Go(f)
	}
}

func (g *group) close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.running.Wait()
}

// within derives a context from ctx that also ends with other, or after limit.
func within(ctx, other context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() { stop(); cancel() }
}
