package mcpserver

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

var errCancelled = errors.New("the client has cancelled the request")

// client is the other end of one frame, whichever transport brought it.
type client struct {
	*Server
	backend Backend
	view    View
	session session
	// header is nil unless the transport is streamable HTTP.
	header http.Header
	// send reaches the client ahead of the answer. It is nil if nothing can.
	send func(message jsontext.Value)
	// opened hears of the session that initialize starts.
	opened func(session)
}

// request is a message that is being answered.
type request struct {
	*client
	*message
	stateless bool
	// fault is its answer, if that was an error.
	fault *fault
}

// accept takes in a frame's messages, so that a cancellation which follows
// finds them. run does the work, and returns the frame that answers, if any.
func (c *client) accept(ctx context.Context, messages []*message, isBatch bool) (requests []*request, run func() jsontext.Value) {
	var jobs []func() jsontext.Value
	for _, m := range messages {
		if m.isRequest() {
			r := &request{client: c, message: m}
			requests, jobs = append(requests, r), append(jobs, r.accept(ctx))
		} else {
			c.notice(ctx, m)
		}
	}
	if !isBatch && len(jobs) == 1 {
		return requests, jobs[0]
	}
	return requests, func() jsontext.Value {
		answers := make([]jsontext.Value, len(jobs))
		var running sync.WaitGroup
		for i, job := range jobs {
			running.Go(func() { answers[i] = job() })
		}
		running.Wait()
		if answers = slices.DeleteFunc(answers, func(answer jsontext.Value) bool { return answer == nil }); len(answers) == 0 {
			return nil
		}
		return array(answers)
	}
}

// notice acts on a message that has no answer.
func (c *client) notice(ctx context.Context, m *message) {
	switch {
	case c.session == "":
	case m.method == "":
		c.pass(ctx, c.session.note(noteAnswer, text(m.id), m.raw))
	case m.method == "notifications/cancelled":
		c.pass(ctx, c.session.note(noteCancel, string(member(m.params, "requestId")), nil))
	}
}

// unreadable has a frame that may have been a call recorded as one, and returns its answer.
func (c *client) unreadable(ctx context.Context, refusal *wire.Error) jsontext.Value {
	_, _ = c.backend.Handle(ctx, &wire.Call{Via: Via, Service: c.view.Service, Refusal: refusal}) // It answers with the refusal.
	return failure(null, refusal)
}

func (r *request) accept(ctx context.Context) (run func() jsontext.Value) {
	if r.session == "" {
		return func() jsontext.Value { return r.answer(ctx) }
	}
	ctx, cancel := context.WithCancelCause(ctx)
	leave := r.post.expect(r.session.note(noteCancel, string(r.id), nil), func(jsontext.Value) { cancel(errCancelled) })
	return func() jsontext.Value {
		defer cancel(nil)
		defer leave()
		if answer := r.answer(ctx); !errors.Is(context.Cause(ctx), errCancelled) {
			return answer
		}
		return nil
	}
}

func (r *request) answer(ctx context.Context) jsontext.Value {
	var result jsontext.Value
	if r.fault = r.negotiate(); r.fault == nil {
		result, r.fault = r.dispatch(ctx)
	}
	if r.fault != nil {
		return failure(r.id, r.fault)
	}
	return envelope(r.id).with("result", r.finish(result)).done()
}

func (r *request) dispatch(ctx context.Context) (jsontext.Value, *fault) {
	switch method := r.method; {
	case method == "tools/call" && r.view.Search:
		return r.callSearchTool(ctx)
	case method == "tools/call":
		return r.callTool(ctx, r.params)
	case method == "tools/list":
		return r.listTools(ctx)
	case method == "server/discover":
		return r.discover(ctx)
	case method == "subscriptions/listen" && r.stateless:
		return r.listen(ctx)
	case method == "initialize" && !r.stateless:
		return r.initialize(ctx)
	case method == "ping" && !r.stateless:
		return emptyObject, nil
	case method == "logging/setLevel" && !r.stateless:
		return r.setLevel(ctx)
	case capabilityFor(method) == "":
		return nil, faultf(wire.CodeMethodNotFound, "there is no method %.64q here", method)
	case r.view.Service == "":
		return nil, faultf(wire.CodeMethodNotFound, "%s belongs to one service; connect to %s/SERVICE", method, Path)
	default:
		return r.callMethod(ctx)
	}
}
