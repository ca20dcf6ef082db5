package cluster

import (
	"context"
	"encoding/gob"
	"sync"
	"sync/atomic"
	"time"
)

// links holds one multiplexed control connection to each member that is asked anything.
type links struct {
	network *network
	// caller is the leader that last introduced itself: see [Node.callAbsent].
	caller atomic.Pointer[Member]

	mu   sync.Mutex
	open map[string]*link
}

type link struct {
	ctx       context.Context // ends with the connection; its cause says why
	drop      context.CancelCauseFunc
	connected chan struct{}
	queue     chan request

	mu        sync.Mutex
	seq       uint64
	pending   map[uint64]chan reply
	lastReply time.Time
}

// call sends one request. Without an answer, the reply says whether it could have arrived.
func (ls *links) call(ctx context.Context, id string, req request) reply {
	l := ls.to(id)
	select {
	case <-l.connected:
	case <-l.ctx.Done():
	case <-ctx.Done():
	}
	if l.ctx.Err() != nil || ctx.Err() != nil {
		return l.unanswered(ctx, untouched)
	}

	answer := make(chan reply, 1)
	l.mu.Lock()
	l.seq++
	req.Seq = l.seq
	l.pending[req.Seq] = answer
	l.mu.Unlock()
	defer l.forget(req.Seq, time.Now())

	for queue, state := l.queue, untouched; ; {
		select {
		case queue <- req:
			queue, state = nil, uncertain
		case rep := <-answer:
			return rep
		case <-l.ctx.Done():
			return l.unanswered(ctx, state)
		case <-ctx.Done():
			return l.unanswered(ctx, state)
		}
	}
}

func (l *link) unanswered(ctx context.Context, state replyState) reply {
	err := context.Cause(l.ctx)
	if err == nil {
		err = ctx.Err()
	}
	return reply{State: state, Reason: err.Error()}
}

// forget ends a call. A connection that stayed silent for long is dropped: after
// a partition, a new one is quicker than TCP's retransmission.
func (l *link) forget(seq uint64, sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.pending, seq)
	if l.lastReply.Before(sent) && time.Since(sent) > rpcTimeout/2 && len(l.pending) == 0 {
		l.drop(context.DeadlineExceeded)
	}
}

// reset drops the connection to a member, if there is one.
func (ls *links) reset(id string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.open[id]; l != nil {
		l.drop(context.DeadlineExceeded)
	}
}

func (ls *links) to(id string) *link {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.open[id]; l != nil && l.ctx.Err() == nil {
		return l
	}
	l := &link{connected: make(chan struct{}), queue: make(chan request, 64), pending: map[uint64]chan reply{}}
	l.ctx, l.drop = context.WithCancelCause(ls.network.ctx)
	ls.open[id] = l
	ls.network.tasks.spawn(func() { l.drop(l.run(ls.network, id)) })
	return l
}

// run connects, and delivers replies until the connection fails.
func (l *link) run(w *network, id string) error {
	conn, err := w.dial(l.ctx, id, protocolControl)
	if err != nil {
		return err
	}
	defer conn.Close()
	w.tasks.spawn(func() { sendAll(l.ctx, conn, l.queue) })
	close(l.connected)
	for decoder := gob.NewDecoder(conn); ; {
		var rep reply
		if err := decoder.Decode(&rep); err != nil {
			return err
		}
		l.mu.Lock()
		l.lastReply = time.Now()
		if answer, ok := l.pending[rep.Seq]; ok {
			delete(l.pending, rep.Seq)
			answer <- rep
		}
		l.mu.Unlock()
	}
}
