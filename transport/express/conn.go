package express

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

var errNotPlain = errors.New("the request is for net/http")

// conn is a taken connection. It serves one request at a time.
type conn struct {
	server *Server
	socket resumed
	reader *bufio.Reader
	writer *bufio.Writer
	remote string
	// ctx ends when the client has gone.
	ctx    context.Context
	cancel context.CancelFunc
	// idle is set between requests. Whoever clears it decides whether there is another.
	idle atomic.Bool

	head     head
	body     body
	response response
	watch    watch
}

func newConn(s *Server, socket net.Conn, buffers *bufio.ReadWriter, first *http.Request) *conn {
	c := &conn{
		server: s, socket: resumed{Conn: socket, security: first.TLS}, reader: buffers.Reader, writer: buffers.Writer,
		remote: first.RemoteAddr, head: head{request: first},
	}
	c.socket.takeBack(c.reader)
	c.reader.Reset(&c.socket)
	c.ctx, c.cancel = context.WithCancel(first.Context())
	c.response = response{conn: c, header: http.Header{}}
	c.watch.conn = c
	return c
}

// run serves requests until the connection ends or goes back to net/http.
func (c *conn) run() {
	var err error
	defer func() {
		if c.cancel(); !errors.Is(err, errNotPlain) {
			_ = c.socket.Close() // Also after a handler's panic, which net/http logs.
			return
		}
		c.socket.takeBack(c.reader)
		back := c.socket
		_ = c.server.Serve(newHandover(&back)) // It returns once it has the connection.
	}()
	defer context.AfterFunc(c.server.draining, c.closeIfIdle)()
	defer context.AfterFunc(c.server.closed, c.abort)()
	for length := c.head.request.ContentLength; err == nil && c.serve(length) && c.awaitRequest(); {
		length, err = c.readHead()
	}
}

// serve answers the request of c.head, and reports whether another may follow.
func (c *conn) serve(length int64) bool {
	c.server.serving.Add(1)
	defer c.server.serving.Add(-1)
	c.body = body{conn: c, left: length}
	if c.head.request.Context() != c.ctx {
		c.head.request = c.head.request.WithContext(c.ctx)
	}
	r := c.head.request
	r.Body, r.ContentLength, r.RemoteAddr, r.TLS = &c.body, length, c.remote, c.socket.security
	if length == 0 {
		c.watch.start()
	}
	c.response.reset()
	c.server.handler.ServeHTTP(&c.response, r)
	c.response.finish()
	c.watch.stop()
	return c.ctx.Err() == nil && c.body.discard() && !c.response.last
}

func (c *conn) awaitRequest() bool {
	c.limitReads(c.server.IdleTimeout)
	if c.idle.Store(true); c.server.draining.Err() != nil {
		return false
	}
	_, err := c.reader.Peek(1)
	return c.idle.Swap(false) && err == nil
}

// readHead makes the next request's head c.head, and returns the length of its body.
func (c *conn) readHead() (length int64, err error) {
	for first := true; ; first = false {
		b := buffered(c.reader)
		if breaks := len(b) - len(bytes.TrimLeft(b, "\r\n")); breaks > 0 {
			_, _ = c.reader.Discard(breaks) // Some clients end a body with a line break that its length leaves out.
			b = b[breaks:]
		}
		size, length, ok := c.head.repeat(b)
		if !ok {
			if size = headSize(b); size > 0 && c.head.parse(b[:size]) {
				length, ok = c.head.request.ContentLength, true
			}
		}
		switch {
		case ok:
			_, err = c.reader.Discard(size)
			return length, err
		case size > 0 || len(b) == c.reader.Size():
			return 0, errNotPlain
		case first:
			c.limitReads(c.server.ReadHeaderTimeout)
		}
		if _, err := c.reader.Peek(len(b) + 1); err != nil {
			return 0, err
		}
	}
}

// limitReads gives reads some time from now, or any time if it is zero.
func (c *conn) limitReads(timeout time.Duration) {
	var deadline time.Time
	if timeout != 0 {
		deadline = time.Now().Add(timeout)
	}
	_ = c.socket.SetReadDeadline(deadline) // A closed connection fails the read too.
}

func (c *conn) interruptRead() { c.limitReads(-time.Second) }

func (c *conn) closeIfIdle() {
	if c.idle.Swap(false) {
		c.interruptRead()
	}
}

func (c *conn) abort() {
	c.cancel()
	_ = c.socket.Close() // The request's own goroutine sees the end.
}
