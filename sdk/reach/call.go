package reach

import (
	"context"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// Call is a request for one operation.
type Call struct {
	// Service and Operation say what to run, unless Capability does.
	Service, Operation string
	// Capability is a shared id, which any service that declares it may serve.
	Capability string
	// Payload is anything that encodes as JSON. Nil is an empty object.
	Payload any

	// Intent tells policy what the call is for.
	Intent string
	// TraceID and RequestID are made up by the hub, or inherited, if empty.
	TraceID, RequestID string
	// Traceparent names the caller's own span, as W3C Trace Context. A nested call inherits one if empty.
	Traceparent string
	// Timeout bounds each attempt, and progress restarts it. Zero leaves it to
	// the operation. It also bounds the wait for a hub, which is otherwise ten seconds.
	Timeout time.Duration
	// Retry is how often a call that may have run may be repeated, as in
	// new(2). Nil leaves that to the operation.
	Retry *int
	// SessionID keeps calls to a stateful service on one instance.
	SessionID string
	// Version and Region narrow the choice of instance.
	Version, Region string
	// IdempotencyKey tells a repeat of a once operation from a new call.
	IdempotencyKey string
	// OnProgress receives the provider's reports in order, on the caller's goroutine.
	OnProgress func(data JSON)
}

// Invoke makes a call and decodes its response into response, which is a
// pointer or nil. Ending ctx cancels the call at its provider too.
//
// A failure is an [*Error], whose Executed says whether the call ran.
func (c *Client) Invoke(ctx context.Context, call Call, response any) (Result, error) {
	if err := checkTarget(response); err != nil {
		return Result{}, err
	}
	payload, err := encodeBody(call.Payload, "{}")
	if err != nil {
		return Result{}, wire.Refuse(InvalidPayload, "the payload cannot be sent: %v", err)
	}
	result, err := c.link.Handle(ctx, &wire.Call{
		Service: call.Service, Operation: call.Operation, Capability: call.Capability, Payload: payload,
		Intent: call.Intent, TraceID: call.TraceID, RequestID: call.RequestID, Context: chainOf(ctx), Traceparent: call.Traceparent,
		Timeout: max(call.Timeout, 0), Retry: call.Retry, SessionID: call.SessionID, Version: call.Version, Region: call.Region,
		IdempotencyKey: call.IdempotencyKey, Progress: progressTo(call.OnProgress),
	})
	if err != nil {
		return Result{}, withCause(ctx, err)
	}
	return result, decodeResponse(result, response)
}

// Invoke is [Client.Invoke] for a caller that wants only the response, as an Out.
func Invoke[Out any](ctx context.Context, c *Client, call Call) (response Out, err error) {
	_, err = c.Invoke(ctx, call, &response)
	return response, err
}

func decodeResponse(result Result, response any) error {
	if err := decode(result.Response, response); err != nil {
		failure := wire.Fail(InvalidResponse, ExecutedYes, "the response of %s does not fit: %v", result.Service, err)
		failure.TraceID, failure.RequestID = result.TraceID, result.RequestID
		return failure
	}
	return nil
}

// Handle makes a call that is already in its wire form, for programs that relay calls.
func (c *Client) Handle(ctx context.Context, call *WireCall) (Result, error) {
	sent := *call
	if sent.Context == "" {
		sent.Context = chainOf(ctx)
	}
	var err error
	if sent.Payload, err = checkBody(call.Payload, "{}"); err != nil && sent.Refusal == nil {
		sent.Refusal = wire.Refuse(InvalidPayload, "the payload cannot be sent: %v", err)
	}
	result, err := c.link.Handle(ctx, &sent)
	return result, withCause(ctx, err)
}

// Request asks the hub one of its other methods, such as reach.registry.list,
// and decodes the answer into result, which is a pointer or nil.
func (c *Client) Request(ctx context.Context, method string, params, result any) error {
	return c.Stream(ctx, method, params, result, nil)
}

// Stream is [Client.Request] for a method that reports progress before its result.
func (c *Client) Stream(ctx context.Context, method string, params, result any, onProgress func(data JSON)) error {
	if err := checkTarget(result); err != nil {
		return err
	}
	encoded, err := encode(params, "{}")
	if err != nil {
		return wire.Refuse(InvalidPayload, "the params of %s cannot be sent: %v", method, err)
	}
	var answer JSON
	if err := c.link.Stream(ctx, method, encoded, &answer, progressTo(onProgress)); err != nil {
		return withCause(ctx, err)
	}
	if err := decode(answer, result); err != nil {
		return wire.Fail(InvalidResponse, ExecutedYes, "the result of %s does not fit: %v", method, err)
	}
	return nil
}

func progressTo(report func(JSON)) wire.Progress {
	if report == nil {
		return nil
	}
	return wire.ProgressFunc(report)
}
