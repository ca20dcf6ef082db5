package wire

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// scannerDepth is the deepest nesting that jsontext reads.
const scannerDepth = 10000

// Decoder reads JSON-RPC messages in one pass, leaving payloads as slices of
// the frame. It is not safe for concurrent use.
type Decoder struct {
	// Depth bounds the nesting of payloads and results. Zero says that the
	// sender is a hub, whose messages need no checking.
	Depth int
	// Trusting says that the sender is this end's own hub, which has read each
	// payload already. They are then only measured.
	Trusting bool
	// Attachments says that the sender has agreed on them.
	Attachments bool
	// ExpectsReply says whether the result with this id is a [Reply]. It may be nil.
	ExpectsReply func(id jsontext.Value) bool

	scanner
	// lastCaller serves again while another region names the same.
	lastCaller *Caller
}

// Split returns the messages of a JSON-RPC array, or false if frame is not
// one. It stops at the first message past limit.
func Split(frame []byte, limit int) (messages []jsontext.Value, isArray bool) {
	if jsontext.Value(frame).Kind() != '[' {
		return nil, false
	}
	var s scanner
	s.reset(frame, lenient)
	for _, s.err = s.tokens.ReadToken(); s.err == nil && s.peek() != ']'; {
		if messages = append(messages, s.value()); len(messages) > limit {
			return messages, s.err == nil
		}
	}
	if s.err == nil {
		_, s.err = s.tokens.ReadToken()
	}
	return messages, s.finish() == nil
}

// Decode reads frame into m.
func (d *Decoder) Decode(frame []byte, m *Message) {
	var body []byte
	if d.Attachments {
		frame, body, _ = bytes.Cut(frame, []byte{attachmentMark})
	}
	if d.plain.trusting = d.Trusting; d.decode(frame, m, quick) != nil {
		d.decodeClosely(frame, m)
	}
	if body != nil {
		d.attach(body, m)
	}
}

// closeMode is how to read what is not plain. A hub has checked what it sends.
func (d *Decoder) closeMode() strictness {
	if d.Depth == 0 {
		return lenient
	}
	return strict
}

func (d *Decoder) decodeClosely(frame []byte, m *Message) {
	err := d.decode(frame, m, d.closeMode())
	if err == nil {
		return
	}
	// Duplicate keys and broken UTF-8 leave the structure readable.
	switch {
	case d.decode(frame, m, lenient) == nil:
		m.Fault = refusedJSON(err)
		if m.ID != nil {
			m.ID = answerable(m.ID)
		}
	case CheckDepth(frame, scannerDepth) != nil:
		m.ID, m.Fault = answerable(m.ID), tooDeep(cmp.Or(d.Depth, scannerDepth))
	default:
		m.Fault = Refuse(InvalidPayload, "the message is not valid JSON: %s", describe(err)).WithCode(CodeParseError)
		if !m.IsResponse {
			m.ID = jsontext.Value("null")
		}
	}
}

func isID(id jsontext.Value) bool {
	kind := id.Kind()
	return (kind == '"' || kind == '0' || kind == 'n') && len(id) <= MaxIDBytes
}

// answerable returns an id that was read leniently if it is safe to send back, or else null.
func answerable(id jsontext.Value) jsontext.Value {
	if isID(id) && id.IsValid() {
		return id
	}
	return jsontext.Value("null")
}

// DecodeStart reads what it can from the first bytes of a message that was too long.
func (d *Decoder) DecodeStart(start []byte, limit int, m *Message) {
	// The first digits of an id would name another request.
	_ = d.decode(bytes.TrimRight(start, "0123456789"), m, lenient) // Always cut short.
	m.ID, m.Fault = answerable(m.ID), MessageTooLarge(limit)
}

// DecodeCall reads the params of one invocation. Faults go to call.Refusal.
func (d *Decoder) DecodeCall(params jsontext.Value, call *Call) {
	d.decodeParams(params, MethodInvoke, call)
}

func (d *Decoder) decodeParams(params jsontext.Value, method string, call *Call) {
	var err error
	for _, mode := range [...]strictness{quick, d.closeMode()} {
		*call = Call{}
		d.reset(params, mode)
		d.readCall(method, call)
		if err = d.finish(); err == nil || len(params) == 0 {
			return
		}
	}
	call.Refusal = refusedJSON(err)
}

func (d *Decoder) decode(frame []byte, m *Message, mode strictness) error {
	*m = Message{}
	d.reset(frame, mode)
	if !d.beginObject() {
		m.ID, m.Fault = jsontext.Value("null"), invalidRequest("a message must be a JSON object")
		return d.finish()
	}
	var versioned, callRead, replyRead bool
	for name, ok := d.member(); ok; name, ok = d.member() {
		switch string(name) {
		case "jsonrpc":
			versioned = string(d.value()) == `"2.0"`
		case "id":
			m.ID = d.value()
		case "method":
			m.Method = d.word(d.value())
		case "params":
			if callRead = IsCall(m.Method); callRead {
				d.readCall(m.Method, &m.Call)
			} else {
				m.Params = d.value()
			}
		case "result":
			m.IsResponse = true
			if replyRead = d.expectsReply(m.ID); replyRead {
				d.readReply(&m.Reply)
			} else {
				m.Reply.Response = d.value()
			}
		case "error":
			m.IsResponse = true
			if m.Error = d.value(); m.Error.Kind() == 'n' {
				m.Error = nil
			}
		default:
			d.value()
		}
	}
	if err := d.finish(); err != nil {
		return err
	}

	// Members may come in any order; the unusual ones cost a second pass.
	switch {
	case m.IsResponse && !replyRead && m.Reply.Response != nil && d.expectsReply(m.ID):
		d.reset(m.Reply.Response, mode)
		d.readReply(&m.Reply)
	case IsCall(m.Method) && !callRead:
		d.decodeParams(m.Params, m.Method, &m.Call)
	}
	m.Fault = d.check(m, versioned)
	return nil
}

func (d *Decoder) expectsReply(id jsontext.Value) bool {
	return id != nil && d.ExpectsReply != nil && d.ExpectsReply(id)
}

func (d *Decoder) check(m *Message, versioned bool) *Error {
	if m.ID != nil && !isID(m.ID) {
		m.ID = jsontext.Value("null")
		return invalidRequest("id must be a number or a short string")
	}
	switch {
	case m.IsResponse && m.Method == "":
		if m.Error == nil && m.Reply.Response == nil {
			return invalidRequest("a response needs a result or an error")
		}
		return cmp.Or(d.checkDepth(m.Reply.Response, d.Depth), d.checkDepth(m.Error, d.Depth))
	case m.Method == "" || !versioned || m.IsResponse:
		m.IsResponse = false
		if m.ID == nil {
			m.ID = jsontext.Value("null")
		}
		return invalidRequest(`a request needs "jsonrpc":"2.0" and a "method", and has no "result" or "error"`)
	default:
		return nil
	}
}

func (d *Decoder) readReply(reply *Reply) {
	if !d.beginObject() {
		return
	}
	for name, ok := d.member(); ok; name, ok = d.member() {
		switch value := d.value(); string(name) {
		case "response":
			reply.Response = value
		case "trace_id":
			reply.TraceID = d.id(value)
		case "request_id":
			reply.RequestID = d.id(value)
		case "service":
			reply.Service = d.word(value)
		case "version":
			reply.Version = d.word(value)
		case "instance":
			reply.Instance = d.word(value)
		case "region":
			reply.Region = d.word(value)
		case "hub":
			reply.Hub = d.word(value)
		case "attempts":
			reply.Attempts, _ = count(value)
		}
	}
}

func invalidRequest(message string) *Error {
	return Refuse(InvalidPayload, "%s", message).WithCode(CodeInvalidRequest)
}

func refusedJSON(err error) *Error {
	e := Refuse(InvalidPayload, "the JSON is not acceptable: %s", describe(err))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && len(syntax.JSONPointer) <= MaxIDBytes {
		e.Pointer = string(syntax.JSONPointer)
	}
	return e
}

func describe(err error) string {
	if errors.Is(err, io.EOF) {
		return "it is empty"
	}
	return err.Error()
}
