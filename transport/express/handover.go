package express

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
)

// resumed is a connection that changes hands, with what its last reader had not used.
type resumed struct {
	net.Conn
	unread   []byte
	security *tls.ConnectionState
}

func (r *resumed) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		return r.Conn.Read(p)
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// CloseWrite lets a client read a refusal before its unread body resets the connection.
func (r *resumed) CloseWrite() error {
	if half, ok := r.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// takeBack puts what reader has buffered before the bytes that are still to come.
func (r *resumed) takeBack(reader *bufio.Reader) {
	r.unread = append(bytes.Clone(buffered(reader)), r.unread...)
}

func buffered(reader *bufio.Reader) []byte {
	b, _ := reader.Peek(reader.Buffered()) // That much is there.
	return b
}

type returnedKey struct{}

// markingReturned extends an [http.Server.ConnContext], which may be nil and sees only the real connections.
func markingReturned(next func(context.Context, net.Conn) context.Context) func(context.Context, net.Conn) context.Context {
	return func(ctx context.Context, conn net.Conn) context.Context {
		if back, ok := conn.(*resumed); ok {
			ctx, conn = context.WithValue(ctx, returnedKey{}, back), back.Conn
		}
		if next == nil {
			return ctx
		}
		return next(ctx, conn)
	}
}

// returnedWriter answers on a connection that was given back.
type returnedWriter struct {
	http.ResponseWriter
	conn *resumed
}

func (w returnedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Hijack yields the real connection where it can, since a WebSocket reaches beneath its TLS.
func (w returnedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil && len(w.conn.unread) == 0 {
		conn = w.conn.Conn
	}
	return conn, buffers, err
}

// handover is a listener with one connection, which it closes unless it was accepted.
type handover struct {
	waiting chan net.Conn
	address net.Addr
}

func newHandover(conn net.Conn) *handover {
	h := &handover{waiting: make(chan net.Conn, 1), address: conn.LocalAddr()}
	h.waiting <- conn
	close(h.waiting)
	return h
}

func (h *handover) Accept() (net.Conn, error) {
	if conn, ok := <-h.waiting; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (h *handover) Close() error {
	if conn, ok := <-h.waiting; ok {
		return conn.Close()
	}
	return nil
}

func (h *handover) Addr() net.Addr { return h.address }
