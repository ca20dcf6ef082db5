package wire

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// AppendRequest appends a request with encoded params. Id zero makes it a notification.
func AppendRequest(b []byte, id uint64, method string, params jsontext.Value) []byte {
	return append(append(beginRequest(b, id, method), params...), '}')
}

// AppendCall appends the request that carries call by one of the call methods.
func AppendCall(b []byte, id uint64, method string, call *Call) []byte {
	return append(AppendParams(beginRequest(b, id, method), method, call), '}')
}

// AppendParams appends the params that carry call by one of the call methods.
func AppendParams(b []byte, method string, call *Call) []byte {
	b = appendValue(b, `{"payload":`, call.Payload, "{}")
	if call.Meta != nil {
		b = append(append(b, `,"meta":`...), call.Meta...)
	}
	b = appendText(b, `,"service":`, call.Service)
	b = appendText(b, `,"operation":`, call.Operation)
	b = appendText(b, `,"capability":`, call.Capability)
	b = appendText(b, `,"version":`, call.Version)
	b = appendText(b, `,"request_id":`, call.RequestID)
	b = appendText(b, `,"session_id":`, call.SessionID)
	b = appendText(b, `,"idempotency_key":`, call.IdempotencyKey)
	b = appendText(b, `,"context":`, call.Context)
	b = appendText(b, `,"traceparent":`, call.Traceparent)
	if method != MethodInvoke { // A hub of the previous release would refuse the call.
		b = appendText(b, `,"tracestate":`, call.Tracestate)
	}
	b = appendMilliseconds(b, `,"timeout_ms":`, call.Timeout)
	if HasReply(method) {
		b = appendRouting(b, call)
	} else {
		b = appendText(b, `,"from":`, call.From)
		b = appendText(b, `,"trace_id":`, call.TraceID)
	}
	switch method {
	case MethodForward:
		b = call.Caller.Append(append(b, `,"caller":`...))
		if call.Narrowed {
			b = append(b, `,"narrowed":true`...)
		}
	case MethodDeliver:
		b = appendText(b, `,"instance":`, call.Instance)
		b = appendMilliseconds(b, `,"max_duration_ms":`, call.MaxDuration)
	}
	return append(b, '}')
}

// appendRouting appends the members that only a router reads.
func appendRouting(b []byte, call *Call) []byte {
	b = appendText(b, `,"region":`, call.Region)
	if call.Retry != nil {
		b = strconv.AppendInt(append(b, `,"retry":`...), int64(*call.Retry), 10)
	}
	if call.From == "" && call.Intent == "" && call.TraceID == "" && len(call.Hints) == 0 {
		return b
	}
	b = append(b, `,"policy_hint":`...)
	firstComma := len(b)
	b = appendText(b, `,"from":`, call.From)
	b = appendText(b, `,"intent":`, call.Intent)
	b = appendText(b, `,"trace_id":`, call.TraceID)
	for name, value := range call.Hints {
		b = append(append(appendQuoted(append(b, ','), name), ':'), value...)
	}
	b[firstComma] = '{'
	return append(b, '}')
}

// AppendResult appends the response with an encoded result.
func AppendResult(b []byte, id, result jsontext.Value) []byte {
	return append(append(beginResponse(b, id, `,"result":`), result...), '}')
}

// AppendReply appends the response whose result is reply.
func AppendReply(b []byte, id jsontext.Value, reply *Reply) []byte {
	return append(reply.Append(beginResponse(b, id, `,"result":`)), '}')
}

// AppendError appends the response that reports e.
func AppendError(b []byte, id jsontext.Value, e *Error) []byte {
	return append(e.Append(beginResponse(b, id, `,"error":`)), '}')
}

// AppendNotice appends a progress notification, or with no data a cancellation.
func AppendNotice(b []byte, id, data jsontext.Value) []byte {
	if data == nil {
		b = append(append(beginRequest(b, 0, MethodCancel), `{"id":`...), id...)
	} else {
		b = append(append(beginRequest(b, 0, MethodProgress), `{"id":`...), id...)
		b = append(append(b, `,"data":`...), data...)
	}
	return append(b, "}}"...)
}

// Append appends r as a JSON object, with its response byte for byte.
func (r *Reply) Append(b []byte) []byte {
	b = appendValue(b, `{"response":`, r.Response, "null")
	b = appendText(b, `,"trace_id":`, r.TraceID)
	b = appendText(b, `,"request_id":`, r.RequestID)
	b = appendText(b, `,"service":`, r.Service)
	b = appendText(b, `,"version":`, r.Version)
	b = appendText(b, `,"instance":`, r.Instance)
	b = appendText(b, `,"region":`, r.Region)
	b = appendText(b, `,"hub":`, r.Hub)
	b = strconv.AppendInt(append(b, `,"attempts":`...), int64(r.Attempts), 10)
	return append(b, '}')
}

// Append appends e as a JSON-RPC error object.
func (e *Error) Append(b []byte) []byte { return appendJSON(b, e) }

func beginRequest(b []byte, id uint64, method string) []byte {
	b = append(b, `{"jsonrpc":"2.0"`...)
	if id != 0 {
		b = strconv.AppendUint(append(b, `,"id":`...), id, 10)
	}
	return append(appendText(b, `,"method":`, method), `,"params":`...)
}

func beginResponse(b []byte, id jsontext.Value, member string) []byte {
	return append(append(append(b, `{"jsonrpc":"2.0","id":`...), id...), member...)
}

func appendValue(b []byte, member string, value jsontext.Value, ifEmpty string) []byte {
	if b = append(b, member...); len(value) == 0 {
		return append(b, ifEmpty...)
	}
	return append(b, value...)
}

func appendText(b []byte, member, value string) []byte {
	if value == "" {
		return b
	}
	return appendQuoted(append(b, member...), value)
}

func appendQuoted(b []byte, value string) []byte {
	start := len(b)
	b = append(append(append(b, '"'), value...), '"')
	if end, escaped := passText(b, start); end == len(b) && !escaped {
		return b
	}
	b, _ = jsontext.AppendQuote(b[:start], value) // Broken UTF-8 is replaced.
	return b
}

func appendMilliseconds(b []byte, member string, d time.Duration) []byte {
	if d <= 0 {
		return b
	}
	return strconv.AppendInt(append(b, member...), int64((d-1)/time.Millisecond+1), 10)
}

func appendJSON(b []byte, value any) []byte {
	encoded, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return append(b, "null"...)
	}
	return append(b, encoded...)
}
