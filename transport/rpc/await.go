package rpc

import (
	"context"
	"strconv"

	"github.com/agent-reach/reach/transport/wire"
)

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
