package rpc

import (
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// progressBytes bounds the progress that waits for one slow caller.
	progressBytes = 16 << 20
	// progressOverhead is charged per report, so that tiny ones are bounded too.
	progressOverhead = 256
)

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
