package egress

import (
	"context"
	"sync"
	"time"
)

// tieAfter is how long a call runs before its context is watched, and so how
// late a cancellation may be noticed. Most calls end sooner, and save the cost.
const tieAfter = 50 * time.Millisecond

// tie is what aborts a connection when its call is cancelled.
type tie struct {
	timer *time.Timer

	mu  sync.Mutex
	ctx context.Context // nil between calls
	// stop is set once ctx is watched.
	stop func() bool
}

// Tie has the connection aborted soon after ctx ends. [Conn.Untie] must follow.
func (c *Conn) Tie(ctx context.Context) {
	t := &c.tie
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx = ctx; t.timer == nil {
		t.timer = time.AfterFunc(tieAfter, c.watch)
		return
	}
	t.timer.Reset(tieAfter)
}

// watch does no harm if it is late, and meets the next call or none.
func (c *Conn) watch() {
	t := &c.tie
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx != nil && t.stop == nil {
		t.stop = context.AfterFunc(t.ctx, c.Abort)
	}
}

// Untie undoes [Conn.Tie], and reports whether the connection was spared.
func (c *Conn) Untie() bool {
	t := &c.tie
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer.Stop()
	spared := t.stop == nil || t.stop()
	t.ctx, t.stop = nil, nil
	return spared
}
