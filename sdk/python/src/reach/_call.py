"""Turning a call's arguments into a request."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

from typing_extensions import TypedDict

from . import _json
from ._context import inherited_context
from ._errors import InvalidPayload, from_hub


class CallOptions(TypedDict, total=False):
    """The optional keywords of `invoke`, and keys of a call in `batch_invoke`."""

    #: Instead of a service and an operation: a shared id, or SERVICE.OPERATION.
    capability: str | None
    intent: str | None
    trace_id: str | None
    #: Members of your own for policy to match.
    policy_hint: Mapping[str, Any] | None
    request_id: str | None
    #: Seconds for each attempt. Progress restarts them.
    timeout: float | None
    timeout_ms: int | None
    #: How often a call that may have run may be repeated.
    retry: int | None
    session_id: str | None
    version: str | None
    region: str | None
    idempotency_key: str | None
    traceparent: str | None


_KEYS = frozenset(["service", "operation", "payload", *CallOptions.__annotations__])


def call_params(call: Mapping[str, Any]) -> dict[str, Any]:
    """Return the params of reach.call.invoke, as part of the running call's chain if there is one."""
    if unknown := call.keys() - _KEYS:
        raise TypeError(f"a call has no option {min(unknown)!r}; use one of {', '.join(sorted(_KEYS))}")
    params = {key: value for key, value in call.items() if value is not None}
    for key in ("intent", "trace_id"):
        if key in params:
            params["policy_hint"] = {**params.get("policy_hint", {}), key: params.pop(key)}
    if "timeout" in params:
        if not 0 < params["timeout"] < math.inf:
            raise ValueError("timeout is in seconds, and must be above zero and finite")
        params["timeout_ms"] = math.ceil(params.pop("timeout") * 1000)
    if context := inherited_context():
        params["context"] = context
    return params


def batch_params(calls: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {"calls": [call_params(call) for call in calls]}


def batch_responses(result: dict[str, Any]) -> list[Any]:
    return [
        from_hub(item["error"]) if "error" in item else item["result"].get("response") for item in result["results"]
    ]


def encode_params(params: Mapping[str, Any]) -> bytes:
    try:
        return _json.encode(params)
    except ValueError as error:
        raise InvalidPayload(f"the payload is not JSON: {error}") from None
