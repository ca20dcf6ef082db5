// Package ws frames JSON-RPC messages as WebSocket messages, with many
// messages to a write and a keepalive in both directions.
package ws

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
)

const (
	readBufferBytes = 8 << 10
	// secureBufferBytes is less because TLS buffers whole records, and every idle connection holds one.
	secureBufferBytes = 2 << 10
	// recordBytes is the most that TLS writes at once.
	recordBytes  = 16 << 10
	closeTimeout = 100 * time.Millisecond

	defaultTimeout = 15 * time.Second
)

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, recordBytes) }}

// Options tune one connection. Zero values take defaults.
type Options struct {
	MessageBytes int
	// PingInterval is how long the other end may be quiet before it is pinged.
	PingInterval time.Duration
	// Timeout is how long it may be silent, or not read, before the connection ends.
	Timeout time.Duration
	// Rest, if set, says how much longer it may be quiet while it had the last word.
	Rest func() time.Duration
	// OnSilence, if set, is told that [Conn.Silence] has grown. It must not block.
	OnSilence func()
	// Account, if set, must have room for a large message before it is read.
	Account *budget.Account
}

func (o Options) withDefaults() Options {
	o.MessageBytes = cmp.Or(o.MessageBytes, wire.DefaultLimits().MessageBytes)
	o.Timeout = cmp.Or(o.Timeout, max(defaultTimeout, 3*o.PingInterval))
	// At least one ping must go unanswered before the connection ends.
	o.PingInterval = min(cmp.Or(o.PingInterval, o.Timeout/3), o.Timeout/2)
	return o
}

// Conn is an open WebSocket connection. It implements [rpc.Framer].
type Conn struct {
	socket  *socket
	options Options

	reader    wsutil.Reader
	unread    bool        // the rest of an oversized message is still to come
	waiting   atomic.Bool // the reader waits for room, and so hears nothing
	writing   sync.Mutex
	header    [ws.MaxHeaderSize]byte
	masks     *rand.ChaCha8 // nil on the hub's side
	pong      chan []byte
	silence   atomic.Int64
	closed    chan struct{}
	closeOnce sync.Once
	keeper    sync.WaitGroup
}

// newConn takes over a connection whose handshake is done. early is what was read past it.
func newConn(conn net.Conn, early *bufio.Reader, state ws.State, options Options) *Conn {
	options = options.withDefaults()
	c := &Conn{
		socket:  &socket{Conn: conn, timeout: options.Timeout},
		options: options,
		pong:    make(chan []byte, 1),
		closed:  make(chan struct{}),
	}
	if state.ClientSide() {
		c.masks = newMasks()
	}
	var source io.Reader = c.socket
	if early != nil && early.Buffered() > 0 {
		buffered, _ := early.Peek(early.Buffered())
		source = io.MultiReader(bytes.NewReader(bytes.Clone(buffered)), source)
	}
	size := readBufferBytes
	if _, secure := conn.(*tls.Conn); secure {
		size = secureBufferBytes
	}
	c.reader = wsutil.Reader{Source: bufio.NewReaderSize(source, size), State: state, OnIntermediate: c.control}
	c.keeper.Go(c.keepAlive)
	return c
}

// ReadFrame returns the next text or binary message.
func (c *Conn) ReadFrame() ([]byte, error) {
	if c.unread {
		c.unread = false
		if err := c.reader.Discard(); err != nil {
			return nil, err
		}
	}
	for {
		header, err := c.reader.NextFrame()
		if err != nil {
			return nil, err
		}
		if !header.OpCode.IsControl() {
			return c.readMessage(header)
		}
		if err := c.control(header, &c.reader); err != nil {
			return nil, err
		}
	}
}

// control leaves writing to the keepalive, so that the reader never waits on a full socket.
func (c *Conn) control(header ws.Header, frame io.Reader) error {
	body, err := io.ReadAll(frame)
	if err != nil {
		return err
	}
	switch header.OpCode {
	case ws.OpPing:
		select {
		case <-c.pong: // Only the latest ping needs an answer.
		default:
		}
		c.pong <- body
	case ws.OpClose:
		if _, reason := ws.ParseCloseFrameData(body); reason != "" {
			return fmt.Errorf("the other end closed the connection: %s", reason)
		}
		return errClosedByPeer
	}
	return nil
}

var errClosedByPeer = errors.New("the other end closed the connection")

// WriteFrames sends each frame as a text message, or a binary one if it has an attachment, which need not be text.
func (c *Conn) WriteFrames(frames [][]byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.socket.spoke.Store(true)
	size := 0
	for _, frame := range frames {
		size += len(frame)
	}
	if size > recordBytes {
		c.socket.cork(true)
		defer c.socket.cork(false)
	}
	return c.write(ws.OpText, frames...)
}

// Buffered implements [rpc.Buffered]: the kernel takes what is written.
func (*Conn) Buffered() {}

func (c *Conn) write(kind ws.OpCode, frames ...[]byte) error {
	w := writers.Get().(*bufio.Writer)
	defer writers.Put(w)
	w.Reset(c.socket)
	defer w.Reset(nil)
	for _, frame := range frames {
		header := ws.Header{Fin: true, OpCode: kind, Length: int64(len(frame))}
		if kind == ws.OpText && wire.HasAttachment(frame) {
			header.OpCode = ws.OpBinary
		}
		if c.masks != nil {
			header.Masked = true
			binary.LittleEndian.PutUint32(header.Mask[:], uint32(c.masks.Uint64()))
			ws.Cipher(frame, header.Mask, 0)
		}
		_ = ws.WriteHeaderBuffer(w, header, c.header[:]) // A bufio.Writer keeps its error for Flush.
		_, _ = w.Write(frame)
	}
	return w.Flush()
}

// Close says goodbye if that is quick, and closes the socket.
func (c *Conn) Close() error { return c.CloseBecause("") }

// CloseBecause is Close with a reason, of up to 120 bytes, for the other end.
func (c *Conn) CloseBecause(reason string) error {
	c.closeOnce.Do(func() {
		close(c.closed)
		// Closing TLS writes too, and must not wait for a peer that reads nothing.
		force := time.AfterFunc(closeTimeout, c.socket.abort)
		defer force.Stop()
		status := ws.StatusNormalClosure
		if reason != "" {
			status = ws.StatusPolicyViolation
		}
		c.writing.Lock()
		_ = c.write(ws.OpClose, ws.NewCloseFrameBody(status, reason))
		_ = c.socket.Close()
		c.writing.Unlock()
		c.keeper.Wait()
	})
	return nil
}
