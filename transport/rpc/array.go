package rpc

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
)

// receiveArray starts the requests of a JSON-RPC array of size bytes, which are answered together.
func (c *Conn) receiveArray(decoder *wire.Decoder, frames []jsontext.Value, size int) {
	if refusal := c.server.checkArray(frames); refusal != nil {
		c.respondAtOnce(null, &response{err: refusal})
		return
	}
	var tasks []*task
	group := c.server.newGroup(c.server.Account)
	noRoom := group.hold.Add(size)
	for _, frame := range frames {
		m := newMessage()
		if decoder.Decode(frame, m); !c.receiveControl(m) {
			if m.Fault == nil {
				m.Fault = noRoom
			}
			t := c.inbound.add(c, m, c.server.Account)
			tasks = append(tasks, t)
			group.start(&t.ctx, m, t)
		}
	}
	finish := func() {
		defer group.hold.Release()
		var b []byte
		var ok bool
		answer := group.appendArray(nil)
		if answer != nil {
			_ = group.hold.Cover(len(answer)) // Only refusals are not covered yet, and they must go out.
			b, ok = c.beginAnswer(budget.Identity{}, &group.hold, len(answer))
		}
		if group.started {
			c.server.release()
		}
		if ok {
			c.outbox.commit(append(b, answer...))
		}
		for _, t := range tasks {
			c.inbound.remove(t)
		}
	}
	if !group.started {
		finish()
		c.pace(size + len(tasks)*wire.CallBytes)
		return
	}
	// The wait takes a place of its own, or a client that reads nothing could pile
	// waits up. It is never refused one, since the reader must not wait for handlers.
	c.server.inFlight.Add(1)
	c.running.Go(finish)
}
