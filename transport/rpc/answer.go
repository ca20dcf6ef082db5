package rpc

import (
	"context"
	"errors"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// respond answers an admitted request, unless it has no id. The request keeps its
// place while the answer waits for room, and frees it before the other end can send another.
func (c *Conn) respond(t *task, r *response) {
	if t.id == nil {
		c.server.release()
		t.hold.Release()
		return
	}
	if refusal := t.hold.Cover(r.size()); refusal != nil {
		if *r = (response{err: refusal}); c.outbox.stalled() {
			c.abort(errSlowReader)
		}
	}
	b, ok := c.beginAnswer(t.caller, &t.hold, r.size())
	if running := c.server.release(); ok {
		c.send(c.appendResponse(b, t.id, r), running == 0)
	}
}

// respondAtOnce is respond for the reader, whose answers hold no place.
func (c *Conn) respondAtOnce(id jsontext.Value, r *response) {
	if id == nil {
		return
	}
	if b, ok := c.beginAside(budget.Identity{}, c.server.Account, r.size()); ok {
		c.outbox.commit(r.append(b, id))
	}
}

// Report sends progress to the task's caller.
func (t *task) Report(data jsontext.Value) {
	if t.id == nil || t.ctx.Err() != nil {
		return
	}
	if b, ok := t.conn.beginAside(t.caller, t.hold.Account, envelopeBytes+len(data)); ok {
		t.conn.outbox.commit(wire.AppendNotice(b, t.id, orNull(data)))
	}
}

// beginAside is beginAnswer for a message that goes out even if account has no room for it.
func (c *Conn) beginAside(who budget.Identity, account *budget.Account, size int) ([]byte, bool) {
	hold := budget.Hold{Account: account}
	hold.TryAdd(size)
	return c.beginAnswer(who, &hold, size)
}

// beginAnswer is outbox.begin for what the other end has asked for, and passes
// hold on to the outbox. If too much of that piles up, the connection ends.
func (c *Conn) beginAnswer(who budget.Identity, hold *budget.Hold, size int) ([]byte, bool) {
	s := sender{who: who, answerBytes: size, uncounted: hold.Account != nil && hold.Empty()}
	b, err := c.outbox.begin(context.Background(), s)
	if err != nil {
		if hold.Release(); errors.Is(err, errSlowReader) {
			c.abort(err)
		}
		return nil, false
	}
	if c.outbox.queued.owe(hold.Account, hold.Pass(size)); s.uncounted {
		c.outbox.queued.uncounted += size
	}
	return b, true
}
