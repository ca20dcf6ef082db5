package mcpserver

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// streamParameter names the session in the URL to which an HTTP+SSE client posts.
const streamParameter = "stream"

// serveStream answers a GET. With a session, it is the stream of notifications
// of streamable HTTP. With none, it is the HTTP+SSE transport of 2024-11-05,
// where the answers come down this stream too.
func (c *client) serveStream(w http.ResponseWriter, r *http.Request) {
	events := newEventStream(w)
	c.send = events.send
	ready := events.comment
	if c.session == "" {
		c.session = newSession(nil)
		defer c.post.expect(c.session.note(noteEvent, "", nil), events.send)()
		query := r.URL.Query()
		query.Set(streamParameter, string(c.session))
		ready = func() {
			events.write([]byte("event: endpoint\ndata: " + r.URL.EscapedPath() + "?" + query.Encode() + "\n\n"))
		}
	}
	events.keepAlive()
	err := c.watch(r.Context(), nil, ready)
	if !events.close() && err != nil {
		refuse(w, wire.Classify(err))
	}
}

// postToStream takes a frame of an HTTP+SSE client. It runs here, as whoever
// posted it, and only its answer goes to the hub that holds the stream.
func (c *client) postToStream(w http.ResponseWriter, r *http.Request, done func()) {
	messages, isBatch, ok := c.readPost(w, r)
	if ok && c.unowned.Load() >= int64(c.config.Limits.CallsInFlight) {
		refuse(w, c.tooManyCalls())
		ok = false
	}
	if !ok {
		done()
		return
	}
	c.header, c.opened = nil, func(session) {}
	ctx, cancel := context.WithCancel(c.life)
	c.send = func(message jsontext.Value) {
		if !c.pass(ctx, c.session.note(noteEvent, "", message)) {
			cancel() // The client has left.
		}
	}
	_, run := c.accept(ctx, messages, isBatch)
	c.unowned.Add(int64(len(messages)))
	c.detach(func() {
		defer c.unowned.Add(-int64(len(messages)))
		defer done()
		defer cancel()
		if answer := run(); answer != nil {
			c.send(answer)
		}
	})
	w.WriteHeader(http.StatusAccepted)
}

func (s *Server) tooManyCalls() *wire.Error {
	return wire.Refuse(wire.Overloaded, "%d requests are in flight (limits.calls_in_flight); wait for some to finish", s.config.Limits.CallsInFlight)
}
