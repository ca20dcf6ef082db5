package reach

import (
	"context"
	"errors"

	"github.com/agent-reach/reach/transport/wire"
)

type (
	// Error is a failed call. Get it with [errors.As].
	Error = wire.Error
	// Reason names why a call failed. Test for one with [errors.Is].
	Reason = wire.Reason
	// Executed says whether the provider ran a call that failed.
	Executed = wire.Executed
)

// The reasons for which a call fails.
const (
	Unauthenticated  = wire.Unauthenticated
	PermissionDenied = wire.PermissionDenied
	ServiceNotFound  = wire.ServiceNotFound
	Conflict         = wire.Conflict
	TooLarge         = wire.TooLarge
	InvalidPayload   = wire.InvalidPayload
	AgentError       = wire.AgentError
	ApprovalRequired = wire.ApprovalRequired
	QuotaExceeded    = wire.QuotaExceeded
	RateLimited      = wire.RateLimited
	Cancelled        = wire.Cancelled
	AllAgentsFailed  = wire.AllAgentsFailed
	InvalidResponse  = wire.InvalidResponse
	NoAvailableAgent = wire.NoAvailableAgent
	Overloaded       = wire.Overloaded
	NoQuorum         = wire.NoQuorum
	Timeout          = wire.Timeout
	LoopDetected     = wire.LoopDetected
)

// Only a call that did not run is always safe to repeat.
const (
	ExecutedNo      = wire.No
	ExecutedYes     = wire.Yes
	ExecutedUnknown = wire.Unknown
)

// interrupted is a failure that also matches the error of the context that caused it.
type interrupted struct{ failure, cause error }

func (i interrupted) Error() string   { return i.failure.Error() }
func (i interrupted) Unwrap() []error { return []error{i.failure, i.cause} }

// withCause lets errors.Is find context.Canceled and context.DeadlineExceeded, as Go programs expect.
func withCause(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil {
		return err
	}
	if errors.Is(err, Cancelled) || errors.Is(err, Timeout) || errors.Is(err, NoAvailableAgent) {
		return interrupted{err, ctx.Err()}
	}
	return err
}
