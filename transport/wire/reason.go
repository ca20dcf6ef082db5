package wire

import "net/http"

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
