package mcpserver

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/wire"
)

// noteProbe is the kind of [wire.MCPNote] that only asks whether a stream is open.
const noteProbe = "probe"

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
		defer c.post.expect(c.session.note(noteProbe, "", nil), func(jsontext.Value) {})()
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
func (c *client) postToStream(w http.ResponseWriter, r *http.Request, visit *front.Visit) {
	messages, isBatch, ok := c.readPost(w, r, &visit.Hold)
	if !ok {
		visit.Close()
		return
	}
	requests := 0
	for _, m := range messages {
		if m.isRequest() {
			requests++
		}
	}
	done := func() {
		c.countOnStream(c.session, -requests)
		visit.Close()
	}
	// A cancellation or an answer always passes, since it makes room.
	if running := c.countOnStream(c.session, requests); requests > 0 {
		if refusal := c.checkStream(r.Context(), running); refusal != nil {
			refuse(w, refusal)
			done()
			return
		}
	}
	c.header, c.opened = nil, func(session) {}
	ctx, cancel := context.WithCancel(c.life)
	c.send = func(message jsontext.Value) {
		if !c.pass(ctx, c.session.note(noteEvent, "", message)) {
			cancel() // The client has left.
		}
	}
	_, run := c.accept(ctx, messages, isBatch)
	c.detach(func() {
		defer done()
		defer cancel()
		if answer := run(); answer != nil {
			c.send(answer)
		}
	})
	w.WriteHeader(http.StatusAccepted)
}

// countOnStream changes the number of requests that run here for a stream, and returns it.
func (s *Server) countOnStream(stream session, change int) int {
	s.counting.Lock()
	defer s.counting.Unlock()
	running := s.onStream[stream] + change
	if s.onStream[stream] = running; running == 0 {
		delete(s.onStream, stream)
	}
	return running
}

// checkStream refuses requests that are too many, or whose answers would find no stream.
func (c *client) checkStream(ctx context.Context, running int) *wire.Error {
	if running > c.config.Limits.CallsInFlight {
		return c.tooManyCalls()
	}
	// A hub that takes no probes still takes an event, and a ping is a harmless one.
	ping := jsontext.Value(`{"jsonrpc":"2.0","id":"reach-probe","method":"ping"}`)
	if !c.pass(ctx, c.session.note(noteProbe, "", nil)) && !c.pass(ctx, c.session.note(noteEvent, "", ping)) {
		return wire.Refuse(wire.ServiceNotFound, "this event stream has ended; open another with GET %s", Path)
	}
	return nil
}

func (s *Server) tooManyCalls() *wire.Error {
	return wire.Refuse(wire.Overloaded, "%d requests are in flight (limits.calls_in_flight); wait for some to finish", s.config.Limits.CallsInFlight)
}
