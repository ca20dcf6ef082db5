"""Keeping definitions registered on each session."""

from __future__ import annotations

import asyncio
import base64
import secrets

from . import _json
from ._backoff import backoff, pause
from ._errors import NoAvailableAgent, NoQuorum, Overloaded, RateLimited, ReachError, Timeout, TooLarge
from ._provider import ServiceKey
from ._session import Session
from ._threads import log

_TRANSIENT = (NoQuorum, Overloaded, RateLimited, Timeout, NoAvailableAgent)
_REGISTER_SECONDS = 30
# Covers what surrounds a definition, or the data of a part, in a message.
_ENVELOPE_BYTES = 256
# Keeps a part from holding up the calls on its connection.
_PART_BYTES = 512 << 10


class Registrar:
    def __init__(self, first_step: float) -> None:
        self._first_step = first_step
        self._wanted: dict[ServiceKey, bytes] = {}
        self._accepted: set[bytes] = set()
        self._attempts: dict[Session, dict[bytes, asyncio.Task[ReachError | None]]] = {}
        self._stopped = False

    def want(self, definitions: dict[ServiceKey, bytes]) -> None:
        self._wanted = definitions

    def stop(self) -> bool:
        """Register nothing more, and report whether anything was provided."""
        self._stopped = True
        return bool(self._wanted)

    def forget(self, session: Session) -> None:
        self._attempts.pop(session, None)

    async def register(self, session: Session, *, strict: bool) -> bool:
        """Register what the session lacks, and report whether it lasted. If strict, raise a lasting refusal."""
        attempts = self._attempts.setdefault(session, {})
        for (service, _), definition in self._wanted.items():
            if definition not in attempts:
                attempts[definition] = session.tasks.spawn(self._insist(session, service, definition))
        for definition, attempt in list(attempts.items()):
            await asyncio.wait([attempt])
            if strict and not attempt.cancelled() and (refusal := attempt.result()):
                attempts.pop(definition, None)
                raise refusal
        return not session.left.is_set()

    async def _insist(self, session: Session, service: str, definition: bytes) -> ReachError | None:
        pauses = backoff(self._first_step / 4)
        while not self._stopped and not session.left.is_set():
            try:
                await _send(session, definition)
            except ReachError as error:
                if session.left.is_set():
                    break
                # What was accepted once is always retried: the grant in its way may be put right.
                if definition not in self._accepted and not isinstance(error, _TRANSIENT):
                    return error
                log.warning("could not register %s at %s; will retry: %s", service, session.address, error)
                await pause(next(pauses), session.left)
            else:
                self._accepted.add(definition)
                break
        return None


async def _send(session: Session, definition: bytes) -> None:
    """Register a definition, uploading it first if it does not fit one message."""
    room = session.limits["message_bytes"] - _ENVELOPE_BYTES
    if 0 < room < len(definition):
        if len(definition) > (limit := session.limits["definition_bytes"]):
            raise TooLarge(f"the definition is over the limit of {limit} bytes (limits.definition_bytes); split it")
        upload = {"upload": secrets.token_hex(8)}
        size = min(max(room // 4 * 3, 1), _PART_BYTES)  # Base64 writes three bytes as four.
        for offset in range(0, len(definition), size):
            part = {**upload, "offset": offset, "data": base64.b64encode(definition[offset : offset + size]).decode()}
            await session.ask("reach.registry.upload", _json.encode(part), _REGISTER_SECONDS)
        definition = _json.encode(upload)
    await session.ask("reach.registry.register", definition, _REGISTER_SECONDS)
