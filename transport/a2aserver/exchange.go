package a2aserver

import (
	"bytes"
	"net/http"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// transferTimeout is how long a client may take to send a body, or to read an answer or event.
const transferTimeout = 30 * time.Second

// exchange is one HTTP request.
type exchange struct {
	writer  http.ResponseWriter
	request *http.Request
	session front.Visit
	limits  wire.Limits
	service string

	id     jsontext.Value
	legacy bool
	// streaming is set once the answer is a stream of events.
	streaming bool
	events    inbound.Events
}

func (x *exchange) readBody() ([]byte, *wire.Error) {
	body, err := inbound.ReadBody(x.writer, x.request, x.limits.MessageBytes, &x.session.Hold)
	if err != nil {
		return nil, inbound.BodyRefusal(err)
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
}

// handle makes a call to the service. Once it returns, progress has ended.
func (x *exchange) handle(call *wire.Call, progress func(jsontext.Value)) (wire.Reply, error) {
	call.Service, call.Via = x.service, Via
	inbound.Inherit(call, x.request.Header)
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
	x.streaming = true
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
	x.events.Send(append(append([]byte("data: "), body...), "\n\n"...))
}

func (x *exchange) send(status int, body []byte) {
	x.writer.Header().Set("Content-Type", jsonType)
	x.writer.WriteHeader(status)
	_ = http.NewResponseController(x.writer).SetWriteDeadline(time.Now().Add(transferTimeout))
	_, _ = x.writer.Write(body) // A client that has left needs no answer.
}
