package rpc

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// aloneBytes is the most that a socket surely takes without waiting.
	aloneBytes = 8 << 10
	// gatherBytes is a batch no longer worth holding back for senders that are ready to run.
	gatherBytes = outboxBytes / 2
)

var (
	errSlowReader = errors.New("the other end does not read its messages")
	errRefusing   = errors.New("the other end takes no more calls")
)

// outbox is the queue between a connection's senders and its writer. Senders
// encode straight into it, between begin and commit.
type outbox struct {
	backlog  int
	refusing atomic.Bool // set under mu, so no call is queued after a drain's answer
	turns    budget.Turns

	mu      sync.Mutex
	queued  *batch        // nil when empty
	room    chan struct{} // closed when the writer next takes a batch; nil if nobody waits
	waiting int           // bytes held by senders that wait for room
	closed  bool
	// Messages are numbered as queued. Those above taken surely never left.
	numbered, taken uint64
	// stalledOn is what taken was at stalledAt.
	stalledOn uint64
	stalledAt time.Time

	// writing is what was taken last, until it is written. Whoever took it owns it and frames.
	writing *batch
	frames  [][]byte

	wake chan struct{}
}

func (o *outbox) init(backlog int) {
	o.backlog, o.wake = backlog, make(chan struct{}, 1)
}

// begin waits for room and returns the buffer to append one message to.
// Unless it fails, commit must follow.
func (o *outbox) begin(ctx context.Context, s sender) ([]byte, error) {
	o.mu.Lock()
	return o.openWithRoom(ctx, s)
}

func (o *outbox) openWithRoom(ctx context.Context, s sender) ([]byte, error) {
	if o.full(s) {
		if err := o.waitForRoom(ctx, s); err != nil {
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
	}
	return o.queued.bytes, nil
}

// beginCall is begin for a call: it waits no longer than the call's clock
// allows, and fails once the other end is draining.
func (o *outbox) beginCall(ctx context.Context, s sender, clock *wire.Clock) ([]byte, error) {
	o.mu.Lock()
	if o.full(s) && clock.Limited() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, clock.Left())
		defer cancel()
	}
	b, err := o.openWithRoom(ctx, s)
	if err == nil && o.refusing.Load() {
		o.mu.Unlock()
		return nil, errRefusing
	}
	return b, err
}

// commit queues the message appended to begin's buffer, and returns its number.
func (o *outbox) commit(b []byte) uint64 {
	number, _ := o.commitOrTake(b, false)
	return number
}

// commitOrTake is commit, except that a sender who may write gets its message
// back as frames if it is small and nothing is ahead of it. written must then follow.
func (o *outbox) commitOrTake(b []byte, mayWrite bool) (number uint64, frames [][]byte) {
	defer o.mu.Unlock()
	o.queued.bytes = b
	o.queued.ends = append(o.queued.ends, len(b))
	o.numbered++
	switch {
	case len(o.queued.ends) > 1 || o.writing != nil:
	case mayWrite && len(b) < aloneBytes:
		frames = o.takeQueued()
	default:
		o.signal()
	}
	return o.numbered, frames
}

// take waits for messages. written must follow.
func (o *outbox) take() ([][]byte, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.queued == nil || o.writing != nil {
		if o.closed && o.writing == nil {
			return nil, false
		}
		o.mu.Unlock()
		<-o.wake
		o.mu.Lock()
	}
	// Senders that are ready to run get their turn, for as long as that adds to the batch.
	for before := 0; before < len(o.queued.bytes) && len(o.queued.bytes) < gatherBytes; {
		before = len(o.queued.bytes)
		o.mu.Unlock()
		runtime.Gosched()
		o.mu.Lock()
		if o.queued == nil {
			return nil, false // Discarded by close.
		}
	}
	return o.takeQueued(), true
}

func (o *outbox) takeQueued() [][]byte {
	o.writing, o.queued, o.taken = o.queued, nil, o.numbered
	o.makeRoom()

	o.frames = o.frames[:0]
	start := 0
	for _, end := range o.writing.ends {
		o.frames = append(o.frames, o.writing.bytes[start:end])
		start = end
	}
	return o.frames
}

// written releases the messages that were taken.
func (o *outbox) written() {
	clear(o.frames)
	o.writing.recycle()
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.writing = nil; o.queued != nil || o.closed {
		o.signal()
	}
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
		o.queued.recycle()
		o.queued = nil
	}
	o.makeRoom()
	o.signal()
}

func (o *outbox) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}
