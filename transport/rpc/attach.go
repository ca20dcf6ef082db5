package rpc

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// Attaching is a [Framer] whose two ends may have agreed on attachments.
type Attaching interface{ Attaches() bool }

// Attaches reports whether a payload or response would travel as an attachment.
func (c *Conn) Attaches(body jsontext.Value) bool { return c.attaches && wire.IsBulky(body) }

func (c *Conn) appendCall(b []byte, id uint64, method string, call *wire.Call) []byte {
	if !c.Attaches(call.Payload) {
		return wire.AppendCall(b, id, method, call)
	}
	bare := *call
	bare.Payload = nil
	return wire.AppendAttachment(wire.AppendCall(b, id, method, &bare), call.Payload)
}

func (c *Conn) appendResponse(b []byte, id jsontext.Value, r *response) []byte {
	body := &r.reply.Response
	if r.result != nil {
		body = &r.result
	}
	if r.err != nil || !c.Attaches(*body) {
		return r.append(b, id)
	}
	attachment := *body
	*body = null
	return wire.AppendAttachment(r.append(b, id), attachment)
}
