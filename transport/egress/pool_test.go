package egress_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// endpoint is the far end of a pool's connections, in memory.
type endpoint struct {
	dials, open atomic.Int64
	withdrawn   atomic.Bool
}

func (e *endpoint) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	e.dials.Add(1)
	e.open.Add(1)
	go func() {
		_, _ = io.Copy(io.Discard, far)
		e.open.Add(-1)
	}()
	return near, nil
}

func (e *endpoint) want(t *testing.T, dials, open int64) {
	t.Helper()
	if synctest.Wait(); e.dials.Load() != dials || e.open.Load() != open {
		t.Fatalf("%d dials and %d open, want %d and %d", e.dials.Load(), e.open.Load(), dials, open)
	}
}

// withPool runs test on a simulated clock.
func withPool(t *testing.T, size wire.Pool, test func(*testing.T, *egress.Pool, *endpoint)) {
	synctest.Test(t, func(t *testing.T) {
		e := new(endpoint)
		dialer := egress.Dialer{Guard: egress.Guard{Dial: e.dial}, Allow: func(string, int) bool { return !e.withdrawn.Load() }}
		pool, err := egress.NewPool(egress.PoolConfig{Dialer: dialer, Address: "192.0.2.1:80", Size: &size})
		if err != nil {
			t.Fatal(err)
		}
		defer pool.Close()
		test(t, pool, e)
	})
}

func get(t *testing.T, pool *egress.Pool) *egress.Conn {
	t.Helper()
	conn, err := pool.Get(t.Context(), budget.Identity{}, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestCallsBeyondThePoolWait(t *testing.T) {
	withPool(t, wire.Pool{MaxSize: 1, MaxOverflow: 1}, func(t *testing.T, pool *egress.Pool, e *endpoint) {
		first, second := get(t, pool), get(t, pool)
		deadline := time.Now().Add(time.Second)
		_, err := pool.Get(t.Context(), budget.Identity{}, deadline)
		if e := wire.Classify(err); e.Reason != wire.Overloaded || e.Executed != wire.No ||
			!strings.Contains(e.Message, "connection_pool.max_size") || !time.Now().Equal(deadline) {
			t.Fatalf("got %v at %v", err, time.Now())
		}
		time.AfterFunc(time.Second, func() { pool.Put(first, true) })
		pool.Put(get(t, pool), true)
		pool.Put(second, true)
		e.want(t, 2, 1)
	})
}

func TestIdleAndOldConnectionsAreRetired(t *testing.T) {
	size := wire.Pool{MinIdle: 2, IdleTimeout: wire.Duration(time.Minute), MaxLifetime: wire.Duration(time.Hour)}
	withPool(t, size, func(t *testing.T, pool *egress.Pool, e *endpoint) {
		e.want(t, 2, 2)
		for _, conn := range []*egress.Conn{get(t, pool), get(t, pool), get(t, pool)} {
			pool.Put(conn, true)
		}
		e.want(t, 3, 3)
		time.Sleep(2 * time.Minute)
		e.want(t, 3, 2)
		time.Sleep(time.Hour)
		e.want(t, 5, 2)
	})
}

func TestAWithdrawnGrantStopsReuse(t *testing.T) {
	withPool(t, wire.Pool{}, func(t *testing.T, pool *egress.Pool, e *endpoint) {
		pool.Put(get(t, pool), true)
		e.withdrawn.Store(true)
		if _, err := pool.Get(t.Context(), budget.Identity{}, time.Time{}); !errors.Is(err, wire.PermissionDenied) {
			t.Errorf("got %v", err)
		}
	})
}

func TestCloseLetsLentConnectionsFinish(t *testing.T) {
	withPool(t, wire.Pool{}, func(t *testing.T, pool *egress.Pool, e *endpoint) {
		lent := get(t, pool)
		pool.Put(get(t, pool), true)
		pool.Close()
		e.want(t, 2, 1)
		pool.Put(lent, true)
		e.want(t, 2, 0)
	})
}
