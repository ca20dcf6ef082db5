// Package rpc runs JSON-RPC over one connection, in both directions: it pairs
// replies with calls, carries progress and cancellation, and coalesces writes
// through one bounded queue. A [Framer] supplies the connection.
package rpc

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// Framer carries whole messages. One goroutine reads while another writes.
type Framer interface {
	// ReadFrame returns a message that the caller may keep. After an
	// [*Oversized] error, reading goes on with the next message.
	ReadFrame() ([]byte, error)
	// WriteFrames sends messages in as few writes as it can. It may change
	// their bytes, and keeps none.
	WriteFrames(frames [][]byte) error
	// Close unblocks both.
	Close() error
}

// Buffered marks a [Framer] that writes a small message without waiting, if the other end has read all before it.
type Buffered interface{ Buffered() }

// Oversized reports a message over the size limit, which was passed over.
type Oversized struct {
	// Start is its first bytes, which usually hold its id.
	Start []byte
}

func (*Oversized) Error() string { return "message too large" }

// ErrClosed is why a connection ended that this side closed.
var ErrClosed = errors.New("the connection was closed")

const (
	flushTimeout = time.Second
	idlePoll     = 5 * time.Millisecond
	// keptFrameBytes is the largest message that an idle reader may hold on to.
	keptFrameBytes = 64 << 10
)

// Conn is one JSON-RPC connection. Either end may call the other.
type Conn struct {
	framer      Framer
	buffered    bool
	attachments attachments
	server      server
	outbox      outbox
	outbound    outbound
	inbound     inbound
	// answered is the number of a message that the other end has answered, and so has read.
	answered atomic.Uint64

	draining  chan struct{}
	drainOnce sync.Once

	ended   context.Context
	end     context.CancelCauseFunc
	writer  chan struct{} // closed when the writer has stopped
	running sync.WaitGroup
}

// New prepares a connection. Nothing is read until [Conn.Run].
func New(framer Framer, service Service) *Conn {
	c := &Conn{framer: framer, draining: make(chan struct{}), writer: make(chan struct{})}
	_, c.buffered = framer.(Buffered)
	if service.Attachments {
		c.attachments.agree()
	}
	c.ended, c.end = context.WithCancelCause(context.Background())
	c.server.Service, c.server.outbound = service, &c.outbound
	c.outbox.init(service.Backlog)
	c.outbound.pending = map[uint64]*pending{}
	c.inbound.idle = make(chan *task)
	return c
}

// Run serves the connection until it ends, cancels what was running on it,
// waits for that, and returns why it ended.
func (c *Conn) Run() error {
	go c.write()
	c.abort(c.read())
	<-c.writer
	c.failPending()
	c.inbound.cancelAll()
	c.running.Wait()
	return c.Err()
}

func (c *Conn) read() error {
	newDecoder := func() wire.Decoder {
		return wire.Decoder{Depth: c.server.Limits.JSONDepth, Trusting: c.server.Trusting, ExpectsReply: expectsReply}
	}
	decoder, m := newDecoder(), newMessage()
	for lastBytes := 0; ; {
		if lastBytes > keptFrameBytes {
			decoder, *m = newDecoder(), wire.Message{}
		}
		frame, err := c.framer.ReadFrame()
		lastBytes = len(frame)
		if err != nil {
			oversized, ok := errors.AsType[*Oversized](err)
			if !ok {
				return err
			}
			decoder.DecodeStart(oversized.Start, c.server.Limits.MessageBytes, m)
		} else if messages, isArray := wire.Split(frame, c.server.Limits.BatchCalls); isArray {
			c.receiveArray(&decoder, messages, len(frame))
			continue
		} else {
			decoder.Attachments = c.attachments.reads.Load()
			decoder.Decode(frame, m)
		}
		if !c.receiveControl(m) {
			c.start(m, len(frame))
			m = newMessage()
		}
	}
}

// receiveControl handles a message that starts no work, or reports false.
func (c *Conn) receiveControl(m *wire.Message) bool {
	switch {
	case m.IsResponse:
		c.receiveResponse(m)
		return true
	case m.Fault != nil:
		return false
	case m.Method == wire.MethodProgress:
		c.receiveProgress(m.Params)
	case m.Method == wire.MethodCancel:
		c.inbound.cancel(readNotice(m.Params).ID)
	case m.Method == wire.MethodAttachments:
		c.attachments.agree()
	case m.Method == wire.MethodDrain:
		c.outbox.refuseCalls()
		c.drainOnce.Do(func() { close(c.draining) })
	default:
		return false
	}
	c.respondAtOnce(m.ID, &response{result: emptyResult})
	return true
}

func (c *Conn) write() {
	defer close(c.writer)
	for frames, ok := c.outbox.take(); ok; frames, ok = c.outbox.take() {
		c.writeTaken(frames)
	}
}

func (c *Conn) writeTaken(frames [][]byte) {
	defer c.outbox.written()
	if err := c.framer.WriteFrames(frames); err != nil {
		c.abort(err)
	}
}

// send is outbox.commit. A message that is alone, with no others to wait for,
// is written by its sender where the framer allows: waking the writer would only delay it.
func (c *Conn) send(b []byte, alone bool) (number uint64) {
	number, frames := c.outbox.commitOrTake(b, alone && c.buffered)
	if frames != nil {
		c.writeTaken(frames)
	}
	return number
}

func (c *Conn) abort(cause error) {
	c.end(cause)
	c.outbox.close(true)
	_ = c.framer.Close() // The cause is already known.
}

// Close sends what is queued, briefly, and ends the connection.
func (c *Conn) Close() {
	c.end(ErrClosed)
	c.outbox.close(false)
	select {
	case <-c.writer:
	case <-time.After(flushTimeout):
	}
	c.abort(ErrClosed)
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.ended.Done() }

// Err says why the connection ended, or is nil.
func (c *Conn) Err() error { return context.Cause(c.ended) }

// Draining is closed when the other end has asked for no more calls.
func (c *Conn) Draining() <-chan struct{} { return c.draining }

// TakesCalls reports whether a call would be sent.
func (c *Conn) TakesCalls() bool { return !c.outbox.refusing.Load() }

// Drain asks the other end to send no more calls, and returns once the last has arrived.
func (c *Conn) Drain(ctx context.Context) error {
	return c.Request(ctx, wire.MethodDrain, nil, nil)
}

// WaitIdle returns when nothing runs in either direction, or the connection has ended.
func (c *Conn) WaitIdle(ctx context.Context) error {
	poll := time.NewTicker(idlePoll)
	defer poll.Stop()
	for c.inbound.count() > 0 || c.outbound.count() > 0 {
		select {
		case <-poll.C:
		case <-c.Done():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
