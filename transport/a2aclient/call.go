package a2aclient

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/outbound"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// cancelTimeout bounds the request that passes a cancellation on.
const cancelTimeout = 5 * time.Second

// errSettled ends a stream that an agent keeps open while it waits for input.
var errSettled = errors.New("the task has settled")

// exchange is one call to the agent.
type exchange struct {
	*Agent
	call  *wire.Call
	meta  wire.A2AMeta
	ids   ids
	to    *address
	clock wire.Clock
}

// Handle makes one attempt at a call.
func (a *Agent) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	operation := wire.FoldOperation(call.Operation)
	i := slices.IndexFunc(a2a.Methods, func(m a2a.Method) bool { return m.Operation == operation })
	if i < 0 {
		return wire.Reply{}, wire.Refuse(wire.InvalidPayload, "an A2A agent has no operation %.64q; use %s", call.Operation, wire.A2ASendMessage)
	}
	ctx = outbound.ForCaller(ctx, call)
	method, x := a2a.Methods[i], exchange{Agent: a, call: call, meta: wire.ReadA2AMeta(call.Meta), clock: wire.StartClock(call)}
	if x.ids = (ids{key: x.meta.Key, owner: call.From, home: x.meta.Home}); len(x.ids.key) == 0 {
		return wire.Reply{}, wire.Decline("the hub does not know %s as an A2A agent yet", call.Service)
	}
	params, err := readParams(method, call.Payload)
	if err != nil {
		return wire.Reply{}, err
	}
	if err := x.ids.openAll(&params); err != nil {
		return wire.Reply{}, err
	}
	if a.lifetime.Err() != nil {
		return wire.Reply{}, wire.Unreachable("the endpoint has been withdrawn")
	}
	if x.to, err = a.address(ctx, x.clock); err != nil {
		return wire.Reply{}, err
	}
	response, err := x.run(ctx, method, params)
	if len(response) > a.config.Limits.MessageBytes {
		return wire.Reply{}, egress.AnswerTooLarge(a.config.Limits)
	}
	return wire.Reply{Response: response}, err
}

func (x *exchange) run(ctx context.Context, method a2a.Method, params a2a.Params) (jsontext.Value, error) {
	switch method {
	case a2a.ListTasks:
		return x.list(ctx, params)
	case a2a.SendMessage:
		if x.shouldStream(params.Configuration) {
			method = a2a.SendStreamingMessage
		}
	}
	got, err := x.collect(ctx, method, params)
	switch {
	case err != nil:
		return nil, err
	case method == a2a.GetTask || method == a2a.CancelTask:
		if got.Task == nil {
			return nil, unreadable(errors.New("it holds no task"))
		}
		return a2a.Encode(got.Task), nil
	case x.meta.Method == "":
		got.summarize()
	}
	return a2a.Encode(got), nil
}

// shouldStream streams for a plain caller whenever it can, since only then is there progress, and a task to cancel.
func (x *exchange) shouldStream(c *a2a.Configuration) bool {
	if x.meta.Method != "" {
		return x.to.card.Capabilities.Streaming && x.meta.Method == a2a.SendStreamingMessage.Name
	}
	return x.to.card.Capabilities.Streaming && (c == nil || !c.ReturnImmediately)
}

// collect sends a request, reports a stream's events as progress, and adds them up.
func (x *exchange) collect(ctx context.Context, method a2a.Method, params a2a.Params) (got answer, err error) {
	// An A2A client has had each event, so its stream may be of any length.
	forwarded, size, running := x.meta.Method != "" && method.Streams, 0, ""
	err = x.request(ctx, method, params, func(result jsontext.Value) error {
		event, err := a2a.ReadEvent(result)
		if err != nil {
			return unreadable(err)
		}
		running = cmp.Or(taskOf(event), running)
		if x.ids.signAll(&event); method.Streams && x.call.Progress != nil {
			x.call.Progress.Report(a2a.Encode(event))
		}
		if event.ArtifactUpdate != nil {
			if forwarded {
				return nil
			}
			if size += len(result); size > x.config.Limits.MessageBytes {
				return egress.AnswerTooLarge(x.config.Limits)
			}
		}
		got.add(event)
		// A stream that continues a task may begin with the state in which that had stopped.
		news := event.StatusUpdate != nil || event.Task != nil && method == a2a.SubscribeToTask
		if news && method.Streams && !forwarded && !event.Status().Running() {
			return errSettled
		}
		return nil
	})
	switch {
	case errors.Is(err, errSettled):
		return got, nil
	case err == nil && !forwarded && method.Streams && !got.settled(), err == nil && got.Task == nil && got.Message == nil:
		return got, wire.Fail(wire.AllAgentsFailed, wire.Unknown, "the agent's stream ended before its answer was complete")
	case err != nil && x.meta.Method == "" && method == a2a.SendStreamingMessage && running != "":
		// An A2A client may come back for its task. A plain caller has given it up.
		x.cancel(running)
	}
	return got, err
}

func taskOf(e a2a.Event) string {
	if e.Task != nil {
		return e.Task.ID
	}
	if update := e.Update(); update != nil {
		return update.TaskID
	}
	return ""
}

// cancel tells the agent, in the background, that nobody waits for a task.
func (x *exchange) cancel(task string) {
	later := *x
	later.call = &wire.Call{
		From: x.call.From, RequestID: x.call.RequestID, Traceparent: x.call.Traceparent, Tracestate: x.call.Tracestate, Timeout: cancelTimeout,
	}
	later.clock = wire.StartClock(later.call)
	x.background(func(ctx context.Context) {
		// The task may well have ended by itself.
		_ = later.request(ctx, a2a.CancelTask, a2a.Params{ID: task}, func(jsontext.Value) error { return nil })
	})
}

// list gives the tasks of one context, even if the agent ignores that filter.
func (x *exchange) list(ctx context.Context, params a2a.Params) (jsontext.Value, error) {
	var page a2a.TaskPage
	err := x.request(ctx, a2a.ListTasks, params, func(result jsontext.Value) error {
		if err := json.Unmarshal(result, &page); err != nil {
			return unreadable(err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	listed := len(page.Tasks)
	if page.Tasks = slices.DeleteFunc(page.Tasks, func(t a2a.Task) bool { return t.ContextID != params.ContextID }); len(page.Tasks) < listed {
		page.TotalSize = len(page.Tasks)
	}
	for i := range page.Tasks {
		x.ids.signAll(&a2a.Event{Task: &page.Tasks[i]})
	}
	return a2a.Encode(page), nil
}

func unreadable(err error) error {
	return wire.Fail(wire.InvalidResponse, wire.Yes, "the agent's answer is not A2A: %.200v", err)
}
