package mcpserver

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	eventStreamType = "text/event-stream"
	// quietLimit is below the idle timeouts that load balancers come with.
	quietLimit = 20 * time.Second
)

func acceptsEvents(r *http.Request) bool {
	return slices.ContainsFunc(r.Header["Accept"], func(accepted string) bool { return strings.Contains(strings.ToLower(accepted), eventStreamType) })
}

// eventStream answers with server-sent events. Nothing is sent before the first.
type eventStream struct {
	writer http.ResponseWriter

	mu              sync.Mutex
	started, closed bool
	beat            *time.Timer
}

func (s *eventStream) send(message jsontext.Value) {
	s.write(append(appendLine([]byte("event: message\ndata: "), message), '\n'))
}

// write ignores errors: net/http cancels the request when a write fails.
func (s *eventStream) write(event []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if header := s.writer.Header(); !s.started {
		s.started = true
		header.Set("Content-Type", eventStreamType)
		header.Set("Cache-Control", "no-cache")
		header.Set("X-Accel-Buffering", "no")
	}
	control := http.NewResponseController(s.writer)
	_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
	_, _ = s.writer.Write(event)
	if control.Flush() == nil {
		_ = control.SetWriteDeadline(time.Time{}) // HTTP/2 would reset a stream that is merely quiet.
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
	return s.started
}

// finish ends the stream with an answer, or with none after a cancellation.
// It reports false if there was no stream, and the answer has yet to be sent.
func (s *eventStream) finish(answer jsontext.Value) bool {
	s.mu.Lock()
	s.closed = !s.started && answer != nil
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
	s.writer.Header().Set(name, value)
}
