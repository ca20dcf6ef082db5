"""The call that a handler is running."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from . import _json
from ._threads import log

running_call: ContextVar[IncomingCall | None] = ContextVar("reach_call", default=None)


class IncomingCall:
    """Who is calling, and whether they still wait."""

    __slots__ = ("_cancelled", "_finished", "_on_cancel", "_params", "_report")

    def __init__(self, params: dict[str, Any], report: Callable[[bytes], None]) -> None:
        self._params, self._report = params, report
        self._cancelled = self._finished = False
        self._on_cancel: list[Callable[[], object]] = []

    @property
    def caller(self) -> str:
        """The caller's identity: its name, with @region if that is not this one."""
        return str(self._params["from"])

    @property
    def trace_id(self) -> str:
        return str(self._params["trace_id"])

    @property
    def request_id(self) -> str:
        return str(self._params["request_id"])

    @property
    def trace_context(self) -> dict[str, str]:
        """The W3C traceparent and tracestate, if any, as OpenTelemetry's `propagate.extract` takes them."""
        return {key: self._params[key] for key in ("traceparent", "tracestate") if key in self._params}

    @property
    def timeout(self) -> float:
        """The seconds that the call had when it arrived. Progress restarts them."""
        return float(self._params.get("timeout_ms", 0)) / 1000

    @property
    def cancelled(self) -> bool:
        """Whether the caller has given up. A thread cannot be interrupted, so a plain function checks this."""
        return self._cancelled

    def wait_cancelled(self, seconds: float | None = None) -> bool:
        """Block a plain function for so long, or until the caller gives up, and report whether it did."""
        event = threading.Event()
        stop_watching = self.on_cancel(event.set)
        try:
            return event.wait(seconds)
        finally:
            stop_watching()

    def on_cancel(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Run a quick callback, on any thread and at least once, if the caller gives up. The result undoes that."""
        self._on_cancel.append(callback)
        if self._cancelled:
            callback()
        return lambda: self._on_cancel.remove(callback)

    def progress(self, data: object) -> None:
        """Send the caller any JSON value, which also restarts the timeout."""
        self._report(_json.encode(data))


def current_call() -> IncomingCall:
    """Return the call that this handler is running."""
    if call := running_call.get():
        return call
    raise RuntimeError("there is no current call outside a function that was registered and called through a hub")


def progress(data: object) -> None:
    """Report progress on the current call. Outside a call it does nothing, so a handler can be tested alone."""
    if call := running_call.get():
        call.progress(data)


def inherited_context() -> str | None:
    """Return what makes a nested call part of the chain. Work that outlives its call starts a chain of its own."""
    call = running_call.get()
    return call._params.get("context") if call and not call._finished else None


def finish(call: IncomingCall) -> None:
    call._finished = True


def cancel(call: IncomingCall) -> None:
    call._cancelled = True
    for callback in call._on_cancel.copy():
        try:
            callback()
        except Exception:
            log.exception("a callback for a cancelled call failed")
