package front

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// keptBufferBytes is the largest answer buffer worth keeping for the next request.
	keptBufferBytes = 256 << 10
	// chunkingBytes is the size from which net/http no longer works out Content-Length.
	chunkingBytes = 2 << 10
)

// exchange is one HTTP request, with scratch space that is reused for the next.
type exchange struct {
	config   *Config
	calls    map[string]wire.Handler
	jsonType []string
	decoder  wire.Decoder
	envelope envelopeReader
	buffer   []byte

	writer     http.ResponseWriter
	control    http.ResponseController
	request    *http.Request
	visit      Visit
	via        string
	bodyUnread bool
}

func newExchange(config *Config) *exchange {
	x := &exchange{config: config, jsonType: []string{"application/json"}}
	x.calls = map[string]wire.Handler{wire.MethodInvoke: x}
	x.decoder.Depth = config.Limits.JSONDepth
	return x
}

func (x *exchange) begin(w http.ResponseWriter, r *http.Request) {
	x.writer, x.control, x.request = w, *http.NewResponseController(w), r
	if x.bodyUnread = r.ContentLength != 0; x.bodyUnread {
		// This also bounds the wait of net/http for a body that a refusal left unread.
		_ = x.control.SetReadDeadline(x.transferDeadline())
	}
}

func (x *exchange) end() {
	x.writer, x.control, x.request = nil, http.ResponseController{}, nil
	if x.buffer = x.buffer[:0]; cap(x.buffer) > keptBufferBytes {
		x.buffer = nil
	}
}

func (x *exchange) transferDeadline() time.Time { return time.Now().Add(x.config.TransferTimeout) }

func (x *exchange) admit(via string) *wire.Error {
	x.via = via
	return x.visit.Open(x.config.Gate, x.request)
}

// Handle completes a call from the request's headers and gives it to the session.
func (x *exchange) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	call.Via = x.via
	inbound.Inherit(call, x.request.Header)
	return x.visit.Handle(ctx, call)
}

// send writes the buffer as a JSON answer.
func (x *exchange) send(status int) {
	header := x.writer.Header()
	header["Content-Type"] = x.jsonType
	if x.bodyUnread && x.request.ProtoMajor == 1 {
		header.Set("Connection", "close") // Or net/http would wait for the body before it answers.
	}
	if len(x.buffer) >= chunkingBytes {
		header.Set("Content-Length", strconv.Itoa(len(x.buffer)))
	}
	_ = x.control.SetWriteDeadline(x.transferDeadline())
	x.writer.WriteHeader(status)
	_, _ = x.writer.Write(x.buffer) // A client that has left needs no answer.
}

// sendFailure is send with the status and headers that go with e.
func (x *exchange) sendFailure(e *wire.Error) {
	inbound.Explain(x.writer.Header(), e)
	x.send(e.Reason.Status())
}

// allows reports whether the request has this method, and answers it if not.
func (x *exchange) allows(method string) bool {
	if x.request.Method == method {
		return true
	}
	x.writer.Header().Set("Allow", method)
	x.hint(http.StatusMethodNotAllowed, "method_not_allowed", fmt.Sprintf("%s takes %s, not %.16s", x.request.URL.Path, method, x.request.Method))
	return false
}

// hint answers a request that is for none of the ways in.
func (x *exchange) hint(status int, name, detail string) {
	x.encode(failure{Error: name, Detail: detail})
	x.send(status)
}

func (x *exchange) encode(f failure) {
	x.buffer, _ = json.Marshal(f, jsontext.AllowInvalidUTF8(true)) // Strings and numbers always encode.
}
