package front

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"time"
)

const eventStreamType = "text/event-stream"

// eventStream answers with server-sent events: any number named progress,
// then the answer as a plain message. Nothing is sent before the first event.
type eventStream struct {
	x *exchange

	mu              sync.Mutex
	started, closed bool
	buffer          []byte
}

// acceptedEvents returns a stream if the client asked for one.
func (x *exchange) acceptedEvents() *eventStream {
	for _, accepted := range x.request.Header["Accept"] {
		if strings.Contains(strings.ToLower(accepted), eventStreamType) {
			return &eventStream{x: x}
		}
	}
	return nil
}

func (s *eventStream) progress(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.write("event: progress\n", data)
	}
}

// stopProgress drops any later progress, and reports whether the stream has begun.
func (s *eventStream) stopProgress() (started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.started
}

func (s *eventStream) finish(answer []byte) {
	s.stopProgress()
	s.write("", answer)
}

// write ignores errors: net/http cancels the request when a write fails.
func (s *eventStream) write(heading string, data []byte) {
	if !s.started {
		s.started = true
		header := s.x.writer.Header()
		header.Set("Content-Type", eventStreamType)
		header.Set("Cache-Control", "no-cache")
		header.Set("X-Accel-Buffering", "no")
		s.x.writer.WriteHeader(http.StatusOK)
	}
	s.buffer = append(s.buffer[:0], heading...)
	// JSON has line breaks only between tokens, so a client's rejoining them changes no value.
	for line := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == '\n' || r == '\r' }) {
		s.buffer = append(append(append(s.buffer, "data: "...), line...), '\n')
	}
	s.buffer = append(s.buffer, '\n')
	_ = s.x.control.SetWriteDeadline(s.x.transferDeadline())
	_, _ = s.x.writer.Write(s.buffer)
	if s.x.control.Flush() == nil && !s.closed {
		_ = s.x.control.SetWriteDeadline(time.Time{}) // HTTP/2 would reset a stream that is merely quiet.
	}
}
