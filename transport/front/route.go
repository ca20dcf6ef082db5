package front

import (
	"cmp"
	"net/http"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// failure is the flat form of an error.
type failure struct {
	OK           bool          `json:"ok"`
	Error        string        `json:"error"`
	Detail       string        `json:"detail"`
	RequestID    string        `json:"request_id,omitempty"`
	Executed     wire.Executed `json:"executed,omitempty"`
	TraceID      string        `json:"trace_id,omitempty"`
	Region       string        `json:"region,omitempty"`
	Rule         string        `json:"rule,omitempty"`
	ApprovalID   string        `json:"approval_id,omitempty"`
	Pointer      string        `json:"pointer,omitempty"`
	RetryAfterMS int64         `json:"retry_after_ms,omitzero"`
	Status       int           `json:"status,omitzero"`
}

func (x *exchange) serveRoute() {
	if refusal := x.admit(ViaRoute); refusal != nil {
		x.failRoute(refusal, nil)
		return
	}
	defer x.visit.Close()
	call := new(wire.Call)
	body, refusal := x.readBody()
	x.envelope.read(&x.decoder, body, call)
	call.Refusal = cmp.Or(refusal, call.Refusal)

	events := x.acceptedEvents()
	if events != nil {
		call.Progress = wire.ProgressFunc(func(data jsontext.Value) { events.progress(data) })
	}
	reply, err := x.Handle(x.request.Context(), call)
	if err != nil {
		e := wire.Classify(err)
		e.RequestID = cmp.Or(e.RequestID, call.RequestID)
		x.failRoute(e, events)
		return
	}
	x.buffer = appendSuccess(x.buffer, &reply)
	if events != nil {
		events.finish(x.buffer)
		return
	}
	x.send(http.StatusOK)
}

// failRoute gives e its HTTP status, unless progress has already gone out under 200.
func (x *exchange) failRoute(e *wire.Error, events *eventStream) {
	if e.Reason == wire.ServiceNotFound {
		e.Reason = wire.NoAvailableAgent
	}
	x.encode(failure{
		Error: string(e.Reason), Detail: e.Message, RequestID: e.RequestID, Executed: e.Executed, TraceID: e.TraceID,
		Region: e.Region, Rule: e.Rule, ApprovalID: e.ApprovalID, Pointer: e.Pointer, RetryAfterMS: e.RetryAfterMS, Status: e.Status,
	})
	if events != nil && events.stopProgress() {
		events.finish(x.buffer)
		return
	}
	x.sendFailure(e)
}

func appendSuccess(b []byte, reply *wire.Reply) []byte {
	b, _ = jsontext.AppendQuote(append(b, `{"ok":true,"request_id":`...), reply.RequestID) // Broken UTF-8 is replaced.
	return append(append(append(b, `,"response":`...), reply.Response...), '}')
}
