"""What the asyncio client and the blocking client share: settings, providing, starting and stopping."""

from __future__ import annotations

import asyncio
import concurrent.futures
import functools
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, overload

from ._address import parse_addresses
from ._credentials import Credentials, StrPath
from ._errors import NoAvailableAgent, client_closed
from ._runtime import Runtime
from ._services import Services
from ._threads import in_event_loop

F = TypeVar("F", bound=Callable[..., Any])
# How long a plain start() may hold up a running event loop.
_LOOP_PATIENCE = 5
_SIGNAL_POLL = 0.05


class Core:
    """One identity's services and connection, which a client and its blocking view share."""

    def __init__(self, services: Services, new_runtime: Callable[[], Runtime]) -> None:
        self.services, self._new_runtime = services, new_runtime
        self._runtime: Runtime | None = None
        self._lock = threading.Lock()
        self.closed = threading.Event()

    @property
    def runtime(self) -> Runtime:
        """It is made on first use, so that a client created before a fork works after it."""
        if self._runtime:
            return self._runtime
        with self._lock:
            if self.closed.is_set():
                raise client_closed()
            self._runtime = self._runtime or self._new_runtime()
            return self._runtime

    def close(self, drain_timeout: float) -> None:
        with self._lock:
            self.closed.set()
        if self._runtime:
            self._runtime.close(drain_timeout)


class BaseClient:
    def __init__(
        self,
        hub_addr: str | Iterable[str] | None = None,
        node_id: str | None = None,
        token_file: StrPath | None = None,
        *,
        creds: StrPath | None = None,
        reconnect_interval: float = 1,
        drain_timeout: float = 300,
        threads: int = 256,
    ) -> None:
        """Read the credentials, and connect on first use.

        Credentials come from creds or token_file, else REACH_CREDS or REACH_TOKEN_FILE, else `reach dev`.
        Hubs come from hub_addr, else REACH_HUB_ADDR, else the credentials.
        threads is how many calls each plain function runs at once.
        """
        if reconnect_interval <= 0 or threads < 1:
            raise ValueError("reconnect_interval and threads must be above zero")
        hubs = parse_addresses(hub_addr or os.environ.get("REACH_HUB_ADDR", ""))
        credentials = Credentials.find(creds, token_file)
        if not hubs and not credentials.identity.hubs:
            raise ValueError(
                f"the credentials in {credentials.folder} name no hub; pass hub_addr= or set REACH_HUB_ADDR"
            )
        #: The identity's name and home region.
        self.name, self.region = credentials.identity.name, credentials.identity.region
        #: A label for this process. The identity always comes from the credentials.
        self.node_id = label = node_id or os.environ.get("REACH_NODE_ID") or self.name
        self._drain_timeout = drain_timeout
        self._core = Core(Services(threads), lambda: Runtime(label, credentials, hubs, reconnect_interval))

    @overload
    def register(self, name: F, /) -> F: ...
    @overload
    def register(
        self, name: str | None = None, version: str | None = None, description: str | None = None, **keys: Any
    ) -> Callable[[F], F]: ...
    def register(
        self, name: Any = None, version: str | None = None, description: str | None = None, **keys: Any
    ) -> Any:
        """Provide the decorated function as an operation of the service `name`, from the next start() on.

        Its type hints are the schemas and its docstring the default description.
        Any other key of a definition, such as acl or idempotent, is a keyword.
        """
        scope = sys._getframe(1).f_locals
        service = name if isinstance(name, str) else self.name

        def decorate(function: F) -> F:
            self._core.services.add(function, scope, service, version, description, keys)
            return function

        return decorate(name) if callable(name) else decorate

    def start(self, timeout: float | None = None) -> Awaitable[None]:
        """Connect and register, waiting for a hub to appear. It may be awaited, and need not be.

        Inside a running loop, async functions will run on that loop. If no hub answers there, the
        loop is not held up: the client keeps trying, and awaiting the result waits for it.
        """
        settled = threading.Event()
        started = self._core.runtime.start(self._core.services.all, settled.set)
        started.add_done_callback(lambda _: settled.set())
        if in_event_loop():
            settled.wait(min(timeout or _LOOP_PATIENCE, _LOOP_PATIENCE))
        elif not concurrent.futures.wait([started], timeout).done:
            raise _not_started(timeout)
        if started.done():
            started.result()
        return _Optional(lambda: _await_start(started, timeout))

    def run(self) -> None:
        """Start, serve until SIGTERM, Ctrl-C or close(), and let running calls finish. A second signal cancels them."""
        if in_event_loop():
            raise RuntimeError("run() would block the event loop; use `await client.serve()` here")
        with _counting_signals() as signals:
            try:
                started = self._core.runtime.start(self._core.services.all)
                while not signals and not self._core.closed.wait(_SIGNAL_POLL):
                    if started.done():
                        started.result()
            finally:
                closing = threading.Thread(target=self._core.close, args=[self._drain_timeout], daemon=True)
                closing.start()
                while closing.is_alive() and len(signals) < 2:
                    closing.join(_SIGNAL_POLL)
                self._core.close(0)

    async def _serve(self) -> None:
        with _counting_signals() as signals:
            started = self._core.runtime.start(self._core.services.all)
            while not signals and not self._core.closed.is_set():
                if started.done():
                    started.result()
                await asyncio.sleep(_SIGNAL_POLL)


@contextmanager
def _counting_signals() -> Iterator[list[int]]:
    """Only the main thread can catch signals. Elsewhere the list stays empty."""
    caught: list[int] = []
    wanted = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in wanted}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _not_started(timeout: float | None) -> NoAvailableAgent:
    return NoAvailableAgent(f"no hub took the registration within {timeout} s; the client keeps trying until closed")


async def _await_start(started: concurrent.futures.Future[None], timeout: float | None) -> None:
    try:
        await asyncio.wait_for(asyncio.wrap_future(started), timeout)
    except asyncio.TimeoutError:
        raise _not_started(timeout) from None


class _Optional(Coroutine[Any, Any, None]):
    """A coroutine that comes into being only if it is awaited, and so does not warn if it is not."""

    def __init__(self, make: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._coroutine = functools.cache(make)

    def __await__(self) -> Generator[Any, None, None]:
        return self._coroutine().__await__()

    def send(self, value: Any) -> Any:
        return self._coroutine().send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine().throw(*error)

    def close(self) -> None:
        self._coroutine().close()
