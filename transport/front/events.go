package front

import (
	"bytes"
	"sync"

	"github.com/agent-reach/reach/transport/inbound"
)

// eventStream answers with server-sent events: any number named progress,
// then the answer as a plain message. Nothing is sent before the first event.
type eventStream struct {
	mu     sync.Mutex
	events inbound.Events
	closed bool
	buffer []byte
}

// acceptedEvents returns a stream if the client asked for one.
func (x *exchange) acceptedEvents() *eventStream {
	if !inbound.AcceptsEvents(x.request) {
		return nil
	}
	return &eventStream{events: inbound.Events{Writer: x.writer, Timeout: x.config.TransferTimeout}}
}

func (s *eventStream) progress(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.events.Send(s.frame("event: progress\n", data))
	}
}

// stopProgress drops any later progress, and reports whether the stream has begun.
func (s *eventStream) stopProgress() (started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.events.Started()
}

func (s *eventStream) finish(answer []byte) {
	s.stopProgress()
	s.events.SendLast(s.frame("", answer))
}

func (s *eventStream) frame(heading string, data []byte) []byte {
	s.buffer = append(s.buffer[:0], heading...)
	// JSON has line breaks only between tokens, so a client's rejoining them changes no value.
	for line := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == '\n' || r == '\r' }) {
		s.buffer = append(append(append(s.buffer, "data: "...), line...), '\n')
	}
	s.buffer = append(s.buffer, '\n')
	return s.buffer
}
