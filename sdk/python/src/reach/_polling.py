"""Messages over plain HTTPS requests, for where WebSocket is blocked."""

from __future__ import annotations

import asyncio
import itertools
from collections import deque
from collections.abc import Callable
from contextlib import closing
from urllib.parse import quote

from . import _json
from ._address import Address
from ._http import HTTPConnection, refusal
from ._tls import Dialer

# A short wait makes each empty answer a sign of life, as a pong is on a WebSocket.
_WAIT_MS = 750
# Proxies often refuse a body of more than 1 MiB.
_BATCH_BYTES = 512 << 10
_RETRY_PAUSES = (0, 0.05, 0.1)
_PROXY_FAULTS = (408, 502, 503, 504)
_SEPARATOR = b"\x1e"


class Polling:
    """One request at a time in each direction. Batches are numbered, so any request may be repeated."""

    def __init__(self, down: HTTPConnection, up: HTTPConnection, session: str) -> None:
        self._down, self._up, self._path = down, up, "/poll/" + quote(session, safe="")
        self._outbox: deque[bytes] = deque()
        self._unsent_bytes = 0
        self._filled, self._emptied = asyncio.Event(), asyncio.Event()
        self._emptied.set()

    @classmethod
    async def open(cls, dialer: Dialer, address: Address, client: tuple[str, str]) -> Polling:
        down = HTTPConnection(dialer, address)
        status, body = await down.request("POST", "/poll", headers=[client])
        try:
            return cls(down, HTTPConnection(dialer, address), _json.decode(body)["session"])
        except (ValueError, LookupError, TypeError):
            down.close()
            raise refusal(status, body) from None

    async def run(self, receive: Callable[[list[bytes]], None]) -> None:
        directions = [asyncio.create_task(self._download(receive)), asyncio.create_task(self._upload())]
        try:
            await asyncio.gather(*directions)
        finally:
            for direction in directions:
                direction.cancel()

    def send(self, messages: list[bytes]) -> None:
        self._outbox.extend(messages)
        self._unsent_bytes += sum(map(len, messages))
        self._emptied.clear()
        self._filled.set()

    def ping(self) -> None:
        """The hub answers each poll in time unasked."""

    def backlog(self) -> int:
        return self._unsent_bytes

    async def finish(self) -> None:
        await self._emptied.wait()
        with closing(self._up):
            await self._up.request("DELETE", self._path)

    def abort(self) -> None:
        self._down.close()
        self._up.close()

    async def _download(self, receive: Callable[[list[bytes]], None]) -> None:
        received = 0
        while True:
            status, batch = await _insist(self._down, "GET", f"{self._path}?ack={received}&wait={_WAIT_MS}")
            received += status == 200
            receive(batch.split(_SEPARATOR)[1:])

    async def _upload(self) -> None:
        for number in itertools.count(1):
            await self._filled.wait()
            batch = bytearray()
            while self._outbox and (not batch or len(batch) + len(self._outbox[0]) < _BATCH_BYTES):
                message = self._outbox.popleft()
                self._unsent_bytes -= len(message)
                batch += _SEPARATOR + message + b"\n"
            await _insist(self._up, "POST", f"{self._path}?seq={number}", bytes(batch))
            if not self._outbox:
                self._filled.clear()
                self._emptied.set()


async def _insist(http: HTTPConnection, method: str, target: str, batch: bytes = b"") -> tuple[int, bytes]:
    """Repeat a request that was cut, though briefly: the hub may be dead, and others are waiting."""
    failure: Exception
    for seconds in _RETRY_PAUSES:
        await asyncio.sleep(seconds)
        try:
            status, body = await http.request(method, target, batch, [("Content-Type", "application/json-seq")])
        except OSError as error:
            failure = error
            continue
        if status in (200, 204):
            return status, body
        failure = refusal(status, body)
        if status not in _PROXY_FAULTS:
            break
    raise failure
