package reach

import (
	"context"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// noticeBytes covers the JSON-RPC members around a progress report.
const noticeBytes = 128

// handlerContext holds a copy of what a handler may ask about its call, since
// the context can outlive the call.
type handlerContext struct {
	context.Context
	info     CallInfo
	chain    string
	progress wire.Progress
	client   *Client
}

func newHandlerContext(ctx context.Context, call *wire.Call, client *Client) *handlerContext {
	return &handlerContext{Context: ctx, chain: call.Context, progress: call.Progress, client: client, info: CallInfo{
		From: call.From, Service: call.Service, Version: call.Version, Operation: call.Operation,
		TraceID: call.TraceID, RequestID: call.RequestID, SessionID: call.SessionID, IdempotencyKey: call.IdempotencyKey,
		Traceparent: call.Traceparent, Tracestate: call.Tracestate, Timeout: call.Timeout,
	}}
}

type handlerKey struct{}

func (h *handlerContext) Value(key any) any {
	if key == (handlerKey{}) {
		return h
	}
	return h.Context.Value(key)
}

func handlerOf(ctx context.Context) (*handlerContext, bool) {
	h, ok := ctx.Value(handlerKey{}).(*handlerContext)
	return h, ok
}

// chainOf returns what links a nested call to the one being served.
func chainOf(ctx context.Context) string {
	if h, ok := handlerOf(ctx); ok {
		return h.chain
	}
	return ""
}

// CallInfo describes the call that a handler is serving.
type CallInfo struct {
	// From is the caller's checked identity: name, or name@region for one of another region.
	From                        string
	Service, Version, Operation string
	TraceID, RequestID          string
	SessionID, IdempotencyKey   string
	// Traceparent is W3C Trace Context. It names the hub's span if the hub makes spans, else the caller's, if any.
	Traceparent, Tracestate string
	// Timeout is how long the hub waits for the response, or for the next [Progress].
	Timeout time.Duration
}

// Info describes the call that ctx belongs to. Outside a handler it is empty.
func Info(ctx context.Context) CallInfo {
	if h, ok := handlerOf(ctx); ok {
		return h.info
	}
	return CallInfo{}
}

// From returns the checked identity of a handler's caller.
func From(ctx context.Context) string { return Info(ctx).From }

// TraceID returns the trace id of the call that a handler is serving.
func TraceID(ctx context.Context) string { return Info(ctx).TraceID }

// RequestID returns the request id of the call that a handler is serving.
func RequestID(ctx context.Context) string { return Info(ctx).RequestID }

// Progress sends data to a handler's caller, and restarts the call's timeout.
// Outside a handler it does nothing, so that handlers can be tested as plain functions.
func Progress(ctx context.Context, data any) error {
	h, ok := handlerOf(ctx)
	if !ok || h.progress == nil {
		return nil
	}
	encoded, err := encode(data, "null")
	if err != nil {
		return wire.Refuse(InvalidPayload, "the progress cannot be sent: %v", err)
	}
	if limit := h.client.Hello().Limits.MessageBytes; limit > 0 && len(encoded)+noticeBytes > limit {
		return wire.MessageTooLarge(limit)
	}
	h.progress.Report(encoded)
	return ctx.Err()
}
