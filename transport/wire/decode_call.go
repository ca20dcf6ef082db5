package wire

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxContextBytes fits two ids, each fully percent-encoded.
	maxContextBytes = 8 * MaxIDBytes
	maxHints        = 32
)

// readCall reads the params of a call method. It notes the first fault in
// call.Refusal and reads on, so that the refusal is audited with the call's names.
func (d *Decoder) readCall(method string, call *Call) {
	if d.beginObject() {
		d.readCallMembers(method, call)
	} else {
		call.refuse("params must be an object with service, operation and payload")
	}
	if call.Payload == nil {
		call.Payload = jsontext.Value("{}")
	}
	if call.Refusal == nil {
		call.Refusal = cmp.Or(d.checkDepth(call.Payload, d.Depth), d.checkDepth(call.Meta, d.Depth))
	}
}

func (d *Decoder) readCallMembers(method string, call *Call) {
	for name, ok := d.member(); ok; name, ok = d.member() {
		if string(name) == "policy_hint" {
			d.readHints(call)
			continue
		}
		if string(name) == "caller" && method != MethodInvoke {
			d.readCaller(call)
			continue
		}
		value := d.value()
		if d.readSharedMember(call, name, value) {
			continue
		}
		if method == MethodInvoke {
			// A misspelt idempotency_key or timeout_ms must not pass unnoticed.
			call.refuse("params has an unknown key %.64q; the keys are service, operation, capability, payload, policy_hint, "+
				"request_id, timeout_ms, retry, session_id, version, region, idempotency_key, context, traceparent and tracestate", name)
			continue
		}
		d.readHubMember(call, name, value)
	}
}

// readSharedMember reads a member that a client may send, or reports false.
func (d *Decoder) readSharedMember(call *Call, name []byte, value jsontext.Value) bool {
	switch string(name) {
	case "payload":
		call.Payload, call.Outline = value, d.outline(value)
	case "meta":
		call.Meta = value
	case "service":
		call.Service = d.word(call.checkText(name, value, MaxIDBytes))
	case "operation":
		call.Operation = d.word(call.checkText(name, value, MaxIDBytes))
	case "capability":
		call.Capability = d.word(call.checkText(name, value, MaxIDBytes))
	case "version":
		call.Version = d.word(call.checkText(name, value, MaxIDBytes))
	case "region":
		call.Region = d.word(call.checkText(name, value, MaxIDBytes))
	case "request_id":
		call.RequestID = d.id(call.checkText(name, value, MaxIDBytes))
	case "trace_id":
		call.TraceID = d.id(call.checkText(name, value, MaxIDBytes))
	case "session_id":
		call.SessionID = text(call.checkText(name, value, MaxIDBytes))
	case "idempotency_key":
		call.IdempotencyKey = text(call.checkText(name, value, MaxIDBytes))
	case "traceparent":
		call.Traceparent = text(call.checkText(name, value, MaxIDBytes))
	case "tracestate":
		call.Tracestate = text(call.checkText(name, value, MaxTracestateBytes))
	case "context":
		call.Context = text(call.checkText(name, value, maxContextBytes))
	case "timeout_ms":
		call.Timeout = time.Duration(call.checkCount(name, value)) * time.Millisecond
	case "retry":
		call.Retry = call.checkRetry(name, value)
	default:
		return false
	}
	return true
}

// readHubMember reads a member that only hubs send. It passes over unknown
// ones, so that adjacent releases interoperate.
func (d *Decoder) readHubMember(call *Call, name []byte, value jsontext.Value) {
	switch string(name) {
	case "from":
		call.From = d.word(value)
	case "instance":
		call.Instance = d.word(value)
	case "max_duration_ms":
		call.MaxDuration = time.Duration(call.checkCount(name, value)) * time.Millisecond
	case "narrowed":
		call.Narrowed = value.Kind() == 't'
	}
}

func (d *Decoder) readHints(call *Call) {
	if isNull := d.peek() == 'n'; !d.beginObject() {
		if !isNull {
			call.refuse("policy_hint must be an object")
		}
		return
	}
	for name, ok := d.member(); ok; name, ok = d.member() {
		switch value := d.value(); string(name) {
		case "from":
			call.From = d.word(call.checkText(name, value, MaxIDBytes))
		case "intent":
			call.Intent = d.word(call.checkText(name, value, MaxIDBytes))
		case "trace_id":
			call.TraceID = d.id(call.checkText(name, value, MaxIDBytes))
		default:
			if len(call.Hints) == maxHints || len(name) > MaxIDBytes || len(value) > MaxIDBytes {
				call.refuse("policy_hint may have %d members of up to %d bytes each", maxHints, MaxIDBytes)
				continue
			}
			if call.Hints == nil {
				call.Hints = map[string]jsontext.Value{}
			}
			call.Hints[string(name)] = value
		}
	}
}

func (c *Call) refuse(format string, args ...any) {
	if c.Refusal == nil {
		c.Refusal = Refuse(InvalidPayload, format, args...)
	}
}

// checkText returns value if it is a string within limit. Null means absent.
func (c *Call) checkText(name []byte, value jsontext.Value, limit int) jsontext.Value {
	switch kind := value.Kind(); {
	case kind == '"' && (len(value) <= limit || len(unquote(value)) <= limit):
		return value
	case kind != 'n':
		c.refuse("%s must be a string of up to %d bytes", name, limit)
	}
	return nil
}

func (c *Call) checkCount(name []byte, value jsontext.Value) int {
	n, ok := count(value)
	if ok {
		return n
	}
	if value.Kind() != 'n' {
		c.refuse("%s must be a number, zero or more", name)
	}
	return 0
}

func (c *Call) checkRetry(name []byte, value jsontext.Value) *int {
	switch value.Kind() {
	case 'n':
		return nil
	case 't':
		return new(1)
	case 'f':
		return new(0)
	default:
		return new(c.checkCount(name, value))
	}
}
