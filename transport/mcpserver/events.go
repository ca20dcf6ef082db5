package mcpserver

import (
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/inbound"
)

// quietLimit is below the idle timeouts that load balancers come with.
const quietLimit = 20 * time.Second

// eventStream answers with server-sent events. Nothing is sent before the first.
type eventStream struct {
	mu     sync.Mutex
	events inbound.Events
	closed bool
	beat   *time.Timer
}

func newEventStream(w http.ResponseWriter) *eventStream {
	return &eventStream{events: inbound.Events{Writer: w, Timeout: transferTimeout}}
}

func (s *eventStream) send(message jsontext.Value) {
	s.write(append(appendLine([]byte("event: message\ndata: "), message), '\n'))
}

func (s *eventStream) write(event []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.events.Send(event)
	}
}

// comment sends what a client ignores.
func (s *eventStream) comment() { s.write([]byte(":\n\n")) }

// close drops all later events, and reports whether there were any before.
func (s *eventStream) close() (started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.beat != nil {
		s.beat.Stop()
	}
	return s.events.Started()
}

// finish ends the stream with an answer, or with none after a cancellation.
// It reports false if there was no stream, and the answer has yet to be sent.
func (s *eventStream) finish(answer jsontext.Value) bool {
	s.mu.Lock()
	s.closed = !s.events.Started() && answer != nil
	s.mu.Unlock()
	if answer == nil {
		s.comment()
	} else {
		s.send(answer)
	}
	return s.close()
}

// keepAlive keeps the stream from falling silent, until it is closed.
func (s *eventStream) keepAlive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.beat = time.AfterFunc(quietLimit, func() {
			s.comment()
			s.keepAlive()
		})
	}
}

func (s *eventStream) setHeader(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events.Writer.Header().Set(name, value)
}
