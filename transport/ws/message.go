package ws

import (
	"bytes"
	"io"
	"net"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/gobwas/ws"
)

const startBytes = 4 << 10

func (c *Conn) readMessage(header ws.Header) ([]byte, error) {
	limit := c.options.MessageBytes
	switch {
	case header.Length > int64(limit):
		start, _, err := c.readUpTo(nil, min(limit, startBytes))
		return nil, c.passOver(start, err)
	case !header.Fin:
		return c.readFragments()
	}
	size := int(header.Length)
	if size > budget.SmallBytes {
		if !c.expect(size) {
			return nil, net.ErrClosed
		}
		defer c.arrived(size)
	}
	message := make([]byte, size)
	_, err := io.ReadFull(&c.reader, message)
	return message, err
}

// readFragments reads a message of unknown length. Unless it soon ends, it needs room for the largest.
func (c *Conn) readFragments() ([]byte, error) {
	limit := c.options.MessageBytes
	message, more, err := c.readUpTo(nil, min(limit+1, budget.SmallBytes))
	if more && len(message) <= limit {
		if !c.expect(limit) {
			return nil, net.ErrClosed
		}
		defer c.arrived(limit)
		message, more, err = c.readUpTo(message, limit+1)
	}
	if more {
		return nil, c.passOver(message, nil)
	}
	return message, err
}

// readUpTo reads on until start has grown to size, in which case more may follow.
func (c *Conn) readUpTo(start []byte, size int) (message []byte, more bool, err error) {
	message, err = io.ReadAll(io.MultiReader(bytes.NewReader(start), io.LimitReader(&c.reader, int64(size-len(start)))))
	return message, err == nil && len(message) == size, err
}

// passOver leaves the rest of an oversized message to be discarded.
func (c *Conn) passOver(start []byte, err error) error {
	if err != nil {
		return err
	}
	c.unread = true
	return &rpc.Oversized{Start: bytes.Clone(start[:min(len(start), startBytes)])}
}

// expect waits for room for a message, which a trickling client cannot then keep for ever.
func (c *Conn) expect(size int) bool {
	if c.options.Account == nil {
		return true
	}
	c.waiting.Store(true)
	defer c.waiting.Store(false)
	if !c.options.Account.Expect(size, c.closed) {
		return false
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(c.options.Timeout + budget.TransferTime(size))) // A closed socket fails the read too.
	return true
}

func (c *Conn) arrived(size int) {
	if c.options.Account != nil {
		c.options.Account.Arrived(size)
		_ = c.socket.SetReadDeadline(time.Time{})
	}
}
