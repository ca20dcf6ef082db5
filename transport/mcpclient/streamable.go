package mcpclient

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/outbound"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// farewellTimeout is short, since closing an endpoint must not wait for a server that hangs.
	farewellTimeout = 100 * time.Millisecond
)

// errAnswered stops the reading of a stream.
var errAnswered = errors.New("answered")

// streamable sends each message in a POST of its own.
type streamable struct {
	session    *session
	site       *site
	standalone *standalone
}

func (l *streamable) visit(method string, header http.Header) outbound.Visit {
	if header == nil {
		header = http.Header{}
	}
	header["Accept"] = []string{"application/json, text/event-stream"}
	if revision := l.session.revision; revision != "" {
		header["Mcp-Protocol-Version"] = []string{revision}
	}
	if id := l.session.id; id != "" {
		header[sessionHeader] = []string{id}
	}
	return outbound.Visit{Method: method, URL: l.site.url, Header: header}
}

// carry makes v the POST of r.
func carry(v *outbound.Visit, r *request) {
	v.Body, v.Pooled = r.body, r.call != nil
	v.Header["Content-Type"] = []string{"application/json"}
	if r.call != nil {
		egress.CallHeaders(r.call, nil, func(name string, value []byte) { v.Header[name] = []string{string(value)} })
	}
}

func (l *streamable) send(ctx context.Context, r *request) (*message, error) {
	if r.report != nil && l.session.id != "" {
		defer l.standalone.expect(r)()
		l.openStandalone(ctx)
	}
	v := l.visit(http.MethodPost, r.header)
	if carry(&v, r); l.session.stateless() && r.method != "" {
		v.Header["Mcp-Method"] = []string{r.method}
	}
	a, err := l.site.do(ctx, v)
	if err != nil {
		return nil, err
	}
	if r.method == methodInitialize {
		l.session.id = a.Header.Get(sessionHeader)
	}
	if r.id != 0 && a.IsEvents() {
		return l.follow(ctx, a, r)
	}
	defer a.Close()
	if r.id == 0 {
		return nil, nil
	}
	data, err := a.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	if m := l.sort(a.Redact(data), r); m != nil {
		return m, nil
	}
	return nil, wire.Fail(wire.InvalidResponse, wire.Unknown, "the endpoint's answer is not one of MCP; check that the URL is the server's own, which often ends in /mcp")
}

// sort hands on the messages in data, and returns the answer to r if that is among them.
func (l *streamable) sort(data []byte, r *request) (answer *message) {
	batch, err := decode(data)
	for i := 0; err == nil && i < len(batch); i++ {
		switch m := &batch[i]; {
		case m.Method != "":
			if l.session.receive(m) && r.report != nil {
				r.report(m)
			}
		case r.id != 0 && (number(m.ID) == r.id || number(m.ID) == 0 && m.Error.Kind() == '{'):
			answer = m
		}
	}
	return answer
}

// follow reads events up to r's answer. A server with sessions may end the stream early, to be asked for the rest.
func (l *streamable) follow(ctx context.Context, a *outbound.Answer, r *request) (*message, error) {
	var events egress.Events
	for {
		m, err := l.read(a, &events, r)
		if m != nil {
			a.Release(l.session.client.lifetime, l.session.client.spawn)
			return m, nil
		}
		a.Close()
		_, classified := errors.AsType[*wire.Error](err)
		if classified || events.LastID == "" || l.session.stateless() || !sleep.For(ctx, cmp.Or(events.Retry, firstPause)) {
			return nil, peer.Broken(ctx, cmp.Or(err, io.ErrUnexpectedEOF))
		}
		var refused error
		if a, refused = l.site.do(ctx, l.visit(http.MethodGet, http.Header{"Last-Event-Id": {events.LastID}})); refused != nil {
			return nil, peer.Broken(ctx, cmp.Or(err, io.ErrUnexpectedEOF)) // However that went, the request may have run.
		}
	}
}

func (l *streamable) read(a *outbound.Answer, events *egress.Events, r *request) (m *message, err error) {
	err = events.Scan(a, l.site.config.Limits.MessageBytes, func(name string, data []byte) error {
		if name == "endpoint" && r.call == nil {
			e := wire.Fail(wire.AgentError, wire.Yes, "the MCP server speaks only the older SSE transport")
			e.Status = http.StatusMethodNotAllowed
			return e
		}
		if m = l.sort(a.Redact(data), r); m != nil {
			return errAnswered
		}
		return nil
	})
	if errors.Is(err, bufio.ErrTooLong) {
		err = egress.AnswerTooLarge(l.site.config.Limits)
	}
	return m, err
}

// readStandalone reads the stream on which a server with sessions says what belongs to no request.
func (l *streamable) readStandalone(ctx context.Context, opened func()) error {
	a, err := l.site.do(ctx, l.visit(http.MethodGet, nil))
	if err != nil {
		return err
	}
	defer a.Close()
	if !a.IsEvents() {
		return wire.Fail(wire.AgentError, wire.Yes, "the MCP server has no stream of notifications")
	}
	opened()
	l.session.client.changed() // Nothing was heard until now.
	_, err = l.read(a, new(egress.Events), &request{report: l.standalone.report})
	return err
}

// farewell lets the server free the session.
func (l *streamable) farewell() {
	if l.session.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	if a, err := l.site.do(ctx, l.visit(http.MethodDelete, nil)); err == nil {
		a.Close()
	}
}
