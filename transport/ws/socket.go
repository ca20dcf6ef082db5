package ws

import (
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"
)

const pieceBytes = 4 * recordBytes

// socket notes that bytes arrive, and gives each write a deadline.
type socket struct {
	net.Conn
	timeout time.Duration
	heard   atomic.Bool
	spoke   atomic.Bool // a message was sent since bytes last came
	silent  atomic.Bool // closed by the keepalive
}

// ErrSilent is why a connection ended whose other end answered no ping.
var ErrSilent = errors.New("the other end stopped answering pings")

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.heard.Store(true)
		s.spoke.Store(false)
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
		n, err = s.Conn.Write(p[written:min(len(p), written+pieceBytes)])
		written += n
	}
	return written, err
}

// cork has the writes leave together until it is undone, where the socket can.
func (s *socket) cork(corked bool) {
	if tcp, ok := s.beneathTLS().(interface{ Cork(bool) }); ok {
		tcp.Cork(corked)
	}
}

// abort closes the socket without the farewell of TLS, so it never waits.
func (s *socket) abort() { _ = s.beneathTLS().Close() }

func (s *socket) beneathTLS() net.Conn {
	if secure, ok := s.Conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return s.Conn
}
