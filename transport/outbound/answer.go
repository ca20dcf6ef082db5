package outbound

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	headerBytes  = 64 << 10
	excerptBytes = 8 << 10
	// lingerTime is how long the rest of a body is waited for once its meaning is known.
	lingerTime = time.Second
)

// Answer is an HTTP response on its connection.
type Answer struct {
	*http.Response
	site     *Site
	redactor *egress.Redactor
	conn     *egress.Conn
	pooled   bool
	reader   *bufio.Reader
	// room bounds what is read for the header.
	room io.LimitedReader
	// detach unties the connection from the request's context, and reports whether it is still whole.
	detach func() bool
	// sent and ended say that the whole request was written, and the whole body read.
	sent, ended bool
}

func (a *Answer) start(ctx context.Context, request *http.Request) (err error) {
	_ = a.conn.SetDeadline(time.Time{}) // A closed connection fails the write too.
	a.detach = context.AfterFunc(ctx, a.conn.Abort)
	a.reader, _ = a.site.readers.Get().(*bufio.Reader)
	a.room = io.LimitedReader{R: a.conn, N: headerBytes}
	a.reader.Reset(&a.room)
	if ctx.Err() != nil {
		return NotSent(ctx.Err())
	}
	// A server may answer and close before it has read the whole request.
	unsent := a.write(request)
	if _, err := a.reader.Peek(1); err != nil {
		return a.site.config.Peer.Broken(ctx, cmp.Or(unsent, err))
	}
	for a.Response == nil || a.StatusCode < http.StatusOK {
		if a.Response, err = http.ReadResponse(a.reader, request); err != nil { //nolint:bodyclose // Close gives up the connection itself.
			return a.site.config.Peer.Broken(ctx, errors.New("the answer's header is cut short, not HTTP, or too long")) // The parser's error quotes it.
		}
	}
	a.room.N, a.sent = 1<<62, unsent == nil
	return nil
}

func (a *Answer) write(request *http.Request) error {
	writer, _ := a.site.writers.Get().(*bufio.Writer)
	defer a.site.writers.Put(writer)
	writer.Reset(a.conn)
	return cmp.Or(request.Write(writer), writer.Flush())
}

// Read reads the body.
func (a *Answer) Read(p []byte) (int, error) {
	n, err := a.Body.Read(p)
	a.ended = err == io.EOF
	return n, err
}

// IsEvents reports whether the body is a stream of server-sent events.
func (a *Answer) IsEvents() bool {
	return strings.HasPrefix(strings.ToLower(a.Header.Get("Content-Type")), "text/event-stream")
}

// rest returns as much of the body as comes quickly.
func (a *Answer) rest() []byte {
	_ = a.conn.SetReadDeadline(time.Now().Add(lingerTime))
	excerpt, _ := io.ReadAll(io.LimitReader(a, excerptBytes))
	return excerpt
}

// ReadAll returns the whole body, unless that is over the limit of a message.
func (a *Answer) ReadAll(ctx context.Context) ([]byte, error) {
	config := &a.site.config
	body, err := io.ReadAll(io.LimitReader(a, int64(config.Limits.MessageBytes)+1))
	switch {
	case len(body) > config.Limits.MessageBytes:
		return nil, egress.AnswerTooLarge(config.Limits)
	case err != nil:
		return nil, config.Peer.Broken(ctx, err)
	default:
		return body, nil
	}
}

// Redact blanks the secrets in a part of a success.
func (a *Answer) Redact(data []byte) []byte {
	data, _ = a.redactor.Answer(data)
	data, _ = a.site.config.Redactor.Answer(data)
	return data
}

// RedactFailure blanks the secrets, and parts of them, in the text of a failure.
func (a *Answer) RedactFailure(text []byte) []byte {
	return a.site.config.Redactor.Failure(a.redactor.Failure(text))
}

// Redirects reports whether the status asks for the same request at another URL.
func (a *Answer) Redirects() bool {
	return a.StatusCode == http.StatusTemporaryRedirect || a.StatusCode == http.StatusPermanentRedirect
}

// Failure classifies a status that is not a success, and returns the redacted beginning of the body.
func (a *Answer) Failure() (excerpt []byte, _ *wire.Error) {
	excerpt = a.RedactFailure(a.rest())
	return excerpt, egress.StatusError("HTTP", a.StatusCode, a.Header.Get("Retry-After"), excerpt, a.site.config.Limits)
}

// Discard is [Answer.Close] after a short wait for the end of the body.
func (a *Answer) Discard() {
	a.rest()
	a.Close()
}

// Release is [Answer.Discard] without the wait, which it leaves to a task that
// ends with lifetime. spawn starts that task, or reports false.
func (a *Answer) Release(lifetime context.Context, spawn func(task func()) bool) {
	if a.ended || !a.pooled || !a.detach() {
		a.Close()
		return
	}
	a.detach = context.AfterFunc(lifetime, a.conn.Abort)
	if !spawn(a.Discard) {
		a.Close()
	}
}

// Close gives up the connection, which is used again only if the whole body was read.
func (a *Answer) Close() {
	reusable := a.detach() && a.sent && a.ended && !a.Response.Close && a.reader.Buffered() == 0
	a.site.readers.Put(a.reader)
	if a.pooled {
		a.site.pool.Put(a.conn, reusable)
	} else {
		a.conn.Abort()
	}
}
