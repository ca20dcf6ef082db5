package router

import (
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// deadlines holds the deadlines that progress has moved since their contexts were given out.
type deadlines struct{ byContext sync.Map }

// progressWatch passes one attempt's progress on, and moves its deadline.
type progressWatch struct {
	deadlines *deadlines
	call      *wire.Call
	next      wire.Progress
	moved     bool
}

func (w *progressWatch) attempt(ctx context.Context, d *deadlines, provider wire.Handler, call *wire.Call) (wire.Reply, error) {
	*w = progressWatch{deadlines: d, call: call, next: call.Progress}
	call.Progress = w
	reply, err := provider.Handle(ctx, call)
	if w.moved {
		d.byContext.Delete(call.Context)
	}
	return reply, err
}

func (w *progressWatch) Report(data jsontext.Value) {
	w.moved = true
	w.deadlines.byContext.Store(w.call.Context, time.Now().Add(w.call.Timeout))
	if w.next != nil {
		w.next.Report(data)
	}
}
