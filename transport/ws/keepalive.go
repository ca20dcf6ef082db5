package ws

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	mathrand "math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"github.com/gobwas/ws"
)

// socket notes that bytes arrive, and gives each write a deadline.
type socket struct {
	net.Conn
	timeout time.Duration
	heard   atomic.Bool
	silent  atomic.Bool // closed by the keepalive
}

// ErrSilent is why a connection ended whose other end answered no ping.
var ErrSilent = errors.New("the other end stopped answering pings")

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.heard.Store(true)
	}
	if err != nil && s.silent.Load() {
		err = ErrSilent
	}
	return n, err
}

// Write goes in pieces, so that a large message on a slow link is not taken for a stall.
func (s *socket) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		_ = s.SetWriteDeadline(time.Now().Add(s.timeout)) // A closed socket fails the write too.
		n, err = s.Conn.Write(p[written:min(len(p), written+writeBufferBytes)])
		written += n
	}
	return written, err
}

// abort closes the socket beneath TLS, which never waits.
func (s *socket) abort() {
	conn := s.Conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()
}

// Silence is how long the other end has been quiet, in whole ping intervals.
// One interval is normal on an idle connection; more means an unanswered ping.
func (c *Conn) Silence() time.Duration {
	if c.socket.heard.Load() {
		return 0
	}
	return time.Duration(c.silence.Load())
}

// keepAlive counts ticks rather than reading the clock, so that a process
// which was frozen does not blame its peers.
func (c *Conn) keepAlive() {
	tick := time.NewTicker(c.options.PingInterval)
	defer tick.Stop()
	for {
		select {
		case <-c.closed:
			return
		case body := <-c.pong:
			c.writeControl(ws.OpPong, body)
		case <-tick.C:
			if c.waiting.Load() {
				c.writeControl(ws.OpPing, nil)
			} else if c.socket.heard.Swap(false) {
				c.silence.Store(0)
			} else if c.silence.Add(int64(c.options.PingInterval)) >= int64(c.options.Timeout) {
				c.socket.silent.Store(true)
				c.socket.abort()
				return
			} else {
				c.writeControl(ws.OpPing, nil)
			}
		}
	}
}

func (c *Conn) writeControl(kind ws.OpCode, body []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.write(kind, body) != nil {
		c.socket.abort()
	}
}

// newMasks seeds the unpredictable masks that a client's frames need.
func newMasks() *mathrand.ChaCha8 {
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // Never fails.
	return mathrand.NewChaCha8(seed)
}
