package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Executed says whether the provider ran a call that failed.
type Executed string

// Only a call that did not run is always safe to repeat.
const (
	No      Executed = "no"
	Yes     Executed = "yes"
	Unknown Executed = "unknown"
)

// Codes for faults of the JSON-RPC exchange itself.
const (
	CodeParseError     = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	// CodeDeclined is how a provider says that it is leaving or full, and did
	// not start the call. Hubs never send it, so no provider can pass it on by mistake.
	CodeDeclined = -32001
	// CodeRelayed is how a provider that only passes calls on says what became
	// of one at its own upstream. Hubs never send this either.
	CodeRelayed = -32002
)

// Error is a classified failure. Its tagged fields are the JSON-RPC error's data.
type Error struct {
	// Code is a JSON-RPC code that stands in for the reason's status.
	Code    int    `json:"-"`
	Message string `json:"-"`

	Reason    Reason   `json:"reason"`
	Executed  Executed `json:"executed"`
	TraceID   string   `json:"trace_id,omitempty"`
	RequestID string   `json:"request_id,omitempty"`
	// Region made the decision.
	Region     string `json:"region,omitempty"`
	Rule       string `json:"rule,omitempty"`
	ApprovalID string `json:"approval_id,omitempty"`
	// Pointer is the JSON pointer of the offending value.
	Pointer      string `json:"pointer,omitempty"`
	RetryAfterMS int64  `json:"retry_after_ms,omitzero"`
	// Declined says that the next hop is gone, leaving or full, and another may
	// take the call. It holds for one hop and is never relayed.
	Declined bool `json:"declined,omitzero"`
	// Status is what an HTTP provider answered.
	Status int `json:"status,omitzero"`
	// Agent is the provider's own error, as it sent it.
	Agent jsontext.Value `json:"agent,omitzero"`
}

// Refuse makes the error of a call that did not run.
func Refuse(reason Reason, format string, args ...any) *Error {
	return Fail(reason, No, format, args...)
}

// Fail makes the error of a call that ran or may have.
func Fail(reason Reason, executed Executed, format string, args ...any) *Error {
	return &Error{Reason: reason, Executed: executed, Message: fmt.Sprintf(format, args...)}
}

// Decline makes the answer of a receiver that is leaving or full.
func Decline(format string, args ...any) *Error {
	e := Refuse(Overloaded, format, args...)
	e.Declined = true
	return e
}

// Unreachable makes the error of a call that found no connection to leave by.
func Unreachable(format string, args ...any) *Error {
	e := Refuse(NoAvailableAgent, format, args...)
	e.Declined = true
	return e
}

// WithCode sets e's JSON-RPC code and returns e.
func (e *Error) WithCode(code int) *Error {
	e.Code = code
	return e
}

func (e *Error) Error() string { return string(e.Reason) + ": " + e.Message }

// Unwrap returns the reason.
func (e *Error) Unwrap() error { return e.Reason }

// Classify returns err as an [*Error] that the caller may change. An error
// that nobody classified may have run.
func Classify(err error) *Error {
	var classified *Error
	switch {
	case errors.As(err, &classified):
		clone := *classified
		return &clone
	case errors.Is(err, context.Canceled):
		return Fail(Cancelled, Unknown, "the call was cancelled")
	case errors.Is(err, context.DeadlineExceeded):
		return Fail(Timeout, Unknown, "the caller's deadline passed")
	default:
		return Fail(AllAgentsFailed, Unknown, "%v", err)
	}
}

// Ended is the error of a call whose context has ended with cause, at a point where it is known whether it ran.
func Ended(cause error, executed Executed) *Error {
	e := Classify(cause)
	e.Executed = executed
	return e
}

// IsDeclined reports whether the next hop did not take a call, so that another may.
func IsDeclined(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Declined
}
