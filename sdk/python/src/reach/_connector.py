"""Opening a session with one hub, and keeping its credentials fresh."""

from __future__ import annotations

import asyncio
import itertools
import secrets
import time
from contextlib import closing, suppress
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from . import _json
from ._address import Address, parse_addresses
from ._backoff import backoff
from ._credentials import Credentials
from ._errors import ReachError, Unauthenticated
from ._http import HTTPConnection, refusal
from ._polling import Polling
from ._session import Carrier, Host, Session
from ._threads import log
from ._tls import Dialer
from ._websocket import UpgradeRefused, WebSocket

_RENEW = "reach.auth.renew"
_TIME = TypeAdapter(datetime)
_CONNECT_SECONDS = 5
# A visitor whose home region is cut off does not wait for it.
_OPENING_RENEWAL_SECONDS = 1
# Holds back a client whose tokens arrive half spent.
_RENEWAL_GAP = 1


class Connector:
    def __init__(self, credentials: Credentials, host: Host) -> None:
        self._credentials, self._host = credentials, host
        self._dialer = Dialer(credentials)
        self._id, self._dials = secrets.token_hex(13), itertools.count(1)
        self._hub_ahead = 0.0
        self._renewing: dict[Session, asyncio.Lock] = {}
        #: The region's addresses, by the word of the last hub.
        self.learned: list[Address] = []

    async def connect(self, address: Address, *, may_poll: bool = True) -> Session:
        """Return a greeted session, or raise a ReachError or an OSError."""
        try:
            return await asyncio.wait_for(self._open_renewing(address, may_poll), _CONNECT_SECONDS)
        except asyncio.TimeoutError:
            raise ConnectionError(f"no answer within {_CONNECT_SECONDS} s") from None

    async def renew(self, session: Session, timeout: float = 10) -> None:
        """Renew on one connection at a time, or a slow answer could undo a later one."""
        async with self._renewing[session]:
            self._credentials.update(await session.ask(_RENEW, _json.encode(self._credentials.renewal()), timeout))

    def forget(self, session: Session) -> None:
        self._renewing.pop(session, None)

    async def _open_renewing(self, address: Address, may_poll: bool) -> Session:
        identity = self._credentials.identity
        if not identity.certificate or time.time() < identity.expires:
            try:
                return await self._open(address, may_poll)
            except Unauthenticated:
                if not identity.certificate:
                    raise
        await self._renew_by_post(address)
        return await self._open(address, may_poll)

    async def _open(self, address: Address, may_poll: bool) -> Session:
        # A renewal extends only its own connection, so this one is due by the token that opens it.
        due = self._credentials.identity.half_life
        session = Session(address, await self._dial(address, may_poll), self._host)
        self._renewing[session] = asyncio.Lock()
        try:
            outdated = session.tasks.spawn(self._is_outdated(session))
            self._note_hello(session, await session.ask("reach.session.hello"))
            await asyncio.wait([outdated])
            if self._credentials.identity.certificate and not session.ended.is_set():
                due = await self._renew_if_due(session, 0 if outdated.result() else due)
                session.tasks.spawn(self._keep_renewing(session, due))
        except BaseException:
            session.abort("it was not needed")
            raise
        return session

    async def _dial(self, address: Address, may_poll: bool) -> Carrier:
        client = "Reach-Client", f"{self._id}.{next(self._dials)}"
        try:
            return await WebSocket.open(self._dialer, address, client)
        except UpgradeRefused as error:
            if not may_poll:
                raise
            log.info("no WebSocket to %s (%s); trying long polling", address, error)
        return await Polling.open(self._dialer, address, client)

    def learn(self, hubs: list[str]) -> None:
        """Take a hub's word for its region's addresses."""
        with suppress(ValueError):
            self.learned = parse_addresses(hubs) or self.learned

    def _note_hello(self, session: Session, hello: dict[str, Any]) -> None:
        session.limits |= hello["limits"]
        session.cut_off = hello.get("cut_off", False)
        session.crowd = hello.get("connections", 0)
        self.learn(hello["hubs"] or [])
        self._hub_ahead = _TIME.validate_python(hello["time"]).timestamp() - time.time()

    async def _is_outdated(self, session: Session) -> bool:
        """Ask whether a rotation of the CA calls for a renewal."""
        try:
            status = await session.ask("reach.auth.status")
        except ReachError:
            return False
        return bool(status.get("retiring") or status.get("roots") != self._credentials.identity.fingerprints)

    async def _renew_if_due(self, session: Session, due: float) -> float:
        """Renew before the first call, since a short program would be gone later. Return when to do it next."""
        if self._until(due) <= 0:
            with suppress(ReachError):
                await self.renew(session, _OPENING_RENEWAL_SECONDS)
                return self._credentials.identity.half_life
        return due

    async def _keep_renewing(self, session: Session, due: float) -> None:
        seconds, retries = self._until(due), backoff(1)
        while not session.ended.is_set():
            await asyncio.sleep(seconds)
            try:
                await self.renew(session)
                seconds, retries = max(self._until(self._credentials.identity.half_life), _RENEWAL_GAP), backoff(1)
            except ReachError as error:
                seconds = next(retries)
                log.warning("could not renew the token at %s; will retry: %s", session.address, error)

    async def _renew_by_post(self, address: Address) -> None:
        """Renew without a connection, which an expired token cannot open."""
        message = _json.encode({"jsonrpc": "2.0", "id": 1, "method": _RENEW, "params": self._credentials.renewal()})
        with closing(HTTPConnection(self._dialer, address)) as http:
            status, body = await http.request("POST", "/auth", message, [("Content-Type", "application/json")])
        try:
            issued = _json.decode(body)["result"]
        except (ValueError, LookupError, TypeError):
            raise refusal(status, body) from None
        self._credentials.update(issued)

    def _until(self, hub_time: float) -> float:
        return hub_time - self._hub_ahead - time.time()
