"""One exception for each reason that a call can fail."""

from __future__ import annotations

from typing import Any, ClassVar, Literal


class ReachError(Exception):
    """A failed call or request. Only one whose `executed` is "no" is always safe to repeat."""

    reason: ClassVar[str] = "all_agents_failed"

    def __init__(self, message: str, data: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.message = message
        #: Everything that the hub said, such as `agent` and `status` for an agent's error.
        self.data = data = data or {}
        self.executed: Literal["no", "yes", "unknown"] = data.get("executed", "no")
        self.trace_id: str | None = data.get("trace_id")
        self.request_id: str | None = data.get("request_id")
        self.region: str | None = data.get("region")
        self.rule: str | None = data.get("rule")
        self.approval_id: str | None = data.get("approval_id")
        self.pointer: str | None = data.get("pointer")
        #: Seconds until a refused call may succeed.
        self.retry_after: float | None = data["retry_after_ms"] / 1000 if "retry_after_ms" in data else None

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


class Unauthenticated(ReachError):
    """The hub refused the credentials, or is not of their federation."""

    reason = "unauthenticated"


class PermissionDenied(ReachError):
    """Policy or a missing grant forbids it; see `rule`."""

    reason = "permission_denied"


class ServiceNotFound(ReachError):
    """No region has such an operation."""

    reason = "service_not_found"


class Conflict(ReachError):
    """The request contradicts an earlier one."""

    reason = "conflict"


class TooLarge(ReachError):
    """Past a limit, which the message names."""

    reason = "too_large"


class InvalidPayload(ReachError):
    """The params or the payload are wrong; see `pointer`."""

    reason = "invalid_payload"


class AgentError(ReachError):
    """The provider answered with an error."""

    reason = "agent_error"


class ApprovalRequired(ReachError):
    """A person must approve the call; see `approval_id`."""

    reason = "approval_required"


class QuotaExceeded(ReachError):
    """A quota is spent; see `retry_after`."""

    reason = "quota_exceeded"


class RateLimited(ReachError):
    """Too many calls in a second; see `retry_after`."""

    reason = "rate_limited"


class Cancelled(ReachError):
    """The call was cancelled, or its client closed."""

    reason = "cancelled"


class AllAgentsFailed(ReachError):
    """The provider, or the way to it, broke."""

    reason = "all_agents_failed"


class InvalidResponse(ReachError):
    """The provider's answer was not acceptable."""

    reason = "invalid_response"


class NoAvailableAgent(ReachError):
    """No instance is online, or no hub could be reached."""

    reason = "no_available_agent"


class Overloaded(ReachError):
    """A queue or a pool is full."""

    reason = "overloaded"


class NoQuorum(ReachError):
    """A write found no majority of hubs."""

    reason = "no_quorum"


class Timeout(ReachError):
    """No answer came in time."""

    reason = "timeout"


class LoopDetected(ReachError):
    """The chain of calls is too deep."""

    reason = "loop_detected"


class CredentialsError(Unauthenticated):
    """A credentials file, which the message names, is missing, expired or foreign."""


_BY_REASON = {kind.reason: kind for kind in ReachError.__subclasses__()}


def from_hub(error: dict[str, Any]) -> ReachError:
    """Read a JSON-RPC error object. A reason from a newer release is kept in `data`."""
    data = {"executed": "unknown", **(error.get("data") or {})}
    return _BY_REASON.get(data.get("reason", ""), ReachError)(error.get("message", "the hub gave no message"), data)


def is_declined(error: BaseException | None) -> bool:
    """Whether a hub turned the request away unstarted, so that another may take it."""
    return isinstance(error, ReachError) and bool(error.data.get("declined"))


def client_closed() -> Cancelled:
    return Cancelled("the client is closed")
