package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/outbound"
	"github.com/agent-reach/reach/transport/wire"
)

// quotedRunes is how much of a server's own words an error's message repeats.
const quotedRunes = 1024

// Handle makes one attempt at call.
func (c *Client) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	if !c.enter() {
		return wire.Reply{}, withdrawn()
	}
	defer c.leave()
	ctx = outbound.ForCaller(ctx, call)
	t := c.target(call.Operation)
	params, meta, err := t.params(call)
	if err != nil {
		return wire.Reply{}, err
	}
	ctx, w := startWatch(ctx, call)
	defer w.stop()
	var result jsontext.Value
	err = c.inSession(ctx, func(s *session) (err error) {
		r := s.request(t.method, params, maps.Clone(meta), true)
		if r.call, r.report = call, w.report; s.stateless() && c.site != nil {
			r.header = t.header(params)
		}
		result, err = s.await(ctx, r)
		return err
	})
	if err != nil {
		return wire.Reply{}, w.explain(ctx, err)
	}
	if failure := toolFailure(result); failure != nil {
		return wire.Reply{}, failure
	}
	return wire.Reply{Response: result}, nil
}

// toolFailure returns the error of a result with isError, or nil.
func toolFailure(result jsontext.Value) *wire.Error {
	var flag struct {
		IsError bool `json:"isError"`
	}
	if !bytes.Contains(result, []byte("isError")) || json.Unmarshal(result, &flag) != nil || !flag.IsError {
		return nil
	}
	var told struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	}
	_ = json.Unmarshal(result, &told) // The whole result goes along, whatever its shape.
	var text string
	for _, part := range told.Content {
		text = cmp.Or(text, part.Text)
	}
	e := wire.Fail(wire.AgentError, wire.Yes, "%.*s", quotedRunes, cmp.Or(text, "the tool reported an error"))
	e.Agent = result
	return e
}

// watch ends a call that has been quiet for too long, and passes its progress on.
type watch struct {
	progress wire.Progress
	clock    wire.Clock
	// timer is nil for a call with no timeout.
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func startWatch(ctx context.Context, call *wire.Call) (context.Context, *watch) {
	w := &watch{progress: call.Progress, clock: wire.StartClock(call)}
	if ctx, w.cancel = context.WithCancelCause(ctx); w.clock.Limited() {
		w.timer = time.AfterFunc(w.clock.Left(), func() { w.cancel(wire.Timeout) })
	}
	return ctx, w
}

func (w *watch) stop() {
	if w.timer != nil {
		w.timer.Stop()
	}
	w.cancel(nil)
}

func (w *watch) report(m *message) {
	progress := wire.MCPProgress{Log: m.Params}
	if m.Method == methodProgress {
		if progress.Log = nil; json.Unmarshal(m.Params, &progress) != nil {
			return
		}
	}
	if data, err := json.Marshal(progress); err == nil && w.progress != nil {
		w.progress.Report(data)
	}
	if w.timer != nil {
		w.clock.Restart()
		w.timer.Reset(w.clock.Left())
	}
}

// explain tells a call that ran out of time from one that its caller gave up.
func (w *watch) explain(ctx context.Context, err error) *wire.Error {
	e := wire.Classify(err)
	if e.Reason != wire.Cancelled || !w.clock.Limited() || !errors.Is(context.Cause(ctx), wire.Timeout) {
		return e
	}
	expired := w.clock.Expired()
	expired.Executed = e.Executed
	return expired
}
