"""Messages over a WebSocket."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.http11 import Response
from websockets.protocol import Event, State
from websockets.uri import parse_uri

from ._address import Address
from ._errors import Unauthenticated, is_declined
from ._http import READ_BYTES, TRUSTED_BYTES, refusal
from ._tls import Dialer, Streams

_UPGRADE_SECONDS = 2
_DATA = (Opcode.TEXT, Opcode.BINARY, Opcode.CONT)


class UpgradeRefused(ConnectionError):
    """The server is there, but something on the way does not let WebSocket pass."""


class WebSocket:
    """Drives the sans-I/O protocol itself, so that a burst of messages costs one write."""

    def __init__(self, streams: Streams, address: Address) -> None:
        self._reader, self._writer = streams
        self._protocol = ClientProtocol(parse_uri(f"wss://{address}/ws"), max_size=TRUSTED_BYTES)
        self._events: list[Event] = []

    @classmethod
    async def open(cls, dialer: Dialer, address: Address, client: tuple[str, str]) -> WebSocket:
        socket = cls(await dialer.dial(address), address)
        try:
            await asyncio.wait_for(socket._upgrade([dialer.authorization(), client]), _UPGRADE_SECONDS)
        except BaseException as error:
            socket._writer.transport.abort()
            if isinstance(error, Unauthenticated) or is_declined(error) or not isinstance(error, Exception):
                raise
            raise UpgradeRefused(str(error) or "no answer to the WebSocket upgrade") from error
        return socket

    async def run(self, receive: Callable[[list[bytes]], None]) -> None:
        parts: list[bytes] = []
        while True:
            messages = []
            for frame in self._events:
                if isinstance(frame, Frame) and frame.opcode in _DATA:
                    parts.append(bytes(frame.data))
                    if frame.fin:
                        messages.append(b"".join(parts))
                        parts.clear()
            receive(messages)
            if self._protocol.state is not State.OPEN:
                closing = self._protocol.close_rcvd
                raise ConnectionError((closing and closing.reason) or "the connection was closed")
            await self._read()

    def send(self, messages: list[bytes]) -> None:
        if self._protocol.state is State.OPEN:
            for message in messages:
                self._protocol.send_text(message)
            self._flush()

    def ping(self) -> None:
        if self._protocol.state is State.OPEN:
            self._protocol.send_ping(b"")
            self._flush()

    def backlog(self) -> int:
        return self._writer.transport.get_write_buffer_size()

    async def finish(self) -> None:
        if self._protocol.state is State.OPEN:
            self._protocol.send_close(1000)
            self._flush()

    def abort(self) -> None:
        self._writer.transport.abort()

    async def _upgrade(self, headers: list[tuple[str, str]]) -> None:
        request = self._protocol.connect()
        request.headers.update(headers)
        self._protocol.send_request(request)
        self._flush()
        while not self._events and not self._protocol.handshake_exc:
            await self._read()
        if problem := self._protocol.handshake_exc:
            for response in self._events:
                if isinstance(response, Response):
                    raise refusal(response.status_code, bytes(response.body or b""))
            raise problem

    async def _read(self) -> None:
        if data := await self._reader.read(READ_BYTES):
            self._protocol.receive_data(data)
        else:
            self._protocol.receive_eof()
        self._events = self._protocol.events_received()
        self._flush()

    def _flush(self) -> None:
        if (data := b"".join(self._protocol.data_to_send())) and not self._writer.is_closing():
            self._writer.write(data)
