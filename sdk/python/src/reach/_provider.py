"""Running the calls that hubs send, away from the connection's thread."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from pydantic import ValidationError

from . import _context, _json
from ._context import IncomingCall
from ._errors import ReachError
from ._services import Operation, Service
from ._session import Session
from ._threads import LoopThread, Mailbox, Tasks, log

ServiceKey = tuple[str, str | None]
_Done = Callable[[bytes, bytes], None]
_Begin = Callable[[], Any]
# The one code that tells a hub that the call did not start. No handler can cause it.
_DECLINED = -32001
_FAILED, _INVALID_PARAMS = -32000, -32602
_MAX_RUNNING = 16384
_ENVELOPE_BYTES = 64
_MESSAGE_CHARACTERS = 2000


class Provider:
    """Its public methods, except offer and stop, run on the connection's thread."""

    def __init__(self, connection: Mailbox) -> None:
        self._connection = connection
        self._operations: dict[ServiceKey, dict[str, Operation]] = {}
        self._running: dict[Session, dict[object, IncomingCall]] = {}
        self._count = 0
        self._user_loop: Mailbox | None = None
        self._own_loop: LoopThread | None = None
        self._tasks = Tasks()
        self.declining = False

    def offer(self, services: list[Service], loop: Mailbox | None) -> dict[ServiceKey, bytes]:
        """Serve these, with async functions on loop if there is one, and return their definitions."""
        definitions = {(s.name, s.version): _json.encode(s.definition()) for s in services}
        self._operations = {(s.name, s.version): dict(s.operations) for s in services}
        self._user_loop = loop or self._user_loop
        return definitions

    def stop(self) -> None:
        for operations in self._operations.values():
            for operation in operations.values():
                if operation.workers:
                    operation.workers.stop()
        if self._own_loop:
            self._own_loop.stop()

    @property
    def busy(self) -> bool:
        return self._count > 0

    def runs_for(self, session: Session) -> bool:
        return bool(self._running.get(session))

    def execute(self, session: Session, id: object, params: dict[str, Any]) -> None:
        name = params["service"]
        operations = self._operations.get((name, params.get("version"))) or self._operations.get((name, None), {})
        operation = operations.get(params["operation"].lower())
        if not operation or self.declining or self._count >= _MAX_RUNNING:
            return session.refuse(id, _DECLINED, f"this instance takes no call to {name}.{params['operation']} now")
        call = IncomingCall(params, partial(self._connection.post, session.report, id))
        self._running.setdefault(session, {})[id] = call
        self._count += 1
        done = partial(self._connection.post, self._answer, session, id)
        begin = partial(_begin, operation, params.get("payload", {}), call)
        if operation.workers:
            operation.workers.submit(partial(contextvars.Context().run, self._run_plain, operation, begin, call, done))
        else:
            self._loop().post(self._spawn, operation, begin, call, done)

    def cancel(self, session: Session, id: object) -> None:
        if call := self._running.get(session, {}).get(id):
            _context.cancel(call)

    def cancel_all(self, session: Session) -> None:
        for call in self._running.pop(session, {}).values():
            _context.cancel(call)

    def _loop(self) -> Mailbox:
        if self._user_loop and self._user_loop.loop.is_running():
            return self._user_loop
        self._own_loop = self._own_loop or LoopThread("reach-handlers")
        return self._own_loop

    def _answer(self, session: Session, id: object, member: bytes, value: bytes) -> None:
        self._count -= 1
        if self._running.get(session, {}).pop(id, None) is None:
            return
        if len(value) + _ENVELOPE_BYTES > (limit := session.limits["message_bytes"]):
            session.refuse(id, _FAILED, f"the response is over the limit of {limit} bytes (limits.message_bytes)")
        else:
            session.answer(id, member, value)

    def _run_plain(self, operation: Operation, begin: _Begin, call: IncomingCall, done: _Done) -> None:
        try:
            result = begin()
            if inspect.iscoroutine(result):  # An async function behind a plain decorator.
                self._connection.post(self._hand_over, operation, result, call, done)
                return
            outcome = _success(result)
        except BaseException as error:
            outcome = _failure(operation, call, error)
        _context.finish(call)
        done(*outcome)

    def _hand_over(self, operation: Operation, work: Awaitable[object], call: IncomingCall, done: _Done) -> None:
        self._loop().post(self._spawn, operation, lambda: work, call, done)

    def _spawn(self, operation: Operation, begin: _Begin, call: IncomingCall, done: _Done) -> None:
        self._tasks.spawn(_run_async(operation, begin, call, done))


class _BadPayload(Exception):
    """The payload fits the schema but not the types, such as a validator of the user's."""


async def _run_async(operation: Operation, begin: _Begin, call: IncomingCall, done: _Done) -> None:
    task = asyncio.current_task()
    assert task
    _context.running_call.set(call)
    stop_watching = call.on_cancel(partial(task.get_loop().call_soon_threadsafe, task.cancel))
    try:
        outcome = _success(await begin())
    except BaseException as error:
        outcome = _failure(operation, call, error)
    stop_watching()
    _context.finish(call)
    done(*outcome)


def _begin(operation: Operation, payload: object, call: IncomingCall) -> Any:
    if call.cancelled:
        raise asyncio.CancelledError
    _context.running_call.set(call)
    try:
        bound = operation.signature.bind(operation.function, payload)
    except ValidationError as error:
        faults = (f"/{'/'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise _BadPayload("the payload is not valid: " + "; ".join(faults)) from None
    return bound()


def _success(result: object) -> tuple[bytes, bytes]:
    try:
        return b"result", _json.encode(result)
    except ValueError as error:
        raise ValueError(f"the response is not JSON: {error}") from None


def _failure(operation: Operation, call: IncomingCall, error: BaseException) -> tuple[bytes, bytes]:
    """The caller gets the exception's type and message. Its traceback stays in this process's log."""
    kind = type(error).__name__
    if isinstance(error, _BadPayload):
        code, message, data = _INVALID_PARAMS, str(error), {}
    else:
        code, message, data = _FAILED, f"{kind}: {error}".removesuffix(": "), {"type": kind}
        if not call.cancelled:
            log.error("%s failed (trace %s)", operation.capability["name"], call.trace_id, exc_info=error)
    if isinstance(error, ReachError):
        data["reason"] = error.reason
    message = message[:_MESSAGE_CHARACTERS].encode(errors="replace").decode()
    return b"error", _json.encode({"code": code, "message": message, "data": data})
