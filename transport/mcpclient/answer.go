package mcpclient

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

// answer is an HTTP response on its connection.
type answer struct {
	*http.Response
	site    *site
	proof   egress.Proof
	conn    *egress.Conn
	pooled  bool
	buffers *bufio.ReadWriter
	// room bounds what is read for the header.
	room io.LimitedReader
	// detach unties the connection from the request's context, and reports whether it is still whole.
	detach func() bool
	// sent and ended say that the whole request was written, and the whole body read.
	sent, ended bool
}

func (a *answer) start(ctx context.Context, request *http.Request) (err error) {
	_ = a.conn.SetDeadline(time.Time{}) // A closed connection fails the write too.
	a.detach = context.AfterFunc(ctx, a.conn.Abort)
	a.buffers, _ = a.site.buffers.Get().(*bufio.ReadWriter)
	a.room = io.LimitedReader{R: a.conn, N: headerBytes}
	a.buffers.Reader.Reset(&a.room)
	a.buffers.Writer.Reset(a.conn)
	if ctx.Err() != nil {
		return notSent(ctx.Err())
	}
	// A server may answer and close before it has read the whole request.
	unsent := cmp.Or(request.Write(a.buffers.Writer), a.buffers.Flush())
	if _, err := a.buffers.Peek(1); err != nil {
		return broken(ctx, cmp.Or(unsent, err))
	}
	for a.Response == nil || a.StatusCode < http.StatusOK {
		if a.Response, err = http.ReadResponse(a.buffers.Reader, request); err != nil { //nolint:bodyclose // close gives up the connection itself.
			return broken(ctx, errors.New("the answer's header is cut short, not HTTP, or too long")) // The parser's error quotes it.
		}
	}
	a.room.N, a.sent = 1<<62, unsent == nil
	return nil
}

func (a *answer) Read(p []byte) (int, error) {
	n, err := a.Body.Read(p)
	a.ended = err == io.EOF
	return n, err
}

func (a *answer) isEvents() bool {
	return strings.HasPrefix(strings.ToLower(a.Header.Get("Content-Type")), "text/event-stream")
}

// rest returns as much of the body as comes quickly.
func (a *answer) rest() []byte {
	_ = a.conn.SetReadDeadline(time.Now().Add(lingerTime))
	excerpt, _ := io.ReadAll(io.LimitReader(a, excerptBytes))
	return excerpt
}

func (a *answer) redact(data []byte) []byte {
	data, _ = a.proof.Redactor.Answer(data)
	data, _ = a.site.redactor.Answer(data)
	return data
}

// failure classifies a status that is not a success. A stateless server gives its JSON-RPC errors such a status.
func (a *answer) failure() *wire.Error {
	limits, excerpt := a.site.config.Limits, a.site.redactor.Failure(a.proof.Redactor.Failure(a.rest()))
	e := egress.StatusError("HTTP", a.StatusCode, a.Header.Get("Retry-After"), excerpt, limits)
	if batch, err := decode(excerpt); err == nil && len(batch) == 1 && batch[0].Error.Kind() == '{' && e.Reason == wire.AgentError {
		e = serverError(batch[0].Error, limits)
		e.Status = a.StatusCode
	}
	return e
}

func (a *answer) close() {
	reusable := a.detach() && a.sent && a.ended && !a.Close && a.buffers.Reader.Buffered() == 0
	a.site.buffers.Put(a.buffers)
	if a.pooled {
		a.site.pool.Put(a.conn, reusable)
	} else {
		a.conn.Abort()
	}
}
