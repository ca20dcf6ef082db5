package wire

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Reason names why a call failed. It is also an error, so that
// errors.Is(err, wire.Timeout) works.
type Reason string

// The reasons, each with the status that [Reason.Status] gives.
const (
	Unauthenticated  Reason = "unauthenticated"
	PermissionDenied Reason = "permission_denied"
	ServiceNotFound  Reason = "service_not_found"
	Conflict         Reason = "conflict"
	TooLarge         Reason = "too_large"
	InvalidPayload   Reason = "invalid_payload"
	AgentError       Reason = "agent_error"
	ApprovalRequired Reason = "approval_required"
	QuotaExceeded    Reason = "quota_exceeded"
	RateLimited      Reason = "rate_limited"
	Cancelled        Reason = "cancelled"
	AllAgentsFailed  Reason = "all_agents_failed"
	InvalidResponse  Reason = "invalid_response"
	NoAvailableAgent Reason = "no_available_agent"
	Overloaded       Reason = "overloaded"
	NoQuorum         Reason = "no_quorum"
	Timeout          Reason = "timeout"
	LoopDetected     Reason = "loop_detected"
)

func (r Reason) Error() string { return string(r) }

// Status is the reason's HTTP status, which is also its JSON-RPC code.
func (r Reason) Status() int {
	switch r {
	case Unauthenticated:
		return http.StatusUnauthorized
	case PermissionDenied:
		return http.StatusForbidden
	case ServiceNotFound:
		return http.StatusNotFound
	case Conflict:
		return http.StatusConflict
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case InvalidPayload:
		return http.StatusUnprocessableEntity
	case AgentError:
		return http.StatusFailedDependency
	case ApprovalRequired:
		return http.StatusPreconditionRequired
	case QuotaExceeded, RateLimited:
		return http.StatusTooManyRequests
	case Cancelled:
		return 499
	case NoAvailableAgent, Overloaded, NoQuorum:
		return http.StatusServiceUnavailable
	case Timeout:
		return http.StatusGatewayTimeout
	case LoopDetected:
		return http.StatusLoopDetected
	default:
		return http.StatusBadGateway
	}
}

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

// errorData is Error without its methods.
type errorData Error

type errorObject struct {
	Code    int        `json:"code"`
	Message string     `json:"message"`
	Data    *errorData `json:"data"`
}

// MarshalJSON writes a JSON-RPC error object.
func (e *Error) MarshalJSON() ([]byte, error) {
	object := errorObject{Code: e.Code, Message: e.Message, Data: (*errorData)(e)}
	if object.Code == 0 {
		object.Code = e.Reason.Status()
	}
	// A message may quote bytes of a provider's that are not UTF-8.
	return json.Marshal(object, jsontext.AllowInvalidUTF8(true))
}

// UnmarshalJSON reads a JSON-RPC error object that a hub wrote.
func (e *Error) UnmarshalJSON(data []byte) error {
	*e = Error{Reason: AllAgentsFailed, Executed: Unknown}
	object := errorObject{Data: (*errorData)(e)}
	if err := json.Unmarshal(data, &object); err != nil {
		return err
	}
	e.Message = object.Message
	if object.Code < 0 {
		e.Code = object.Code
	}
	return nil
}

// HubError reads the error member of a hub's response.
func HubError(object jsontext.Value) *Error {
	e := new(Error)
	if err := e.UnmarshalJSON(object); err != nil {
		return Fail(InvalidResponse, Unknown, "the hub sent an unreadable error: %v", err)
	}
	return e
}

// ProviderError reads the error member of a provider's response. Unless it has
// one of the reserved codes it is an agent_error, whatever it claims: it may be
// passing on the refusal of a nested call after it has done work of its own.
func ProviderError(object jsontext.Value) *Error {
	var sent struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	if json.Unmarshal(object, &sent) != nil || sent.Message == "" {
		sent.Message = "the provider reported an error"
	}
	if sent.Code == CodeDeclined {
		return Decline("%s", sent.Message)
	}
	if sent.Code == CodeRelayed {
		if e := HubError(object); e.relayable() {
			return &Error{
				Message: sent.Message, Reason: e.Reason, Executed: e.Executed,
				Status: e.Status, RetryAfterMS: max(e.RetryAfterMS, 0), Pointer: e.Pointer, Agent: e.Agent,
			}
		}
	}
	e := Fail(AgentError, Yes, "%s", sent.Message)
	e.Agent = object
	return e
}

// Relay marks the failure of an upstream, so that the hub treats it as if it had dialled that itself.
func Relay(err error) *Error {
	e := Classify(err)
	if !e.Declined && !e.relayable() {
		e.Reason = AllAgentsFailed
	}
	return e.WithCode(CodeRelayed)
}

// relayable leaves out the reasons that only a hub decides, such as a denial or a spent quota.
func (e *Error) relayable() bool {
	switch e.Reason {
	case AgentError, AllAgentsFailed, InvalidPayload, InvalidResponse, Overloaded, RateLimited, Timeout, TooLarge:
		return e.Executed == No || e.Executed == Yes || e.Executed == Unknown
	default:
		return false
	}
}
