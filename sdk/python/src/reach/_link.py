"""One logical connection to a region's hubs. Everything here runs on the connection's thread."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import math
import random
import time
from collections.abc import Callable

from ._address import Address
from ._backoff import backoff, pause, scatter
from ._connector import Connector
from ._credentials import Credentials
from ._errors import NoAvailableAgent, ReachError, Unauthenticated, client_closed, is_declined
from ._polling import Polling
from ._provider import Provider, ServiceKey
from ._registrar import Registrar
from ._search import MIN_PAUSE, Search
from ._session import Message, Request, Session
from ._threads import Tasks, log

_FIRST_RESEND = 0.01
_FIRST_PROBE = 2
_IDLE_POLL = 0.005
# A session shorter than this is a flap. After a few in a row the link slows down.
_STEADY_SECONDS, _TOLERATED_FLAPS = 1, 3
_METHOD_NOT_FOUND = -32601


class Link:
    """Moves to another hub when its own dies, goes silent or drains, and registers again there."""

    def __init__(self, credentials: Credentials, given: list[Address], first_step: float, provider: Provider) -> None:
        self._credentials, self._given, self._first_step, self._provider = credentials, given, first_step, provider
        self._connector = Connector(credentials, self)
        self._registrar = Registrar(first_step)
        self._tasks = Tasks()
        self._session: Session | None = None
        self._sessions: set[Session] = set()
        self._search: Search | None = None
        self._changed, self._wanted = asyncio.Event(), asyncio.Event()
        self._started = self._closed = False

    def submit(self, request: Request) -> None:
        """Send a request, and send it again only if it surely did not run."""
        if self._closed:
            request.settle(None, client_closed())
        elif session := self._usable():
            session.send(request)
        else:
            self._tasks.spawn(self._deliver(request))

    def abandon(self, request: Request) -> None:
        request.abandoned = True
        if request.session:
            request.session.cancel(request)

    async def start(self, definitions: dict[ServiceKey, bytes], on_delay: Callable[[], object]) -> None:
        """Return once connected with the definitions registered, calling on_delay if no hub answers at first."""
        self._registrar.want(definitions)
        while True:
            session = await self._await_session(math.inf, on_delay)
            if await self._registrar.register(session, strict=True):
                return

    async def close(self, drain_timeout: float) -> None:
        """Take no new calls, let the running ones finish in both directions, and disconnect."""
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._finish(), drain_timeout)
        self._closed = True
        self._announce()
        await asyncio.gather(*(session.close() for session in self._sessions))
        self._tasks.cancel()

    def serve(self, session: Session, message: Message) -> None:
        match message["method"]:
            case "reach.call.execute":
                self._provider.execute(session, message["id"], message["params"])
            case "reach.call.cancel":
                self._provider.cancel(session, message["params"]["id"])
            case "reach.auth.renew_now":
                session.tasks.spawn(self._renew_now(session, message["id"]))
            case method if "id" in message:
                session.refuse(message["id"], _METHOD_NOT_FOUND, f"this client has no method {method}")

    def failed(self, request: Request, error: ReachError) -> None:
        request.session = None
        if request.wait and is_declined(error) and not self._closed:
            self._tasks.spawn(self._deliver(request, error))
        else:
            request.settle(None, error)

    def ended(self, session: Session) -> None:
        self._sessions.discard(session)
        self._connector.forget(session)
        self._registrar.forget(session)
        self._provider.cancel_all(session)

    def _usable(self) -> Session | None:
        return self._session if self._session and not self._session.left.is_set() else None

    async def _deliver(self, request: Request, declined: ReachError | None = None) -> None:
        """The slow path of submit, for when there is no session or one has declined."""
        now = time.monotonic()
        request.deadline = request.deadline or now + request.wait
        try:
            if declined:
                if now >= request.deadline:
                    raise declined
                if self._usable():
                    await asyncio.sleep(min(_FIRST_RESEND * 2**request.resends, 1))
                    request.resends = min(request.resends + 1, 10)
            # A hub that is stopping may be the only one, and it waits for the enclosing call.
            stopping = [s for s in self._sessions if s.draining and request.nested and not declined]
            session = stopping[0] if stopping else await self._await_session(request.deadline)
        except ReachError as error:
            request.settle(None, error)
        except asyncio.CancelledError:
            request.settle(None, client_closed())
            raise
        else:
            if not request.abandoned:
                session.send(request)

    async def _await_session(self, deadline: float, on_delay: Callable[[], object] = lambda: None) -> Session:
        """Refused credentials end the wait, but only after an attempt that ended during it."""
        if not self._started and not self._closed:
            self._started = True
            self._tasks.spawn(self._supervise())
        while not self._closed:
            if session := self._usable():
                return session
            if deadline < math.inf:  # Who can wait for ever leaves the pauses alone.
                self._wanted.set()
                if self._search:
                    self._search.hurry()
            if not await pause(min(deadline - time.monotonic(), 60), self._changed) and time.monotonic() >= deadline:
                raise self._search.explain() if self._search else NoAvailableAgent("no hub could be reached in time")
            if self._search and not self._usable():
                if refusal := self._search.refusal():
                    raise Unauthenticated(f"{refusal.message} (credentials: {self._credentials.folder})")
                on_delay()
        raise client_closed()

    def _announce(self) -> None:
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()

    async def _supervise(self) -> None:
        flaps, pauses = 0, backoff(self._first_step)
        successor: Session | None = None
        while not self._closed:
            session = successor or await self._find()
            began = time.monotonic()
            self._adopt(session)
            self._wanted.clear()
            successor = await self._await_successor(session)
            self._connector.learn(session.hubs)
            if successor:
                continue
            if not self._closed:
                level = logging.INFO if session.draining else logging.WARNING
                log.log(level, "leaving hub %s: %s", session.address, session.cause)
            flaps += 1
            if time.monotonic() - began >= _STEADY_SECONDS:
                flaps, pauses = 0, backoff(self._first_step)
            if flaps > _TOLERATED_FLAPS:
                # A hub that drains is waiting for us, so that is no time to back off.
                await asyncio.sleep(next(pauses) if session.ended.is_set() else MIN_PAUSE)
            if not session.draining:  # A hub that drains asks its clients in turn.
                await pause(scatter(session.crowd), self._wanted)

    async def _find(self) -> Session:
        self._search = Search(self._connector.connect, self._order)
        try:
            return await self._search.run(self._first_step, self._after_round)
        finally:
            self._search = None

    def _order(self) -> list[Address]:
        """The user's addresses always stay, since a load balancer may be the only way in."""
        others = {*self._connector.learned, *([] if self._given else self._credentials.identity.hubs)}
        hubs = dict.fromkeys(self._given + random.sample(sorted(others), len(others)))
        return sorted(hubs, key=lambda hub: self._session is not None and hub == self._session.address)

    def _after_round(self) -> None:
        self._announce()
        try:
            self._credentials.reload()  # Someone may have put new ones in place of refused ones.
        except ReachError as error:
            log.debug("the credentials on disk are unusable: %s", error)

    def _adopt(self, session: Session) -> None:
        log.debug("connected to hub %s", session.address)
        self._session = session
        if not session.ended.is_set():
            self._sessions.add(session)
            session.tasks.spawn(self._take_over(session))
        self._announce()

    async def _take_over(self, session: Session) -> None:
        """Earlier sessions serve until this one has registered in their place."""
        if await self._registrar.register(session, strict=False):
            for old in self._sessions - {session}:
                self._tasks.spawn(self._retire(old))

    async def _retire(self, session: Session) -> None:
        await session.drain()
        while not session.idle or self._provider.runs_for(session):
            await asyncio.sleep(_IDLE_POLL)
        await session.close()

    async def _await_successor(self, session: Session) -> Session | None:
        """Wait until the session must be left. One that polls is left as soon as a WebSocket opens."""
        if not isinstance(session.carrier, Polling):
            await session.left.wait()
            return None
        pauses = backoff(_FIRST_PROBE * self._first_step)
        while not await pause(next(pauses), session.left):
            probe = session.tasks.spawn(self._connector.connect(session.address, may_poll=False))
            await asyncio.wait([probe])
            if not probe.cancelled() and not probe.exception():
                session.leave("WebSocket works again")
                return probe.result()
        return None

    async def _renew_now(self, session: Session, id: object) -> None:
        try:
            await self._connector.renew(session)
        except ReachError as error:
            session.refuse(id, 401, str(error))
        else:
            session.answer(id, b"result", b"{}")

    async def _finish(self) -> None:
        if self._registrar.stop():
            await asyncio.gather(*(session.drain() for session in self._sessions))
        self._provider.declining = True
        while self._provider.busy or any(not session.idle for session in self._sessions):
            await asyncio.sleep(_IDLE_POLL)
