package rpc

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// outboxBytes is how much may be queued before senders wait.
	outboxBytes = 1 << 20
	// smallBatchBytes is a batch worth holding back for senders that are ready to run.
	smallBatchBytes = 8 << 10
)

var (
	errSlowReader = errors.New("the other end does not read its messages")
	errRefusing   = errors.New("the other end takes no more calls")
)

// batch is messages laid end to end.
type batch struct {
	bytes []byte
	ends  []int
}

// batches are pooled so that an idle connection holds none.
var batches = sync.Pool{New: func() any { return new(batch) }}

// outbox is the queue between a connection's senders and its writer. Senders
// encode straight into it, between begin and commit.
type outbox struct {
	backlog  int
	refusing atomic.Bool // set under mu, so no call is queued after a drain's answer

	mu      sync.Mutex
	queued  *batch        // nil when empty
	room    chan struct{} // closed when the writer next takes a batch; nil if nobody waits
	waiting int           // bytes held by senders that wait for room
	closed  bool
	// Messages are numbered as queued. Those above taken surely never left.
	numbered, taken uint64

	wake    chan struct{}
	writing *batch // the writer's own, like frames
	frames  [][]byte
}

func (o *outbox) init(backlog int) {
	o.backlog, o.wake = backlog, make(chan struct{}, 1)
}

// begin waits for room for about size bytes and returns the buffer to append
// one message to. Unless it fails, commit must follow.
func (o *outbox) begin(ctx context.Context, size int) ([]byte, error) {
	o.mu.Lock()
	return o.openWithRoom(ctx, size)
}

func (o *outbox) full() bool {
	return !o.closed && o.queued != nil && len(o.queued.bytes) >= outboxBytes
}

func (o *outbox) openWithRoom(ctx context.Context, size int) ([]byte, error) {
	for o.full() {
		if err := o.waitForRoom(ctx, size); err != nil {
			o.mu.Unlock()
			return nil, err
		}
	}
	return o.open()
}

// beginCancel is begin without waiting. Each cancellation follows a call that
// did wait, so they are bounded too.
func (o *outbox) beginCancel() ([]byte, error) {
	o.mu.Lock()
	return o.open()
}

func (o *outbox) open() ([]byte, error) {
	if o.closed {
		o.mu.Unlock()
		return nil, ErrClosed
	}
	if o.queued == nil {
		o.queued = batches.Get().(*batch)
		o.signal()
	}
	return o.queued.bytes, nil
}

// beginCall is begin for a call: it waits no longer than the call's clock
// allows, and fails once the other end is draining.
func (o *outbox) beginCall(ctx context.Context, clock *wire.Clock) ([]byte, error) {
	o.mu.Lock()
	if o.full() && clock.Limited() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, clock.Left())
		defer cancel()
	}
	b, err := o.openWithRoom(ctx, 0)
	if err == nil && o.refusing.Load() {
		o.mu.Unlock()
		return nil, errRefusing
	}
	return b, err
}

func (o *outbox) waitForRoom(ctx context.Context, size int) error {
	// One answer may always wait, however large: that is no sign of a slow reader.
	if o.backlog > 0 && size > 0 && o.waiting > 0 && o.waiting+size > o.backlog {
		return errSlowReader
	}
	if o.room == nil {
		o.room = make(chan struct{})
	}
	room := o.room
	o.waiting += size
	o.mu.Unlock()
	select {
	case <-room:
	case <-ctx.Done():
	}
	o.mu.Lock()
	o.waiting -= size
	return ctx.Err()
}

// commit queues the message appended to begin's buffer, and returns its number.
func (o *outbox) commit(b []byte) uint64 {
	o.queued.bytes = b
	o.queued.ends = append(o.queued.ends, len(b))
	o.numbered++
	number := o.numbered
	o.mu.Unlock()
	return number
}

// take waits for messages. They are valid until the next take.
func (o *outbox) take() ([][]byte, bool) {
	if o.writing != nil {
		clear(o.frames)
		o.writing.bytes, o.writing.ends = o.writing.bytes[:0], o.writing.ends[:0]
		batches.Put(o.writing)
		o.writing = nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.queued == nil {
		if o.closed {
			return nil, false
		}
		o.mu.Unlock()
		<-o.wake
		o.mu.Lock()
	}
	if len(o.queued.bytes) < smallBatchBytes {
		o.mu.Unlock()
		runtime.Gosched()
		o.mu.Lock()
		if o.queued == nil {
			return nil, false // Discarded by close.
		}
	}
	o.writing, o.queued, o.taken = o.queued, nil, o.numbered
	o.makeRoom()

	o.frames = o.frames[:0]
	start := 0
	for _, end := range o.writing.ends {
		o.frames = append(o.frames, o.writing.bytes[start:end])
		start = end
	}
	return o.frames, true
}

// left reports whether the message with this number may have been sent.
func (o *outbox) left(number uint64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return number <= o.taken
}

func (o *outbox) refuseCalls() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.refusing.Store(true)
}

// close admits no more messages. Queued ones are still taken unless discarded.
func (o *outbox) close(discard bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.refusing.Store(true)
	if discard {
		o.queued = nil
	}
	o.makeRoom()
	o.signal()
}

func (o *outbox) makeRoom() {
	if o.room != nil {
		close(o.room)
		o.room = nil
	}
}

func (o *outbox) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}
