"""Dialling hubs side by side until one answers."""

from __future__ import annotations

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

from ._address import Address
from ._backoff import backoff, pause
from ._errors import NoAvailableAgent, ReachError, Unauthenticated
from ._session import Session
from ._threads import Tasks, log

# The head start of each dial over the next.
_STAGGER = 0.25
# How long slow dials may hold back the news that the others failed.
_PATIENCE = 1
#: Separates rounds, however many callers wait.
MIN_PAUSE = 0.1


class Search:
    """A dial outlives its round, so that a frozen hub delays neither the others nor their next turn."""

    def __init__(self, connect: Callable[[Address], Awaitable[Session]], hubs: Callable[[], list[Address]]) -> None:
        self._connect, self._hubs = connect, hubs
        self._dials = Tasks()
        self._dialing: set[Address] = set()
        self._failures: dict[Address, Exception] = {}
        self._winner: Session | None = None
        #: A hub that is cut off from its region. It wins only if the round finds no other.
        self._fallback: Session | None = None
        self._news = asyncio.Event()
        self._hurried = False

    async def run(self, first_step: float, after_round: Callable[[], None]) -> Session:
        pauses, due = backoff(first_step), time.monotonic()
        try:
            while True:
                await self._round()
                if winner := self._winner or self._fallback:
                    self._winner = winner
                    return winner
                self._hurried = False
                after_round()
                # A round that a caller asked for neither lengthens the backoff nor fills the log.
                if time.monotonic() >= due:
                    due = time.monotonic() + next(pauses)
                    log.warning("not connected; still trying: %s", self.explain())
                await self._wait(max(MIN_PAUSE, self._retry_after()), lambda: False)
                await self._wait(due - time.monotonic(), lambda: self._hurried or bool(self._fallback))
        finally:
            self._dials.cancel()
            if self._fallback and self._fallback is not self._winner:
                self._fallback.abort("it is cut off from its region")

    def hurry(self) -> None:
        """Start the next round early, because a caller waits."""
        self._hurried = True
        self._news.set()

    def refusal(self) -> Unauthenticated | None:
        """Return a failure that waiting will not cure."""
        for hub, failure in self._failures.items():
            if isinstance(failure, Unauthenticated):
                return Unauthenticated(f"hub {hub}: {failure.message}")
        return None

    def explain(self) -> ReachError:
        causes = "; ".join(f"{hub}: {self._failures.get(hub, 'no answer')}" for hub in sorted(self._hubs()))
        return self.refusal() or NoAvailableAgent(
            f"no hub could be reached ({causes}); check that a hub is running and that its address is right"
        )

    def _retry_after(self) -> float:
        """Return how long to stay away if every hub has asked for that, with jitter."""
        asked = [(isinstance(failure, ReachError) and failure.retry_after) or 0 for failure in self._failures.values()]
        return min(min(asked, default=0), 60) * random.uniform(1, 1.5)

    async def _round(self) -> None:
        for hub in self._hubs():
            if not self._winner and hub not in self._dialing:
                await self._start(hub)
        await self._wait(_PATIENCE, lambda: not self._dialing or (bool(self._failures) and not self.refusal()))

    async def _start(self, hub: Address) -> None:
        self._dialing.add(hub)
        self._dials.spawn(self._dial(hub))
        await self._wait(_STAGGER, lambda: hub not in self._dialing)

    async def _dial(self, hub: Address) -> None:
        try:
            session = await self._connect(hub)
        except Exception as error:
            self._failures[hub] = error
        else:
            if self._winner or (session.cut_off and self._fallback):
                session.abort("another hub answered first")
            elif session.cut_off:
                self._fallback = session
            else:
                self._winner = session
        self._dialing.discard(hub)
        self._news.set()

    async def _wait(self, seconds: float, enough: Callable[[], bool]) -> None:
        end = time.monotonic() + seconds
        while not self._winner and not enough() and time.monotonic() < end:
            self._news.clear()
            await pause(end - time.monotonic(), self._news)
