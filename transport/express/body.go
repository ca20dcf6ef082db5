package express

import (
	"errors"
	"io"
	"time"
)

const (
	// discardBytes is the most of an unread body that is waited for, to keep the connection.
	discardBytes = 256 << 10
	// lingerTime lets a client that is still sending read its answer before the connection is reset.
	lingerTime = 500 * time.Millisecond
)

// body is the body of the request that is being served.
type body struct {
	conn *conn
	left int64
	// deadline reaches the socket only if the body has not come with its head.
	deadline time.Time
	err      error
}

func (b *body) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.read(p)
	if b.left == 0 {
		b.conn.watch.start()
	}
	return n, err
}

func (b *body) read(p []byte) (n int, err error) {
	c := b.conn
	if c.reader.Buffered() == 0 {
		_ = c.socket.SetReadDeadline(b.deadline) // A closed connection fails the read too.
	}
	n, b.err = c.reader.Read(p[:min(int64(len(p)), b.left)])
	if b.left -= int64(n); b.left == 0 {
		b.err = nil
	} else if errors.Is(b.err, io.EOF) {
		b.err = io.ErrUnexpectedEOF
	}
	return n, b.err
}

// Close leaves the rest to [body.discard].
func (b *body) Close() error { return nil }

// hopeless reports whether the body's end is not worth waiting for.
func (b *body) hopeless() bool { return b.err != nil || b.left > discardBytes }

// discard reads what the handler has left, and reports whether it came to the end.
func (b *body) discard() bool {
	if b.left == 0 {
		return true
	}
	if b.hopeless() || b.deadline.IsZero() {
		b.deadline = time.Now().Add(lingerTime)
	}
	if b.conn.response.last {
		_ = b.conn.socket.CloseWrite() // The answer has its length, so this is only a courtesy.
	}
	_ = b.conn.socket.SetReadDeadline(b.deadline)
	_, err := io.CopyN(io.Discard, b.conn.reader, b.left)
	return err == nil
}
