package mcpclient

import (
	"context"
	"sync"

	"github.com/agent-reach/reach/transport/outbound"
)

// maxReports is how far a caller may fall behind its progress. More is dropped, so that it holds up no other.
const maxReports = 256

// duplex matches answers to requests where all that the server says comes in one stream.
type duplex struct {
	session *session
	write   func(ctx context.Context, r *request) error

	mu      sync.Mutex
	waiting map[int64]*waiter
	// calls are those of the waiting that have a caller.
	calls map[int64]*waiter
}

// waiter holds what has come for one request. duplex.mu guards it.
type waiter struct {
	news    chan struct{}
	reports []*message
	answer  *message
	failure error
}

func newDuplex(s *session, write func(context.Context, *request) error) *duplex {
	return &duplex{session: s, write: write, waiting: map[int64]*waiter{}, calls: map[int64]*waiter{}}
}

func (d *duplex) send(ctx context.Context, r *request) (*message, error) {
	over := d.session.ctx
	if over.Err() != nil {
		return nil, outbound.NotSent(context.Cause(over))
	}
	if r.id == 0 {
		return nil, d.write(ctx, r)
	}
	w := d.expect(r)
	defer d.forget(r.id)
	if err := d.write(ctx, r); err != nil {
		return nil, err
	}
	for {
		var ended error
		select {
		case <-w.news:
		case <-over.Done():
			ended = context.Cause(over)
		case <-ctx.Done():
			ended = ctx.Err()
		}
		d.mu.Lock()
		came := *w
		w.reports = nil
		d.mu.Unlock()
		for _, m := range came.reports {
			r.report(m)
		}
		switch {
		case came.answer != nil || came.failure != nil:
			return came.answer, came.failure
		case ended != nil:
			return nil, peer.Broken(ctx, ended)
		}
	}
}

func (d *duplex) expect(r *request) *waiter {
	w := &waiter{news: make(chan struct{}, 1)}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.waiting[r.id] = w; r.report != nil {
		d.calls[r.id] = w
	}
	return w
}

func (d *duplex) forget(id int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.waiting, id)
	delete(d.calls, id)
}

// receive hands on what the server has sent, and reports whether that was JSON-RPC. It never waits.
func (d *duplex) receive(data []byte) bool {
	batch, err := decode(data)
	if err != nil {
		return false
	}
	known := false
	for i := range batch {
		switch m := &batch[i]; {
		case m.Method == "":
			d.settle(number(m.ID), m, nil)
		case d.session.receive(m):
			d.report(m)
		}
		known = known || batch[i].Method != "" || len(batch[i].ID) > 0
	}
	return known
}

func (d *duplex) settle(id int64, answer *message, failure error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w := d.waiting[id]; w != nil {
		w.answer, w.failure = answer, failure
		w.wake()
	}
}

func (d *duplex) report(m *message) {
	token := m.progressToken()
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.calls[token]
	// A log message names no request, so it goes to a caller only if there is no other whose it could be.
	if m.Method == methodLog && len(d.calls) == 1 {
		for _, w = range d.calls {
			break
		}
	}
	if w != nil && len(w.reports) < maxReports {
		w.reports = append(w.reports, m)
		w.wake()
	}
}

func (w *waiter) wake() {
	select {
	case w.news <- struct{}{}:
	default:
	}
}
