package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Two ends may agree that a bulky payload or response follows its message as an
// attachment, in place of the stand-in that the message then holds. Neither has
// to read it to find its end, and whatever it holds cannot reach into the
// message. So only a hub need check it.
const (
	// attachmentMark can be nowhere in JSON.
	attachmentMark = 0
	bulkyBytes     = 2 << 10
)

// MethodAttachments says that its sender reads attachments. Any result says that the other end does too.
const MethodAttachments = "reach.session.attachments"

// IsBulky reports whether a payload or response travels as an attachment, where those are agreed.
func IsBulky(body jsontext.Value) bool { return len(body) > bulkyBytes }

// AppendAttachment appends body to the message that b ends with.
func AppendAttachment(b []byte, body jsontext.Value) []byte {
	return append(append(b, attachmentMark), body...)
}

// HasAttachment reports whether a message of ours has one.
func HasAttachment(frame []byte) bool {
	return IsBulky(frame) && bytes.IndexByte(frame, attachmentMark) >= 0
}

// attach makes body the payload or response of m, if it is fit to be.
func (d *Decoder) attach(body jsontext.Value, m *Message) {
	body = bytes.Trim(body, " \t\r\n")
	switch {
	case m.Fault != nil:
	case IsCall(m.Method):
		if fault := d.checkAttachment(body); fault == nil {
			m.Call.Payload, m.Call.Outline = body, d.outline(body)
		} else if m.Call.Refusal == nil {
			m.Call.Refusal = fault
		}
	case m.IsResponse && m.Error == nil:
		if m.Fault = d.checkAttachment(body); m.Fault == nil {
			m.Reply.Response = body
		}
	default:
		m.Fault = invalidRequest("only a call or a result may have an attachment")
	}
}

func (d *Decoder) checkAttachment(body jsontext.Value) *Error {
	if d.Trusting {
		return nil
	}
	return d.checkWhole(body, d.closeMode(), d.Depth)
}
