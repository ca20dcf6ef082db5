"""HTTP requests to a hub, one at a time on a kept connection."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import h11

from . import _json
from ._address import Address
from ._errors import ReachError, Unauthenticated, from_hub
from ._tls import Dialer, Streams

#: What a hub may send at once. It has applied its own, lower limits already.
TRUSTED_BYTES = 256 << 20
READ_BYTES = 1 << 18


class HTTPConnection:
    """It follows no redirect, so the token goes nowhere else."""

    def __init__(self, dialer: Dialer, address: Address) -> None:
        self._dialer, self._address = dialer, address
        self._streams: Streams | None = None
        self._http = h11.Connection(h11.CLIENT)

    async def request(
        self, method: str, target: str, body: bytes = b"", headers: Sequence[tuple[str, str]] = ()
    ) -> tuple[int, bytes]:
        if self._streams is None or self._streams[0].at_eof():
            self.close()
            self._streams, self._http = await self._dialer.dial(self._address), h11.Connection(h11.CLIENT)
        reader, writer = self._streams
        headers = [
            ("Host", str(self._address)),
            ("Content-Length", str(len(body))),
            self._dialer.authorization(),
            *headers,
        ]
        try:
            events = h11.Request(method=method, target=target, headers=headers), h11.Data(body), h11.EndOfMessage()
            writer.write(b"".join(self._http.send(event) or b"" for event in events))
            status, answer = 0, bytearray()
            while not isinstance(event := self._http.next_event(), h11.EndOfMessage):
                if isinstance(event, h11.Response):
                    status = event.status_code
                elif isinstance(event, h11.Data) and len(answer) < TRUSTED_BYTES:
                    answer += event.data
                elif event is h11.NEED_DATA:
                    self._http.receive_data(await reader.read(READ_BYTES))
                elif not isinstance(event, h11.InformationalResponse):
                    raise ConnectionError("the answer was cut short or too long")
            return status, bytes(answer)
        except h11.ProtocolError as error:
            raise ConnectionError("the answer was cut short or is not HTTP") from error
        finally:
            if self._http.our_state is self._http.their_state is h11.DONE:
                self._http.start_next_cycle()
            else:
                self.close()

    def close(self) -> None:
        if self._streams:
            self._streams[1].transport.abort()
            self._streams = None


def refusal(status: int, body: bytes) -> ReachError | ConnectionError:
    """Read a hub's JSON-RPC error, or make do with a proxy's status."""
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        return from_hub(_json.decode(body)["error"])
    if status == 401:
        return Unauthenticated("HTTP status 401; get new credentials with `reach auth issue`")
    return ConnectionError(f"unexpected answer with HTTP status {status}")
