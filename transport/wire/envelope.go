package wire

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendEnvelope appends what an endpoint of the [AgentProtocol] or a queue
// receives for call: {request_id, from, capability, payload}, the payload byte
// for byte. A queue outside that protocol is told the operation too. The
// operation's definition may be nil.
func (e *Endpoint) AppendEnvelope(b []byte, call *Call, operation *Capability) []byte {
	name, sharedID := call.Operation, call.Capability
	if operation != nil {
		name, sharedID = operation.Name, operation.SharedID
	}
	member := func(key, text string) {
		b, _ = jsontext.AppendQuote(append(b, key...), text) // Bytes that are not UTF-8 are replaced.
	}
	member(`{"request_id":`, call.RequestID)
	member(`,"from":`, call.From)
	member(`,"capability":`, cmp.Or(sharedID, name))
	if e.Protocol != AgentProtocol {
		member(`,"operation":`, name)
	}
	if len(call.Payload) == 0 {
		return append(b, `,"payload":null}`...)
	}
	return append(append(append(b, `,"payload":`...), call.Payload...), '}')
}
