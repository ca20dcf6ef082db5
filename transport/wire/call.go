// Package wire is the vocabulary that every part of Agent-Reach shares: a
// call, its reply or error, a service definition, and their JSON-RPC encoding.
package wire

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Handler carries a call one step nearer to its provider. The router, a
// connected agent, an HTTP tool, another hub and the SDK client all are one.
//
// A handler does not keep the call after it returns. An error that is not an
// [*Error] means that the call may have run.
type Handler interface {
	Handle(ctx context.Context, call *Call) (Reply, error)
}

// HandlerFunc makes a function a [Handler].
type HandlerFunc func(ctx context.Context, call *Call) (Reply, error)

// Handle calls f.
func (f HandlerFunc) Handle(ctx context.Context, call *Call) (Reply, error) { return f(ctx, call) }

// MaxTracestateBytes is the longest tracestate that is passed on.
const MaxTracestateBytes = 512

// Call is one request for an operation, at any point on its way.
type Call struct {
	// What to run: Service and Operation, or Capability.
	Service, Operation, Capability string
	// Version and Region narrow the choice of instance.
	Version, Region string
	// Narrowed says that the forwarding region chose Version, to avoid one that it vetoes. The caller did not ask for it.
	Narrowed bool
	// Payload is valid JSON, carried byte for byte.
	Payload jsontext.Value
	// Outline holds the members of Payload, if its check has found them. It spares rules a pass over a bulky one.
	Outline []Member
	// Meta is what the caller's protocol sends beside the payload. Only a
	// provider of the same protocol reads it.
	Meta jsontext.Value

	// Caller is who the way in authenticated.
	Caller *Caller
	// From is the caller's own claim until the router has checked it, and
	// from then on the caller's name as the serving region knows it.
	From   string
	Intent string
	// Hints holds the policy_hint members that have no field of their own.
	Hints map[string]jsontext.Value

	RequestID, TraceID string
	// Context is the opaque link to the enclosing call of a chain.
	Context string
	// Traceparent and Tracestate are W3C Trace Context.
	Traceparent, Tracestate string

	SessionID, IdempotencyKey string
	// Timeout bounds one attempt, and progress restarts it. The handler that
	// talks to the provider enforces it, and MaxDuration too.
	Timeout, MaxDuration time.Duration
	// Retry is how often the caller lets a call be repeated that may have run.
	// Nil leaves that to the operation.
	Retry *int

	// Progress receives the provider's progress. It may be nil.
	Progress Progress
	// Room counts the progress that waits for Progress to take it. It may be nil.
	Room Room
	// Via names the way in, for the audit log.
	Via string
	// Instance names the connected agent that a sibling hub must deliver to.
	Instance string
	// Refusal is set by a way in that could not accept the call. Such a call
	// still goes to the router, so that it is audited like any other.
	Refusal *Error
}

// Reply is the outcome of a call that succeeded.
type Reply struct {
	Response  jsontext.Value `json:"response"`
	TraceID   string         `json:"trace_id"`
	RequestID string         `json:"request_id"`
	Service   string         `json:"service"`
	Version   string         `json:"version"`
	Instance  string         `json:"instance"`
	Region    string         `json:"region"`
	Attempts  int            `json:"attempts"`
	// Hub holds the instance's connection, if it has one.
	Hub string `json:"hub,omitempty"`
}

// Progress receives a running call's progress, in order. Report may block
// while the receiver is slow.
type Progress interface {
	Report(data jsontext.Value)
}

// ProgressFunc makes a function a [Progress].
type ProgressFunc func(data jsontext.Value)

// Report calls f.
func (f ProgressFunc) Report(data jsontext.Value) { f(data) }
