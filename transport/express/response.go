package express

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/agent-reach/reach/transport/quick"
)

const (
	// heldBytes of a body are held back, so that its length is known if there is no more.
	heldBytes = 2 << 10
	// unknownLength has a body sent in chunks.
	unknownLength = -1
)

// response is the [http.ResponseWriter] of a taken connection. A failed write cancels the request.
type response struct {
	conn   *conn
	header http.Header
	held   []byte
	date   date
	answer
}

// answer is the part of a response that ends with its request.
type answer struct {
	status int
	begun  bool
	// left is how much of the body is still owed, once it has begun, or unknownLength.
	left int64
	// last says that the connection ends after this answer.
	last bool
}

func (w *response) reset() {
	clear(w.header)
	w.held, w.answer = w.held[:0], answer{}
}

func (w *response) Header() http.Header { return w.header }

func (w *response) WriteHeader(status int) { w.status = cmp.Or(w.status, status) }

func (w *response) Write(p []byte) (int, error) {
	if w.WriteHeader(http.StatusOK); !w.hasBody() {
		return 0, http.ErrBodyNotAllowed
	}
	if !w.begun && len(w.held)+len(p) <= heldBytes {
		w.held = append(w.held, p...)
		return len(p), nil
	}
	w.begin(unknownLength)
	return w.send(p)
}

// FlushError is for [http.ResponseController.Flush].
func (w *response) FlushError() error {
	w.begin(unknownLength)
	return w.check(w.conn.writer.Flush())
}

// SetReadDeadline is for [http.ResponseController]. It does not reach a read that has begun.
func (w *response) SetReadDeadline(deadline time.Time) error {
	w.conn.body.deadline = deadline
	return nil
}

// SetWriteDeadline is for [http.ResponseController].
func (w *response) SetWriteDeadline(deadline time.Time) error {
	return w.conn.socket.SetWriteDeadline(deadline)
}

func (w *response) finish() {
	if w.begin(int64(len(w.held))); w.left == unknownLength {
		_, _ = w.conn.writer.WriteString("0\r\n\r\n") // The writer keeps its error for Flush.
	}
	quick.Gather(int(w.conn.server.serving.Load()))
	w.last = w.FlushError() != nil || w.last || w.left > 0
	_ = w.SetWriteDeadline(time.Time{})
}

func (w *response) hasBody() bool {
	return w.status != http.StatusNoContent && w.status != http.StatusNotModified
}

// begin writes the head and what was held, unless it has. The handler's Content-Length goes before length.
func (w *response) begin(length int64) {
	if w.begun {
		return
	}
	w.WriteHeader(http.StatusOK)
	if declared := w.header["Content-Length"]; len(declared) > 0 {
		if n, err := strconv.ParseUint(declared[0], 10, 63); err == nil {
			length = int64(n)
		}
		delete(w.header, "Content-Length")
	}
	c := w.conn
	w.begun, w.left = true, length
	if w.last = c.body.hopeless() || c.server.draining.Err() != nil || httpguts.HeaderValuesContainsToken(w.header["Connection"], "close"); w.last {
		w.header.Set("Connection", "close")
	}

	b := strconv.AppendInt(append(c.writer.AvailableBuffer(), "HTTP/1.1 "...), int64(w.status), 10)
	b = append(append(b, ' '), http.StatusText(w.status)...)
	b = append(append(b, "\r\nDate: "...), w.date.now()...)
	switch {
	case !w.hasBody():
		w.left = 0
	case length == unknownLength:
		b = append(b, "\r\nTransfer-Encoding: chunked"...)
	default:
		b = strconv.AppendInt(append(b, "\r\nContent-Length: "...), length, 10)
	}
	// The writer keeps its error for the next write or Flush.
	_, _ = c.writer.Write(append(b, "\r\n"...))
	_ = w.header.Write(c.writer)
	_, _ = c.writer.WriteString("\r\n")
	_, _ = w.send(w.held)
}

func (w *response) send(p []byte) (n int, err error) {
	writer := w.conn.writer
	switch {
	case len(p) == 0:
	case w.left == unknownLength:
		_, _ = writer.Write(append(strconv.AppendInt(writer.AvailableBuffer(), int64(len(p)), 16), "\r\n"...))
		n, _ = writer.Write(p)
		_, err = writer.WriteString("\r\n")
	case int64(len(p)) > w.left:
		return 0, http.ErrContentLength
	default:
		n, err = writer.Write(p)
		w.left -= int64(n)
	}
	return n, w.check(err)
}

func (w *response) check(err error) error {
	if err != nil {
		w.conn.cancel()
	}
	return err
}

// date is the text of the Date header, which changes once a second.
type date struct {
	second int64
	text   []byte
}

func (d *date) now() []byte {
	if now := time.Now(); now.Unix() != d.second {
		d.second, d.text = now.Unix(), now.UTC().AppendFormat(d.text[:0], http.TimeFormat)
	}
	return d.text
}
