package front

import (
	"net/http"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

var nullID = jsontext.Value("null")

func (x *exchange) serveRPC() {
	if refusal := x.admit(ViaRPC); refusal != nil {
		x.refuseRPC(nullID, refusal)
		return
	}
	defer x.visit.Close()
	body, refusal := x.readBody()
	if refusal != nil {
		x.refuseUnread(body, refusal)
		return
	}

	var notify func([]byte)
	events := x.acceptedEvents()
	if events != nil {
		notify = events.progress
	}
	service := rpc.Service{Calls: x.calls, Methods: &x.visit, Limits: x.config.Limits}
	x.buffer = rpc.Exchange(x.request.Context(), service, &x.decoder, body, x.buffer, notify)
	if refusal := x.visit.Hold.Cover(len(x.buffer)); refusal != nil {
		x.buffer = wire.AppendError(nil, nullID, refusal)
	}
	switch {
	case len(x.buffer) == 0:
		x.writer.WriteHeader(http.StatusNoContent)
	case events != nil:
		events.finish(x.buffer)
	default:
		x.send(http.StatusOK)
	}
}

// refuseUnread has the session record a message of which at most the start was read.
func (x *exchange) refuseUnread(start []byte, refusal *wire.Error) {
	var m wire.Message
	x.decoder.DecodeStart(start, x.config.Limits.MessageBytes, &m)
	m.Call.Refusal = refusal
	if _, err := x.Handle(x.request.Context(), &m.Call); err != nil {
		refusal = wire.Classify(err)
	}
	x.refuseRPC(m.ID, refusal)
}

// refuseRPC answers with a JSON-RPC error under the error's own HTTP status.
func (x *exchange) refuseRPC(id jsontext.Value, e *wire.Error) {
	x.buffer = wire.AppendError(x.buffer, id, e)
	x.sendFailure(e)
}
