package audit

import (
	"sync"
	"sync/atomic"
)

const (
	// wakeSize is the backlog at which the writer starts ahead of its tick. Each
	// start costs a blocking system call, after which Go's scheduler polls for a while.
	wakeSize = 2 << 20
	// queueLimit rides out a disk stall of about 100 ms at full speed.
	queueLimit = wakeSize + 4<<20
	// actionLimit leaves admin actions room that calls cannot take.
	actionLimit = queueLimit + 1<<20
)

// queue holds formatted records, in order, until the writer takes them.
type queue struct {
	wake chan struct{}
	// stalled is set while the writer waits unusually long for the disk, and full while calls would wait for the writer.
	stalled, full atomic.Bool

	mu      sync.Mutex
	changed sync.Cond
	records []byte
	stuck   bool // the writer cannot make room
	closed  bool
}

func newQueue() *queue {
	q := &queue{wake: make(chan struct{}, 1)}
	q.changed.L = &q.mu
	return q
}

// put adds a record, waiting for room. It fails once the queue is closed and,
// for an admin action, when waiting would be for a broken disk.
func (q *queue) put(record []byte, action bool) bool {
	limit := queueLimit
	if action {
		limit = actionLimit
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.records) >= limit && !q.closed {
		if action && (q.stuck || q.stalled.Load()) {
			return false
		}
		q.changed.Wait()
	}
	if q.closed {
		return false
	}
	q.records = append(q.records, record...)
	if len(q.records) >= queueLimit {
		q.full.Store(true)
	}
	if action || len(q.records) >= wakeSize {
		select {
		case q.wake <- struct{}{}:
		default:
		}
	}
	return true
}

// take returns all records and goes on in the spare buffer.
func (q *queue) take(spare []byte) (records []byte) {
	q.change(func() {
		records, q.records = q.records, spare[:0]
		q.full.Store(false)
	})
	return records
}

// shrink gives up the buffer's spare capacity.
func (q *queue) shrink() { q.change(func() { q.records = append([]byte(nil), q.records...) }) }

func (q *queue) setStuck(stuck bool) { q.change(func() { q.stuck = stuck }) }

func (q *queue) setStalled(stalled bool) { q.change(func() { q.stalled.Store(stalled) }) }

func (q *queue) close() { q.change(func() { q.closed = true }) }

func (q *queue) change(apply func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	apply()
	q.changed.Broadcast()
}
