package httptool

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/quick"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"
)

const (
	// headerBytes bounds an answer's header.
	headerBytes = 32 << 10
	// joinedBytes is the largest body that is copied to leave in one write with its header.
	joinedBytes = 16 << 10
)

// exchange is one call's request and answer, with buffers that the next call reuses.
type exchange struct {
	tool     *Tool
	request  fasthttp.RequestHeader
	response fasthttp.Response
	reader   *bufio.Reader
	scratch  []byte
	attempt
}

// attempt is the part of an exchange that ends with its call.
type attempt struct {
	clock     wire.Clock
	progress  wire.Progress
	caller    budget.Identity
	body      []byte
	proof     egress.Proof
	redirects int
	// key and binaryAnswer are those of the operation's binding.
	key          *wire.HTTPKey
	binaryAnswer bool
	conn         *egress.Conn
	// inStep says that the whole request was sent and the whole answer read.
	inStep bool
}

func newExchange(t *Tool) *exchange {
	return &exchange{tool: t, reader: bufio.NewReaderSize(nil, headerBytes)}
}

func (x *exchange) release() {
	x.request.Reset()
	x.response.Reset()
	x.reader.Reset(nil)
	x.attempt = attempt{}
	x.tool.exchanges.Put(x)
}

func (x *exchange) deadline() time.Time {
	if !x.clock.Limited() {
		return time.Time{}
	}
	return time.Now().Add(x.clock.Left())
}

// roundTrip sends the request on a pooled connection. It returns neither
// response nor error when it has pointed the request at a redirect's target.
func (x *exchange) roundTrip(ctx context.Context) (response jsontext.Value, e *wire.Error) {
	// Not later: a connection that was just found open must be written to at once.
	quick.Gather(x.tool.pool.Lent() + 1)
	deadline := x.deadline()
	conn, err := x.tool.pool.Get(ctx, x.caller, deadline)
	if err != nil {
		return nil, x.notSent(err)
	}
	if x.expired() {
		x.tool.pool.Put(conn, true)
		return nil, x.notSent(context.DeadlineExceeded)
	}
	_ = conn.SetDeadline(deadline) // A closed connection fails the write too.
	conn.Tie(ctx)
	x.inStep = false
	if e = x.send(ctx, conn); e == nil {
		if response, e = x.receive(ctx); e != nil {
			e.Status = x.response.StatusCode()
		}
	}
	x.tool.pool.Put(conn, conn.Untie() && x.inStep && x.reader.Buffered() == 0 && !x.response.ConnectionClose())
	return response, e
}

// send writes the request and reads the answer's header.
func (x *exchange) send(ctx context.Context, conn *egress.Conn) *wire.Error {
	x.conn = conn
	sent, unsent := x.write()
	if sent == 0 && unsent != nil {
		e := x.broken(ctx, unsent)
		e.Executed = wire.No
		return e
	}
	// A server may answer and close before it has read the whole request.
	x.reader.Reset(conn)
	if _, err := x.reader.Peek(1); err != nil {
		if certificateRefused(err) {
			return wire.Refuse(wire.AllAgentsFailed, "the endpoint wants a client certificate that it trusts: %v", err)
		}
		return x.broken(ctx, cmp.Or(unsent, err))
	}
	x.response.Reset()
	x.response.StreamBody, x.response.SkipBody = true, x.request.IsHead()
	x.response.Header.SetNoDefaultContentType(true)
	if err := x.response.Read(x.reader); err != nil {
		return x.broken(ctx, errBadHeader) // The parser's error quotes the header, cookies and all.
	}
	if unsent != nil {
		x.response.SetConnectionClose()
	}
	if x.response.StatusCode() == http.StatusUnauthorized {
		x.tool.credentials.Rejected(x.proof)
	}
	return nil
}

func (x *exchange) write() (int, error) {
	x.scratch = x.request.AppendBytes(x.scratch[:0])
	if len(x.body) <= joinedBytes {
		x.scratch = append(x.scratch, x.body...)
		return x.conn.Write(x.scratch)
	}
	n, err := x.conn.Write(x.scratch)
	if err == nil {
		_, err = x.conn.Write(x.body)
	}
	return n, err
}

func (x *exchange) receive(ctx context.Context) (jsontext.Value, *wire.Error) {
	switch status := x.response.StatusCode(); {
	case status >= 200 && status < 300:
		return x.readAnswer(ctx)
	case status >= 300 && status < 400:
		return nil, x.redirect()
	default:
		return nil, x.statusError()
	}
}

// Read reads the answer's body as it was sent, and notes its end.
func (x *exchange) Read(p []byte) (n int, err error) {
	body := x.response.BodyStream()
	if body == nil {
		body = http.NoBody
	}
	n, err = body.Read(p)
	x.inStep = err == io.EOF && x.response.StatusCode() != http.StatusSwitchingProtocols
	return n, err
}
