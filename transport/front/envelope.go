package front

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// envelopeReader reads the flat envelope of /route. It rewrites the small
// members as the params of an invocation, so that both forms pass the same
// checks, and leaves the payload where it is.
type envelopeReader struct {
	source        bytes.Buffer
	tokens        jsontext.Decoder
	name          []byte
	params, hints []byte
	payload       jsontext.Value
}

// read fills call with what can be made out, and notes the first fault in call.Refusal.
func (r *envelopeReader) read(decoder *wire.Decoder, body []byte, call *wire.Call) {
	r.params, r.hints, r.payload = append(r.params[:0], '{'), r.hints[:0], nil
	refusal := r.readMembers(body)
	r.params = append(append(r.params, `"policy_hint":{`...), bytes.TrimSuffix(r.hints, []byte(","))...)
	r.params = append(r.params, "}}"...)
	decoder.DecodeCall(r.params, call)
	// Headers are read later: a request id that is inherited must not become the key.
	call.IdempotencyKey = cmp.Or(call.IdempotencyKey, call.RequestID)
	if r.payload != nil {
		call.Payload = r.payload
	}
	call.Refusal = cmp.Or(refusal, call.Refusal, wire.CheckDepth(call.Payload, decoder.Depth))
	if call.Refusal == nil && call.Capability == "" {
		call.Refusal = wire.Refuse(wire.InvalidPayload, "target_capability is missing; give a shared id or SERVICE.OPERATION")
	}
}

func (r *envelopeReader) readMembers(body []byte) (refusal *wire.Error) {
	r.source = *bytes.NewBuffer(body) // A decoder reads a bytes.Buffer in place.
	r.tokens.Reset(&r.source)
	if token, err := r.tokens.ReadToken(); err != nil || token.Kind() != '{' {
		return unreadable(body)
	}
	for r.tokens.PeekKind() == '"' {
		name, err := r.tokens.ReadValue()
		if err != nil {
			return unreadable(body)
		}
		r.name, _ = jsontext.AppendUnquote(r.name[:0], name) // The decoder has validated it.
		value, err := r.tokens.ReadValue()
		if err != nil {
			return unreadable(body)
		}
		if !r.keep(value) && refusal == nil {
			refusal = wire.Refuse(wire.InvalidPayload, "the envelope has an unknown key %.64q; the keys are target_capability, payload, request_id, "+
				"from, timeout_ms, retry, context, session_id, idempotency_key, trace_id, intent, version and region", r.name)
		}
	}
	_, unclosed := r.tokens.ReadToken()
	if _, err := r.tokens.ReadToken(); unclosed != nil || !errors.Is(err, io.EOF) {
		return unreadable(body)
	}
	return refusal
}

// keep files the value of the member just named, or reports false.
func (r *envelopeReader) keep(value jsontext.Value) bool {
	switch string(r.name) {
	case "payload":
		r.payload = value
	case "target_capability":
		r.params = appendMember(r.params, []byte("capability"), value)
	case "from", "intent":
		r.hints = appendMember(r.hints, r.name, value)
	case "request_id", "timeout_ms", "retry", "context", "session_id", "idempotency_key", "trace_id", "version", "region":
		r.params = appendMember(r.params, r.name, value)
	default:
		return false
	}
	return true
}

func appendMember(b, name []byte, value jsontext.Value) []byte {
	b = append(append(append(b, '"'), name...), `":`...)
	return append(append(b, value...), ',')
}

func unreadable(body []byte) *wire.Error {
	return cmp.Or(wire.CheckJSON(body, 0), wire.Refuse(wire.InvalidPayload, "the body must be a JSON object with target_capability and payload"))
}
