package rpc

import (
	"bytes"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/budget"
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
	ctx     taskContext
	caller  budget.Identity // whose turn its answer waits for, on a connection that callers share
	hold    budget.Hold
	slot    int // in inbound.tasks
}

var messages = sync.Pool{New: func() any { return new(wire.Message) }}

func newMessage() *wire.Message { return messages.Get().(*wire.Message) }

// inbound holds the running tasks.
type inbound struct {
	mu    sync.Mutex
	tasks []*task
	// idle hands a task to a waiting worker, whose stack has already grown. Nil dismisses one.
	idle    chan *task
	workers int
	dismiss *time.Timer
}

func (in *inbound) add(c *Conn, m *wire.Message, account *budget.Account) *task {
	t := &task{message: m, id: m.ID, conn: c, hold: budget.Hold{Account: account}}
	if c.server.Account == nil {
		t.caller = budget.CallerOf(&m.Call)
	}
	in.mu.Lock()
	t.slot = len(in.tasks)
	in.tasks = append(in.tasks, t)
	in.mu.Unlock()
	return t
}

func (in *inbound) remove(t *task) {
	t.ctx.cancel()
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
			t.ctx.cancel()
		}
	}
}

// cancelAll follows the last start.
func (in *inbound) cancelAll() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, t := range in.tasks {
		t.ctx.cancel()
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

// start runs m, which came in size bytes, beside the reader. Past a limit the reader itself
// gives the refusal, which slows a flooding client to the pace at which it reads.
func (c *Conn) start(m *wire.Message, size int) {
	t := c.inbound.add(c, m, c.server.accountOf(m))
	if !c.server.admit(m, &t.hold, size) {
		c.refuse(t, size)
		return
	}
	select {
	case c.inbound.idle <- t:
	default:
		c.inbound.hire()
		c.running.Go(func() {
			for next := t; next != nil; next = <-c.inbound.idle {
				c.run(next)
			}
		})
	}
}

func (c *Conn) run(t *task) {
	var r response
	c.server.answer(&t.ctx, t.message, t, t.hold.Account, &r)
	c.respond(t, &r)
	c.inbound.remove(t)
}

func (c *Conn) refuse(t *task, size int) {
	var r response
	overloaded := t.message.Fault.Reason == wire.Overloaded
	c.server.answer(&t.ctx, t.message, t, nil, &r)
	c.respondAtOnce(t.id, &r)
	if c.inbound.remove(t); overloaded {
		c.pace(size)
	}
}

// pace slows the reader of a client that is refused again and again, unless others wait for its replies.
func (c *Conn) pace(size int) {
	if c.outbound.count() == 0 {
		c.server.Account.Pace(size, c.Done())
	}
}
