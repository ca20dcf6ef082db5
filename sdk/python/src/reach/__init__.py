"""Call and provide agents and tools through Agent-Reach hubs."""

from ._blocking import BlockingClient
from ._call import CallOptions
from ._client import ReachClient
from ._context import IncomingCall, current_call, progress
from ._errors import (
    AgentError,
    AllAgentsFailed,
    ApprovalRequired,
    Cancelled,
    Conflict,
    CredentialsError,
    InvalidPayload,
    InvalidResponse,
    LoopDetected,
    NoAvailableAgent,
    NoQuorum,
    Overloaded,
    PermissionDenied,
    QuotaExceeded,
    RateLimited,
    ReachError,
    ServiceNotFound,
    Timeout,
    TooLarge,
    Unauthenticated,
)
from ._tools import BlockingToolbox, Toolbox, tool_name

__all__ = [
    "AgentError",
    "AllAgentsFailed",
    "ApprovalRequired",
    "BlockingClient",
    "BlockingToolbox",
    "CallOptions",
    "Cancelled",
    "Conflict",
    "CredentialsError",
    "IncomingCall",
    "InvalidPayload",
    "InvalidResponse",
    "LoopDetected",
    "NoAvailableAgent",
    "NoQuorum",
    "Overloaded",
    "PermissionDenied",
    "QuotaExceeded",
    "RateLimited",
    "ReachClient",
    "ReachError",
    "ServiceNotFound",
    "Timeout",
    "TooLarge",
    "Toolbox",
    "Unauthenticated",
    "current_call",
    "progress",
    "tool_name",
]
