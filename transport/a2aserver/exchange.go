package a2aserver

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// transferTimeout is how long a client may take to send a body, or to read an answer or event.
const transferTimeout = 30 * time.Second

// exchange is one HTTP request.
type exchange struct {
	writer  http.ResponseWriter
	request *http.Request
	session front.Session
	limits  wire.Limits
	service string

	id     jsontext.Value
	legacy bool
	// streaming is set once an event has gone out.
	streaming bool
}

func (x *exchange) readBody() ([]byte, *wire.Error) {
	limit := int64(x.limits.MessageBytes)
	if x.request.ContentLength > limit {
		return nil, wire.MessageTooLarge(x.limits.MessageBytes)
	}
	body, err := io.ReadAll(http.MaxBytesReader(x.writer, x.request.Body, limit))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, wire.MessageTooLarge(x.limits.MessageBytes)
	case err != nil:
		return nil, wire.Refuse(wire.InvalidPayload, "the request's body broke off: %v", err)
	}
	_ = http.NewResponseController(x.writer).SetReadDeadline(time.Time{})
	return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
}

// handle makes a call to the service. Once it returns, progress has ended.
func (x *exchange) handle(call *wire.Call, progress func(jsontext.Value)) (wire.Reply, error) {
	header := func(name string, limit int) string {
		value := x.request.Header.Get(name)
		if len(value) > limit {
			call.Refusal = cmp.Or(call.Refusal, wire.Refuse(wire.InvalidPayload, "the header %s is over the limit of %d bytes", name, limit))
			return ""
		}
		return value
	}
	call.Service, call.Via = x.service, Via
	call.Context, call.Traceparent = header("Reach-Context", 8*wire.MaxIDBytes), header("Traceparent", wire.MaxIDBytes)
	id := header("Reach-Request-Id", wire.MaxIDBytes)
	plain, _ := url.PathUnescape(id) // An id such as "50%" stays as it is.
	call.RequestID = strings.ToValidUTF8(cmp.Or(plain, id), "\uFFFD")
	if progress != nil {
		var mu sync.Mutex
		ended := false
		call.Progress = wire.ProgressFunc(func(data jsontext.Value) {
			mu.Lock()
			defer mu.Unlock()
			if !ended {
				progress(data)
			}
		})
		defer func() {
			mu.Lock()
			defer mu.Unlock()
			ended = true
		}()
	}
	return x.session.Handle(x.request.Context(), call)
}

// inVersion returns an event as the client's version has it.
func (x *exchange) inVersion(e a2a.Event) any {
	if x.legacy {
		return e.Legacy()
	}
	return e
}

func (x *exchange) succeed(result any) {
	x.respond(http.StatusOK, a2a.Response{Result: a2a.Encode(result)})
}

// emit sends an event, and begins the stream with the first.
func (x *exchange) emit(e a2a.Event) {
	if header := x.writer.Header(); !x.streaming {
		x.streaming = true
		header.Set("Content-Type", "text/event-stream")
		header.Set("Cache-Control", "no-cache")
		header.Set("X-Accel-Buffering", "no")
	}
	x.succeed(x.inVersion(e))
}

// respond sends the whole answer, or the next item of a stream.
func (x *exchange) respond(status int, response a2a.Response) {
	response.JSONRPC, response.ID = "2.0", x.id
	body := a2a.Encode(response)
	if !x.streaming {
		x.send(status, body)
		return
	}
	control := x.write(append(append([]byte("data: "), body...), "\n\n"...))
	if control.Flush() == nil {
		_ = control.SetWriteDeadline(time.Time{})
	}
}

func (x *exchange) send(status int, body []byte) {
	x.writer.Header().Set("Content-Type", jsonType)
	x.writer.WriteHeader(status)
	x.write(body)
}

// write ignores errors: net/http cancels the request when a write fails.
func (x *exchange) write(data []byte) *http.ResponseController {
	control := http.NewResponseController(x.writer)
	_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
	_, _ = x.writer.Write(data)
	return control
}
