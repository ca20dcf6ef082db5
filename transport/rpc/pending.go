package rpc

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// progressBytes bounds the progress that waits for one slow caller.
	progressBytes = 16 << 20
	// progressOverhead is charged per report, so that tiny ones are bounded too.
	progressOverhead = 256
	// maxSpare bounds the finished requests that a connection keeps for reuse.
	maxSpare = 1024
)

// outbound holds the requests that this end has sent.
type outbound struct {
	mu       sync.Mutex
	pending  map[uint64]*pending
	sequence uint64
	spare    []*pending
	// excess counts each caller's calls that came while the connection was full.
	excess map[budget.Identity]int
}

// pending is one request that awaits its answer. The reader hands over under
// outbound.mu and never waits for the caller.
type pending struct {
	id     uint64
	method string
	wake   chan struct{}
	// alarm signals wake at ringsAt. It is left running when the answer comes,
	// and the next request keeps it unless it must wake sooner.
	alarm   *time.Timer
	ringsAt time.Time
	armed   atomic.Bool

	done     bool
	lost     bool // the connection ended first
	reply    wire.Reply
	err      error
	progress []jsontext.Value
	backlog  int // bytes of progress, which room counts
	room     wire.Room
	overrun  *wire.Error
}

func newPending() *pending {
	p := &pending{wake: make(chan struct{}, 1)}
	p.alarm = time.AfterFunc(time.Hour, func() {
		p.armed.Store(false)
		p.signal()
	})
	p.alarm.Stop()
	return p
}

// wakeBy has wake signalled at deadline, or before.
func (p *pending) wakeBy(deadline time.Time) {
	if !p.armed.Load() || p.ringsAt.After(deadline) {
		p.armed.Store(true)
		p.ringsAt = deadline
		p.alarm.Reset(time.Until(deadline))
	}
}

// signal may come late, from a reused timer: a woken caller checks for itself.
func (p *pending) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// wait returns on a signal, or once ended is closed. Without that it needs no select.
func (p *pending) wait(ended <-chan struct{}) {
	if ended == nil {
		<-p.wake
		return
	}
	select {
	case <-p.wake:
	case <-ended:
	}
}

// expectsReply reads what add put into an id: odd ones await a [wire.Reply].
func expectsReply(id jsontext.Value) bool { return id[len(id)-1]&1 == 1 }

// add also returns how many requests then await an answer.
func (o *outbound) add(method string, room wire.Room) (p *pending, running int) {
	o.mu.Lock()
	if last := len(o.spare) - 1; last >= 0 {
		p, o.spare = o.spare[last], o.spare[:last]
	} else {
		p = newPending()
	}
	o.sequence += 2
	p.id, p.method, p.room = o.sequence, method, room
	if wire.HasReply(method) {
		p.id--
	}
	o.pending[p.id] = p
	running = len(o.pending)
	o.mu.Unlock()
	return p, running
}

// crowd changes a caller's excess, and returns it.
func (o *outbound) crowd(who budget.Identity, change int) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.excess == nil {
		o.excess = map[budget.Identity]int{}
	}
	excess := o.excess[who] + change
	if o.excess[who] = excess; excess == 0 {
		delete(o.excess, who)
	}
	return excess
}

func (o *outbound) remove(p *pending) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.pending, p.id)
	p.release(p.backlog)
	p.room, p.overrun = nil, nil
	p.done, p.lost, p.reply, p.err, p.progress, p.backlog = false, false, wire.Reply{}, nil, nil, 0
	if len(o.spare) < maxSpare {
		o.spare = append(o.spare, p)
	}
}

func (o *outbound) count() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.pending)
}

// find returns the unanswered request with this id. The caller holds mu.
func (o *outbound) find(id jsontext.Value) *pending {
	number, _ := strconv.ParseUint(string(id), 10, 64)
	if p := o.pending[number]; p != nil && !p.done {
		return p
	}
	return nil
}

func (c *Conn) receiveResponse(m *wire.Message) {
	c.outbound.mu.Lock()
	defer c.outbound.mu.Unlock()
	p := c.outbound.find(m.ID)
	switch {
	case p == nil:
		return // Its caller has given up.
	case m.Fault != nil:
		reason := wire.InvalidResponse
		if m.Fault.Reason == wire.TooLarge {
			reason = wire.TooLarge
		}
		p.err = wire.Fail(reason, wire.Yes, "the response was refused: %s", m.Fault.Message)
	case m.Error == nil:
		p.reply = m.Reply
	case p.method == wire.MethodExecute:
		p.err = wire.ProviderError(m.Error)
	default:
		p.err = wire.HubError(m.Error)
	}
	p.done = true
	p.signal()
}

func (c *Conn) receiveProgress(params jsontext.Value) {
	notice := readNotice(params)
	if notice.Data == nil || wire.CheckDepth(notice.Data, c.server.Limits.JSONDepth) != nil {
		notice.Data = null
	}
	c.outbound.mu.Lock()
	defer c.outbound.mu.Unlock()
	if p := c.outbound.find(notice.ID); p != nil && p.overrun == nil {
		p.queue(notice.Data)
		p.signal()
	}
}

// queue keeps a report for the caller, or notes why it cannot. It needs outbound.mu.
func (p *pending) queue(report jsontext.Value) {
	const tooFast = "the call's progress came faster than its caller read it"
	size := len(report) + progressOverhead
	if p.backlog+size > progressBytes {
		p.overrun = wire.Fail(wire.Overloaded, wire.Unknown, tooFast)
		return
	}
	if p.room != nil {
		if refusal := p.room.Take(size); refusal != nil {
			p.overrun = wire.Fail(wire.Overloaded, wire.Unknown, tooFast+": %s", refusal.Message)
			return
		}
	}
	p.progress, p.backlog = append(p.progress, report), p.backlog+size
}

func (p *pending) release(bytes int) {
	if bytes > 0 && p.room != nil {
		p.room.Release(bytes)
	}
}

func readNotice(params jsontext.Value) (notice wire.Notice) {
	_ = json.Unmarshal(params, &notice) // A notification gets no error; a bad one names no call.
	return notice
}

func (c *Conn) failPending() {
	c.outbound.mu.Lock()
	defer c.outbound.mu.Unlock()
	for _, p := range c.outbound.pending {
		if !p.done {
			p.done, p.lost = true, true
			p.signal()
		}
	}
}

// await waits for the answer to the message with this number, passing progress on meanwhile.
func (c *Conn) await(ctx context.Context, p *pending, number uint64, clock *wire.Clock, progress wire.Progress) (wire.Reply, error) {
	if clock.Limited() {
		p.wakeBy(clock.Deadline())
	}
	var ended <-chan struct{}
	if task, ok := ctx.(*taskContext); ok && task.replaceWaiter(nil, p) {
		defer task.replaceWaiter(p, nil)
	} else {
		ended = ctx.Done()
	}
	for {
		p.wait(ended)
		c.outbound.mu.Lock()
		done, reports, backlog, overrun := p.done, p.progress, p.backlog, p.overrun
		p.progress, p.backlog = nil, 0
		c.outbound.mu.Unlock()

		for i := 0; progress != nil && overrun == nil && i < len(reports); i++ {
			progress.Report(reports[i])
		}
		p.release(backlog)
		switch {
		case overrun != nil:
			return c.abandon(p, overrun)
		case done && !p.lost:
			c.answered.Store(number)
			return p.reply, p.err
		case done && c.outbox.left(number):
			return wire.Reply{}, wire.Fail(wire.AllAgentsFailed, wire.Unknown, "the connection ended before the answer came: %v", c.Err())
		case done:
			return wire.Reply{}, c.notSent(ErrClosed)
		case ctx.Err() != nil:
			return c.abandon(p, wire.Classify(ctx.Err()))
		case !clock.Limited():
			continue
		case len(reports) > 0:
			clock.Restart()
		}
		if clock.Left() <= 0 {
			return c.abandon(p, clock.Expired())
		}
		p.wakeBy(clock.Deadline())
	}
}

// abandon tells the other end that nobody waits for p any more.
func (c *Conn) abandon(p *pending, err *wire.Error) (wire.Reply, error) {
	if b, closed := c.outbox.beginCancel(); closed == nil {
		c.outbox.commit(wire.AppendNotice(b, strconv.AppendUint(nil, p.id, 10), nil))
	}
	return wire.Reply{}, err
}
