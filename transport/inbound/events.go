package inbound

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// EventStreamType is the media type of server-sent events.
const EventStreamType = "text/event-stream"

// AcceptsEvents reports whether the client takes server-sent events.
func AcceptsEvents(r *http.Request) bool {
	return slices.ContainsFunc(r.Header["Accept"], func(accepted string) bool { return strings.Contains(strings.ToLower(accepted), EventStreamType) })
}

// Events writes server-sent events, one at a time. Nothing is sent before the first.
type Events struct {
	Writer http.ResponseWriter
	// Timeout is how long the client may take to read one event.
	Timeout time.Duration

	started bool
}

// Started reports whether an event has gone out.
func (e *Events) Started() bool { return e.started }

// Send sends a framed event, after which the stream may be quiet for any time.
func (e *Events) Send(event []byte) {
	if e.flush(event) == nil {
		_ = http.NewResponseController(e.Writer).SetWriteDeadline(time.Time{}) // HTTP/2 would reset a stream that is merely quiet.
	}
}

// SendLast is [Events.Send], but leaves its deadline on the end of the answer.
func (e *Events) SendLast(event []byte) { _ = e.flush(event) }

// flush has errors that need no handling: net/http cancels the request when a write fails.
func (e *Events) flush(event []byte) error {
	if !e.started {
		e.started = true
		header := e.Writer.Header()
		header.Set("Content-Type", EventStreamType)
		header.Set("Cache-Control", "no-cache")
		header.Set("X-Accel-Buffering", "no")
	}
	control := http.NewResponseController(e.Writer)
	_ = control.SetWriteDeadline(time.Now().Add(e.Timeout))
	_, _ = e.Writer.Write(event)
	return control.Flush()
}
