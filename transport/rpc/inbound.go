package rpc

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// workerLife is how often idle workers are dismissed.
const workerLife = time.Second

// task is one request that the other end has sent.
type task struct {
	// message goes back to the pool when the task ends. The rest may be used later, by a late report.
	message *wire.Message
	id      jsontext.Value
	conn    *Conn
	ctx     context.Context
	cancel  context.CancelFunc
	slot    int // in inbound.tasks
}

var messages = sync.Pool{New: func() any { return new(wire.Message) }}

func newMessage() *wire.Message { return messages.Get().(*wire.Message) }

// Report sends progress to the task's caller.
func (t *task) Report(data jsontext.Value) {
	if t.id == nil || t.ctx.Err() != nil {
		return
	}
	if b, ok := t.conn.beginAnswer(len(data)); ok {
		t.conn.outbox.commit(wire.AppendNotice(b, t.id, orNull(data)))
	}
}

// inbound holds the running tasks.
type inbound struct {
	mu    sync.Mutex
	tasks []*task
	// idle hands a task to a waiting worker, whose stack has already grown. Nil dismisses one.
	idle    chan *task
	workers int
	dismiss *time.Timer
}

func (in *inbound) add(c *Conn, m *wire.Message) *task {
	t := &task{message: m, id: m.ID, conn: c}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	in.mu.Lock()
	t.slot = len(in.tasks)
	in.tasks = append(in.tasks, t)
	in.mu.Unlock()
	return t
}

func (in *inbound) remove(t *task) {
	t.cancel()
	in.mu.Lock()
	last := len(in.tasks) - 1
	in.tasks[t.slot], in.tasks[last].slot = in.tasks[last], t.slot
	in.tasks[last] = nil
	in.tasks = in.tasks[:last]
	in.mu.Unlock()
	*t.message = wire.Message{}
	messages.Put(t.message)
}

func (in *inbound) count() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.tasks)
}

// cancel searches, because cancelling is rare and indexing would tax every call.
func (in *inbound) cancel(id jsontext.Value) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, t := range in.tasks {
		if id != nil && bytes.Equal(t.id, id) {
			t.cancel()
		}
	}
}

// cancelAll follows the last start.
func (in *inbound) cancelAll() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, t := range in.tasks {
		t.cancel()
	}
	if in.dismiss != nil {
		in.dismiss.Stop()
		in.dismiss = nil
	}
	close(in.idle)
}

// hire counts a new worker, and sees to it that idle ones are dismissed.
func (in *inbound) hire() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.workers++
	if in.dismiss == nil {
		in.dismiss = time.AfterFunc(workerLife, in.dismissIdle)
	}
}

func (in *inbound) dismissIdle() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.dismiss == nil {
		return // The connection has ended.
	}
	for in.workers > 0 {
		select {
		case in.idle <- nil:
			in.workers--
		default:
			in.dismiss.Reset(workerLife)
			return
		}
	}
	in.dismiss = nil
}

// start runs m beside the reader. Past the limit the reader itself gives the
// refusal, which slows a flooding client to the pace at which it reads.
func (c *Conn) start(m *wire.Message) {
	t := c.inbound.add(c, m)
	if !c.server.admit(m) {
		c.run(t, false)
		return
	}
	select {
	case c.inbound.idle <- t:
	default:
		c.inbound.hire()
		c.running.Go(func() {
			for next := t; next != nil; next = <-c.inbound.idle {
				c.run(next, true)
			}
		})
	}
}

func (c *Conn) run(t *task, admitted bool) {
	var r response
	c.server.answer(t.ctx, t.message, t, &r)
	c.respond(t.id, &r, admitted)
	c.inbound.remove(t)
}

// respond answers unless id is nil. An admitted request keeps its place while
// the answer waits for room, and frees it before the other end can send another.
func (c *Conn) respond(id jsontext.Value, r *response, admitted bool) {
	var b []byte
	var ok bool
	if id != nil {
		b, ok = c.beginAnswer(r.size())
	}
	if admitted {
		c.server.release()
	}
	if ok {
		c.outbox.commit(r.append(b, id))
	}
}

// beginAnswer is outbox.begin for what the other end has asked for. If it
// lets too much of that pile up, the connection ends.
func (c *Conn) beginAnswer(size int) ([]byte, bool) {
	b, err := c.outbox.begin(context.Background(), size)
	if errors.Is(err, errSlowReader) {
		c.abort(err)
	}
	return b, err == nil
}

// receiveArray starts the requests of a JSON-RPC array, which are answered together.
func (c *Conn) receiveArray(decoder *wire.Decoder, frames []jsontext.Value) {
	if refusal := c.server.checkArray(frames); refusal != nil {
		c.respond(null, &response{err: refusal}, false)
		return
	}
	var tasks []*task
	group := c.server.newGroup()
	for _, frame := range frames {
		m := newMessage()
		if decoder.Decode(frame, m); !c.receiveControl(m) {
			t := c.inbound.add(c, m)
			tasks = append(tasks, t)
			group.start(t.ctx, m, t)
		}
	}
	finish := func() {
		var b []byte
		var ok bool
		answer := group.appendArray(nil)
		if answer != nil {
			b, ok = c.beginAnswer(len(answer))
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
		return
	}
	// The wait takes a place of its own, or a client that reads nothing could pile
	// waits up. It is never refused one, since the reader must not wait for handlers.
	c.server.inFlight.Add(1)
	c.running.Go(finish)
}
