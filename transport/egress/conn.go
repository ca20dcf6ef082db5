package egress

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"time"
)

// probeTime is how long a read waits to show that nothing has come.
const probeTime = time.Millisecond

// socketState is what a look at an idle socket shows.
type socketState int

const (
	unknown socketState = iota
	quiet
	readable
	ended
)

func cannotPeek() socketState { return unknown }

// Conn is a connection to an endpoint. Its user sets its deadline before each use.
type Conn struct {
	net.Conn
	socket            net.Conn    // beneath TLS
	security          *tls.Config // nil for plain TCP
	peek              func() socketState
	opened, idleSince time.Time
	tie               tie
}

// Abort closes the connection without the farewell of TLS, so it never waits.
// Any goroutine may call it.
func (c *Conn) Abort() { _ = c.socket.Close() }

// usable reports whether an idle connection is still open and in step.
func (c *Conn) usable() bool {
	if state := c.peek(); state == quiet || state == ended {
		return state == quiet
	}
	// What has come may be only a TLS session ticket, which reading consumes.
	_ = c.SetReadDeadline(time.Now().Add(probeTime))
	_, err := c.Read(make([]byte, 1))
	// On a busy machine the deadline can pass before the read has looked.
	state := c.peek()
	return errors.Is(err, os.ErrDeadlineExceeded) && (state == quiet || state == unknown)
}
