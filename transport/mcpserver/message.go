package mcpserver

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// The error codes that MCP adds to those in wire.
const (
	codeInvalidParams     = -32602
	codeNoResource        = -32002 // Before 2026-07-28, which uses codeInvalidParams.
	codeHeaderMismatch    = -32020
	codeMissingCapability = -32021
	codeUnknownRevision   = -32022
)

// envelopeDepth is how far below the top of a frame a call's arguments can lie.
const envelopeDepth = 4

// message is a request, a notification, or the answer to a request of the server's.
type message struct {
	raw, id, params jsontext.Value
	method          string
	// meta is the _meta of params.
	meta jsontext.Value
}

func (m *message) isRequest() bool { return m.id != nil && m.method != "" }

// fault is a JSON-RPC error.
type fault struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

func faultf(code int, format string, args ...any) *fault {
	return &fault{Code: code, Message: fmt.Sprintf(format, args...)}
}

// readFrame splits a line or a body into its messages.
func readFrame(frame []byte, limits wire.Limits) (messages []*message, isBatch bool, refusal *wire.Error) {
	frame = bytes.TrimSpace(bytes.TrimPrefix(frame, []byte("\uFEFF")))
	if refusal := wire.CheckJSON(frame, limits.JSONDepth+envelopeDepth); refusal != nil {
		return nil, false, refusal.WithCode(wire.CodeParseError)
	}
	values, isBatch := wire.Split(frame, limits.BatchCalls)
	if !isBatch {
		values = []jsontext.Value{frame}
	} else if len(values) == 0 || len(values) > limits.BatchCalls {
		return nil, true, wire.Refuse(wire.InvalidPayload, "an array holds 1 to %d messages (limits.batch_calls)", limits.BatchCalls).WithCode(wire.CodeInvalidRequest)
	}
	for _, value := range values {
		m, ok := readMessage(value)
		if !ok {
			return nil, isBatch, wire.Refuse(wire.InvalidPayload,
				`a message is an object with "jsonrpc": "2.0", a method, params that are an object, and an id that is a string or number`).WithCode(wire.CodeInvalidRequest)
		}
		messages = append(messages, m)
	}
	return messages, isBatch, nil
}

func readMessage(value jsontext.Value) (m *message, ok bool) {
	m = &message{raw: value, params: emptyObject}
	var versioned, isAnswer bool
	for name, value := range wire.Members(value) {
		switch string(name) {
		case "jsonrpc":
			versioned = text(value) == "2.0"
		case "id":
			m.id = value
		case "method":
			m.method = text(value)
		case "params":
			if value.Kind() != 'n' {
				m.params = value
			}
		case "result", "error":
			isAnswer = true
		}
	}
	m.meta = member(m.params, "_meta")
	goodID := m.id == nil || m.id.Kind() == '"' || m.id.Kind() == '0'
	return m, versioned && (isAnswer && m.method == "" || m.method != "" && goodID && m.params.Kind() == '{')
}

func envelope(id jsontext.Value) object { return object(`{"jsonrpc":"2.0"`).with("id", id) }

func notification(method string, params jsontext.Value) jsontext.Value {
	return envelope(nil).with("method", quote(method)).with("params", params).done()
}

func failure(id jsontext.Value, err any) jsontext.Value {
	return envelope(id).with("error", encode(err)).done()
}

// appendLine adds a message on one line. JSON has line breaks only between tokens, so no value changes.
func appendLine(b []byte, message jsontext.Value) []byte {
	if bytes.IndexByte(message, '\n') < 0 && bytes.IndexByte(message, '\r') < 0 {
		return append(append(b, message...), '\n')
	}
	for part := range bytes.FieldsFuncSeq(message, func(r rune) bool { return r == '\n' || r == '\r' }) {
		b = append(b, part...)
	}
	return append(b, '\n')
}
