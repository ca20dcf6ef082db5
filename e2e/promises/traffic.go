//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
)

const (
	// pace separates one attempt from the next, and so is the resolution of every time measured.
	pace = 20 * time.Millisecond
	// steadyCalls in a row must succeed before traffic counts as flowing.
	steadyCalls = 15
)

// paced starts an attempt at every pace until stop is closed, and then waits for
// them. None waits for the one before, so an attempt that hangs hides nothing.
func paced(stop <-chan struct{}, attempt func(n int)) {
	var attempts sync.WaitGroup
	defer attempts.Wait()
	tick := time.NewTicker(pace)
	defer tick.Stop()
	for n := 0; ; n++ {
		attempts.Go(func() { attempt(n) })
		select {
		case <-tick.C:
		case <-stop:
			return
		}
	}
}

// firstSuccess makes paced attempts, and returns how long after since the first one succeeded.
func firstSuccess(ctx context.Context, since time.Time, attempt func(ctx context.Context, n int) error) (took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	var mu sync.Mutex
	paced(ctx.Done(), func(n int) {
		failure := attempt(ctx, n)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case took > 0:
		case failure == nil:
			took, err = time.Since(since), nil
			cancel()
		case err == nil || ctx.Err() == nil:
			err = failure
		}
	})
	return took, err
}

// call is one of a stream's calls. ended is zero while it runs.
type call struct {
	began, ended time.Time
	err          error
}

// stream is one client's paced calls of one operation.
type stream struct {
	name string

	mu    sync.Mutex
	calls []*call // in the order in which they began
}

func (s *stream) call(ctx context.Context, client *reach.Client, request reach.Call, n int) {
	s.mu.Lock()
	c := &call{began: time.Now()}
	s.calls = append(s.calls, c)
	s.mu.Unlock()

	request.Payload = n
	got, err := reach.Invoke[int](ctx, client, request)
	if err == nil && got != n {
		err = fmt.Errorf("call %d was answered with %d", n, got)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c.ended, c.err = time.Now(), err
}

// flowingAt returns when the first call ended of the first steadyCalls in a row
// that began after since and succeeded.
func (s *stream) flowingAt(since time.Time) (time.Time, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, _ := slices.BinarySearchFunc(s.calls, since, func(c *call, t time.Time) int { return c.began.Compare(t) })
	run, cause := 0, errors.New("they have not been answered")
	for i := first; i < len(s.calls); i++ {
		switch c := s.calls[i]; {
		case c.err != nil:
			run, cause = 0, c.err
		case c.ended.IsZero():
			run = 0
		default:
			if run++; run == steadyCalls {
				return s.calls[i+1-run].ended, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("calls of %s do not flow: %w", s.name, cause)
}

// lostBetween reports whether a call that began in that time has failed or still hangs.
func (s *stream) lostBetween(from, to time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.calls, func(c *call) bool {
		return c.began.After(from) && c.began.Before(to) && (c.err != nil || c.ended.IsZero())
	})
}

// flowingSince waits until calls flow on all streams, and returns when that began on the slowest.
func flowingSince(ctx context.Context, since time.Time, streams ...*stream) (latest time.Time, err error) {
	for _, s := range streams {
		var at time.Time
		if err := testbed.Until(ctx, func(context.Context) (err error) { at, err = s.flowingAt(since); return err }); err != nil {
			return latest, err
		}
		if at.After(latest) {
			latest = at
		}
	}
	return latest, nil
}

// failures counts the failed calls of streams that have ended.
func failures(streams ...*stream) (t tally) {
	for _, s := range streams {
		t.of += len(s.calls)
		for _, c := range s.calls {
			if c.err != nil {
				t.add(tally{missed: 1, cause: fmt.Errorf("%s at %s: %w", s.name, c.began.Format(time.StampMilli), c.err)})
			}
		}
	}
	return t
}
