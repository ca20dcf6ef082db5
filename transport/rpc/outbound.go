package rpc

import (
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// maxSpare bounds the finished requests that a connection keeps for reuse.
	maxSpare = 1024
	// crowdPart of a provider's calls in flight is open to each caller once the
	// connection is full, so that whoever filled it does not shut out the others.
	crowdPart = 8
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

// admitExcess counts a call that is over the connection's limit, even if it refuses it.
func (o *outbound) admitExcess(who budget.Identity, limit int) *wire.Error {
	if o.crowd(who, 1) <= max(1, limit/crowdPart) {
		return nil
	}
	return wire.Refuse(wire.Overloaded,
		"the provider's connection has %d calls in flight (limits.calls_in_flight); wait for some to finish, or add an instance", limit)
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
