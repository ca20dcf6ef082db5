package rpc

import (
	"context"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// attachments says what the two ends have agreed. One that offers must read them before it hears the answer.
type attachments struct{ reads, sends atomic.Bool }

func (a *attachments) agree() {
	a.reads.Store(true)
	a.sends.Store(true)
}

// OfferAttachments has bulky values travel as attachments from now on, unless the other end refuses.
// It asks within the connection, where no proxy can leave the two ends at odds.
func (c *Conn) OfferAttachments(ctx context.Context) {
	c.attachments.reads.Store(true)
	if c.Request(ctx, wire.MethodAttachments, nil, nil) == nil {
		c.attachments.agree()
	}
}

// Attaches reports whether a payload or response would travel as an attachment.
func (c *Conn) Attaches(body jsontext.Value) bool {
	return wire.IsBulky(body) && c.attachments.sends.Load()
}

func (c *Conn) appendCall(b []byte, id uint64, method string, call *wire.Call) []byte {
	if !c.Attaches(call.Payload) {
		return wire.AppendCall(b, id, method, call)
	}
	bare := *call
	bare.Payload = nil
	return wire.AppendAttachment(wire.AppendCall(b, id, method, &bare), call.Payload)
}

func (c *Conn) appendResponse(b []byte, id jsontext.Value, r *response) []byte {
	var bare response
	var body jsontext.Value
	switch {
	case r.err == nil && c.Attaches(r.result):
		body, bare.result = r.result, null
	case r.err == nil && c.Attaches(r.reply.Response):
		bare.reply = r.reply
		body, bare.reply.Response = r.reply.Response, nil
	default:
		return r.append(b, id)
	}
	return wire.AppendAttachment(bare.append(b, id), body)
}
