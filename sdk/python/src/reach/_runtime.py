"""The bridge between a user's threads and loops and the connection's thread."""

from __future__ import annotations

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import CancelledError, Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from ._address import Address
from ._call import encode_params
from ._context import inherited_context, running_call
from ._credentials import Credentials
from ._errors import Cancelled, ReachError, client_closed
from ._link import Link
from ._provider import Provider
from ._services import Service
from ._session import Request
from ._threads import LoopThread, in_event_loop, running_mailbox

T = TypeVar("T")
OnProgress = Callable[[Any], object]
_DEFAULT_WAIT_MS = 10_000


class Runtime:
    """The connection has a thread of its own, so that no code of the user's can starve its keepalives."""

    def __init__(self, name: str, credentials: Credentials, hubs: list[Address], first_step: float) -> None:
        self._thread = LoopThread(f"reach-{name}")
        self._provider = Provider(self._thread)
        self._link = Link(credentials, hubs, first_step, self._provider)
        # Orders each request against the end, so that none is left unanswered.
        self._lock = threading.Lock()
        self._stopped = False

    async def request(self, method: str, params: Mapping[str, Any], on_progress: OnProgress | None = None) -> Any:
        mailbox = running_mailbox()
        future = mailbox.loop.create_future()
        report = on_progress and partial(mailbox.post, contextvars.copy_context().run, on_progress)
        request = self._submit(method, params, partial(mailbox.post, _settle, future), report)
        try:
            return await future
        except asyncio.CancelledError:
            self._thread.post(self._link.abandon, request)
            raise

    def request_blocking(self, method: str, params: Mapping[str, Any], on_progress: OnProgress | None = None) -> Any:
        events: SimpleQueue[tuple[bool, Any, ReachError | None]] = SimpleQueue()

        def settle(result: Any, error: ReachError | None) -> None:
            events.put((True, result, error))

        request = self._submit(method, params, settle, on_progress and (lambda data: events.put((False, data, None))))
        stop_watching = None
        if enclosing := running_call.get():
            cancelled = Cancelled("the enclosing call was cancelled", {"executed": "unknown"})
            stop_watching = enclosing.on_cancel(lambda: settle(None, cancelled))
        try:
            while True:
                final, value, error = events.get()
                if error:
                    raise error
                if final:
                    return value
                if on_progress:
                    on_progress(value)
        except BaseException:
            self._thread.post(self._link.abandon, request)
            raise
        finally:
            if stop_watching:
                stop_watching()

    def block_on(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run one of this package's coroutines for a blocking caller, in that caller's context."""
        return self._spawn(coroutine).result()

    def start(self, services: list[Service], on_delay: Callable[[], object] = lambda: None) -> Future[None]:
        definitions = self._provider.offer(services, running_mailbox() if in_event_loop() else None)
        return self._spawn(self._link.start(definitions, on_delay))

    def close(self, drain_timeout: float) -> None:
        """Block until running calls have ended and the threads have stopped."""
        with self._lock:
            if self._stopped:
                return
            closing = self._thread.submit(self._link.close(drain_timeout))
        try:
            closing.result()
        except CancelledError:
            return  # A close with less patience came first.
        with self._lock:
            self._stopped = True
        self._provider.stop()
        self._thread.stop()

    def _spawn(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        with self._lock:
            if self._stopped:
                coroutine.close()
                raise client_closed()
            return self._thread.submit(coroutine)

    def _submit(
        self,
        method: str,
        params: Mapping[str, Any],
        settle: Callable[[Any, ReachError | None], object],
        on_progress: OnProgress | None,
    ) -> Request:
        wait = max(params.get("timeout_ms") or _DEFAULT_WAIT_MS, 1) / 1000
        request = Request(method, encode_params(params), settle, on_progress, wait, bool(inherited_context()))
        with self._lock:
            if self._stopped:
                raise client_closed()
            self._thread.post(self._link.submit, request)
        return request


def _settle(future: asyncio.Future[Any], result: Any, error: ReachError | None) -> None:
    if future.done():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(result)
