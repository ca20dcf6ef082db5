package poll

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// leaseTime is how long a connection lasts while no GET waits.
	leaseTime = 5 * time.Second
	// ackTime is how long a client may go on polling without taking the batch on offer.
	ackTime    = 30 * time.Second
	startBytes = 4 << 10
)

// Conn is a hub's end of a connection. It implements [rpc.Framer], and holds
// one batch in each direction.
type Conn struct {
	id, owner string
	host      *Host

	// posting is full while a POST runs, and guards received.
	posting  chan struct{}
	received uint64
	arrivals chan []byte
	unread   []byte // the reader's own

	mu        sync.Mutex
	acked     uint64
	offered   []byte // batch acked+1, or nil
	offeredAt time.Time
	changed   chan struct{} // closed and replaced when offered changes
	waiting   int           // GETs
	lease     *time.Timer
	reason    string // set before closed is closed
	closed    chan struct{}
}

// ID names the connection in the client's requests.
func (c *Conn) ID() string { return c.id }

// ReadFrame returns the next message. All that was acknowledged is read before the end is.
func (c *Conn) ReadFrame() (message []byte, err error) {
	whole := len(c.unread) == 0
	for len(c.unread) == 0 {
		select {
		case c.unread = <-c.arrivals:
		case <-c.closed:
			return nil, errors.New(c.reason)
		}
	}
	if message, c.unread = unpack(c.unread); len(message) > c.host.messageBytes {
		return nil, &rpc.Oversized{Start: bytes.Clone(message[:min(len(message), startBytes)])}
	}
	if len(c.unread) == 0 {
		c.unread = nil
	}
	if !whole || c.unread != nil {
		message = bytes.Clone(message) // A call counts for its own bytes, and must not keep the batch's.
	}
	return message, nil
}

// accept hands batch seq to the reader, unless it has had it.
func (c *Conn) accept(ctx context.Context, seq uint64, batch []byte) (Answer, error) {
	select {
	case c.posting <- struct{}{}:
		defer func() { <-c.posting }()
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
	switch {
	case c.isClosed():
		return Answer{Ended: c.reason}, nil
	case seq == 0 || seq > c.received+1:
		return Answer{}, wire.Refuse(wire.Conflict, "seq is %d, but the next batch is %d; send batches one at a time", seq, c.received+1)
	case seq <= c.received || len(batch) == 0:
		c.received = max(c.received, seq)
		return Answer{}, nil
	}
	select {
	case c.arrivals <- batch:
		if c.received = seq; len(batch) > budget.SmallBytes {
			c.awaitReader()
		}
		return Answer{}, nil
	case <-c.closed:
		return Answer{Ended: c.reason}, nil
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
}

// awaitReader returns when the reader has got through its batch, which until then counts as arriving.
func (c *Conn) awaitReader() {
	select {
	case c.arrivals <- nil:
	case <-c.closed:
	}
}

// WriteFrames returns once the client has acknowledged the messages. Later ones gather meanwhile.
func (c *Conn) WriteFrames(frames [][]byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.isClosed() {
		if c.offered == nil {
			if len(frames) == 0 {
				return nil
			}
			batch, count := pack(frames, batchBytes)
			frames = frames[count:]
			c.offer(batch)
		}
		c.await(nil)
	}
	return errors.New(c.reason)
}

// fetch takes note of ack, and waits for the batch after it.
func (c *Conn) fetch(ctx context.Context, ack uint64, wait time.Duration) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	if ack == c.acked+1 && c.offered != nil {
		c.acked = ack
		c.offer(nil)
	}
	if ack > c.acked {
		return Answer{}, wire.Refuse(wire.Conflict, "ack is %d, but no such batch was sent; count the answers with status 200", ack)
	}
	c.waiting++
	// A GET that a proxy held back finds ack outdated, and gets nothing.
	for ack == c.acked && c.offered == nil && !c.isClosed() && ctx.Err() == nil {
		c.await(ctx.Done())
	}
	c.waiting--
	download := budget.TransferTime(len(c.offered))
	if c.offered != nil && time.Since(c.offeredAt) > ackTime+download {
		c.end("the client does not acknowledge its messages")
	}
	if !c.isClosed() {
		c.lease.Reset(leaseTime + download)
	}
	if ack == c.acked && c.offered != nil {
		return Answer{Batch: c.offered}, nil
	}
	return Answer{Ended: c.reason}, nil
}

// offer needs mu.
func (c *Conn) offer(batch []byte) {
	c.offered, c.offeredAt = batch, time.Now()
	close(c.changed)
	c.changed = make(chan struct{})
}

// await gives up mu until something has changed, or stop is closed.
func (c *Conn) await(stop <-chan struct{}) {
	changed := c.changed
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-changed:
	case <-c.closed:
	case <-stop:
	}
}

func (c *Conn) expire() {
	c.mu.Lock()
	abandoned := c.waiting == 0 || c.isClosed()
	c.mu.Unlock()
	if abandoned {
		c.CloseBecause("the client stopped polling")
		c.host.forget(c)
	}
}

// Close ends the connection.
func (c *Conn) Close() error {
	c.CloseBecause("the hub closed the connection")
	return nil
}

// CloseBecause is Close with a reason. For one more lease, the client can fetch the last batch and that reason.
func (c *Conn) CloseBecause(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(reason)
}

// end needs mu.
func (c *Conn) end(reason string) {
	if !c.isClosed() {
		c.reason = reason
		close(c.closed)
		c.lease.Reset(leaseTime)
	}
}

func (c *Conn) isClosed() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}
