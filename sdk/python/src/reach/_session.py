"""One JSON-RPC connection to one hub. Everything here runs on the connection's thread."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from . import _json
from ._address import Address
from ._errors import AllAgentsFailed, NoAvailableAgent, ReachError, Timeout, TooLarge, from_hub
from ._threads import Tasks

Message = dict[str, Any]
DRAIN = "reach.session.drain"
_HUBS = "reach.session.hubs"

# Silence is counted in ticks, not seconds, so that a pause of this process is not blamed on the hub.
_TICK = 0.25
_PING_TICKS, _SILENT_TICKS, _DEAD_TICKS = 3, 8, 60
_DRAIN_SECONDS = 3
_PROGRESS_BACKLOG = 16 << 20


class Carrier(Protocol):
    """A way of carrying messages."""

    async def run(self, receive: Callable[[list[bytes]], None]) -> None:
        """Report each sign of life, with its messages if any, and raise when the connection ends."""

    def send(self, messages: list[bytes]) -> None: ...
    def ping(self) -> None: ...
    def backlog(self) -> int: ...
    async def finish(self) -> None: ...
    def abort(self) -> None: ...


@dataclass(slots=True, eq=False)
class Request:
    method: str
    params: bytes
    #: Receives the result or the error, once.
    settle: Callable[[Any, ReachError | None], object]
    on_progress: Callable[[Any], object] | None = None
    #: Seconds to wait for a hub that takes it. Zero ties it to one session.
    wait: float = 10
    #: Made inside a handler. It never queues, since the calls ahead may be waiting for it.
    nested: bool = False
    deadline: float = 0
    resends: int = 0
    abandoned: bool = False
    session: Session | None = None
    id: int = 0


class Host(Protocol):
    """What a session needs of its owner."""

    def serve(self, session: Session, message: Message) -> None: ...
    def failed(self, request: Request, error: ReachError) -> None: ...
    def ended(self, session: Session) -> None: ...


class Session:
    def __init__(self, address: Address, carrier: Carrier, host: Host) -> None:
        self.address, self.carrier, self._host = address, carrier, host
        self.limits: dict[str, int] = {"message_bytes": 4 << 20, "calls_in_flight": 4096}
        #: Set, with a cause, when new calls should go elsewhere.
        self.left, self.cause = asyncio.Event(), ""
        self.ended = asyncio.Event()
        self.draining = False
        #: Its hub reached no majority of the region when it said hello.
        self.cut_off = False
        #: The region's addresses, if they changed after hello.
        self.hubs: list[str] = []
        #: How many clients its hub has said that it has.
        self.crowd = 0
        self.tasks = Tasks()
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count(1)
        self._pending: dict[int, Request] = {}
        self._queued: deque[Request] = deque()
        self._outbox: list[bytes] = []
        self._quiet_ticks = 0
        self.tasks.spawn(self._run())
        self.tasks.spawn(self._keep_alive())

    @property
    def idle(self) -> bool:
        return not self._pending

    def send(self, request: Request) -> None:
        if self.ended.is_set():
            return self._decline(request)
        if request.wait and not request.nested and not self._has_room():
            return self._queued.append(request)
        request.session, request.id = self, next(self._ids)
        message = b'{"jsonrpc":"2.0","id":%d,"method":"%b","params":%b}' % (
            request.id,
            request.method.encode(),
            request.params,
        )
        if len(message) > (limit := self.limits["message_bytes"]):
            text = f"the message is over the limit of {limit} bytes (limits.message_bytes); send less"
            return self._host.failed(request, TooLarge(text))
        self._pending[request.id] = request
        self._write(message)

    async def ask(self, method: str, params: bytes = b"{}", timeout: float = 10) -> Any:
        """Make a request that belongs to this connection, and is never sent on another."""
        future: asyncio.Future[tuple[Any, ReachError | None]] = self._loop.create_future()
        request = Request(method, params, lambda result, error: future.set_result((result, error)), wait=0)
        self.send(request)
        try:
            await asyncio.wait([future], timeout=timeout)
        finally:
            self.cancel(request)
        if not future.done():
            raise Timeout(f"the hub did not answer {method} within {timeout:g} s", {"executed": "unknown"})
        result, error = future.result()
        if error:
            raise error
        return result

    def cancel(self, request: Request) -> None:
        if self._pending.pop(request.id, None):
            self._write(b'{"jsonrpc":"2.0","method":"reach.call.cancel","params":{"id":%d}}' % request.id)
            self._send_queued()

    def answer(self, id: object, member: bytes, value: bytes) -> None:
        """Answer a request of the hub's with a "result" or an "error"."""
        encoded_id = b"%d" % id if isinstance(id, int) else _json.encode(id)
        self._write(b'{"jsonrpc":"2.0","id":%b,"%b":%b}' % (encoded_id, member, value))

    def refuse(self, id: object, code: int, message: str) -> None:
        self.answer(id, b"error", _json.encode({"code": code, "message": message}))

    def report(self, id: object, data: bytes) -> None:
        """Send progress, unless the hub has fallen far behind."""
        if self.carrier.backlog() < _PROGRESS_BACKLOG:
            params = b'{"id":%b,"data":%b}' % (_json.encode(id), data)
            self._write(b'{"jsonrpc":"2.0","method":"reach.call.progress","params":%b}' % params)

    def leave(self, cause: str) -> None:
        """Take no new calls. The running ones go on."""
        self.cause = self.cause or cause
        self.left.set()
        while self._queued:
            self._decline(self._queued.popleft())

    async def drain(self) -> None:
        """Ask the hub for no more calls. One that does not answer is sending none."""
        with contextlib.suppress(ReachError):
            await self.ask(DRAIN, timeout=_DRAIN_SECONDS)

    async def close(self) -> None:
        """End the connection once what was written has left."""
        if not self.ended.is_set():
            self._flush()
            with contextlib.suppress(OSError, ReachError, asyncio.TimeoutError):
                await asyncio.wait_for(self._finish(), 1)
            self.abort("the connection was closed")

    def abort(self, cause: str) -> None:
        if self.ended.is_set():
            return
        self.ended.set()
        self.leave(cause)
        self.carrier.abort()
        self.tasks.cancel()
        pending, self._pending = self._pending, {}
        for request in pending.values():
            text = f"lost hub {self.address} before it answered ({cause})"
            self._host.failed(request, AllAgentsFailed(text, {"executed": "unknown"}))
        self._host.ended(self)

    async def _finish(self) -> None:
        await self.carrier.finish()
        if self._quiet_ticks < _SILENT_TICKS:
            await self.ended.wait()

    async def _run(self) -> None:
        try:
            await self.carrier.run(self._receive)
        except Exception as error:
            self.abort(str(error) or type(error).__name__)

    async def _keep_alive(self) -> None:
        while self._quiet_ticks < _DEAD_TICKS:
            await asyncio.sleep(_TICK)
            self._quiet_ticks += 1
            if self._quiet_ticks % _PING_TICKS == 0:
                self.carrier.ping()
            if self._quiet_ticks >= _SILENT_TICKS:
                self.leave("it is silent")
                self._expire(self._quiet_ticks * _TICK)
        self.abort("it is silent")

    def _expire(self, silence: float) -> None:
        """Timing a call is the hub's job, which a silent hub does not do."""
        for request in [r for r in self._pending.values() if 0 < r.wait <= silence]:
            self.cancel(request)
            request.settle(None, Timeout(f"hub {self.address} went silent", {"executed": "unknown"}))

    def _receive(self, texts: list[bytes]) -> None:
        self._quiet_ticks = 0
        for text in texts:
            message = _json.decode(text)
            method = message.get("method")
            if method is None:
                self._settle(message)
            elif method == "reach.call.progress":
                request = self._pending.get(message["params"]["id"])
                if request and request.on_progress:
                    request.on_progress(message["params"].get("data"))
            elif method == _HUBS:
                self.hubs = message["params"]["hubs"] or []
                self.crowd = max(self.crowd, message["params"].get("connections", 0))
                self.answer(message["id"], b"result", b"{}")
            elif method == DRAIN:
                self.draining = True
                self.leave("it is stopping")
                self.answer(message["id"], b"result", b"{}")
            else:
                self._host.serve(self, message)
        self._send_queued()

    def _settle(self, message: Message) -> None:
        if request := self._pending.pop(message["id"], None):
            if "error" in message:
                self._host.failed(request, from_hub(message["error"]))
            else:
                request.settle(message.get("result"), None)

    def _send_queued(self) -> None:
        while self._queued and self._has_room():
            if not (request := self._queued.popleft()).abandoned:
                self.send(request)

    def _has_room(self) -> bool:
        # The hub counts a call for a moment after answering it, hence the margin.
        return len(self._pending) <= self.limits["calls_in_flight"] * 7 // 8

    def _decline(self, request: Request) -> None:
        self._host.failed(request, NoAvailableAgent(f"left hub {self.address}: {self.cause}", {"declined": True}))

    def _write(self, message: bytes) -> None:
        if not self._outbox:
            self._loop.call_soon(self._flush)
        self._outbox.append(message)

    def _flush(self) -> None:
        messages, self._outbox = self._outbox, []
        if messages and not self.ended.is_set():
            self.carrier.send(messages)
