"""Pauses between attempts."""

import asyncio
import random
from collections.abc import Iterator

_LONGEST = 60.0
# About what a hub spends on taking in one client.
_SPREAD_EACH, _LONGEST_SPREAD = 0.0008, 6.0


def backoff(step: float) -> Iterator[float]:
    """Yield pauses that double, each cut by up to a quarter so that clients spread out."""
    while True:
        yield step * random.uniform(0.75, 1)
        step = max(step, min(2 * step, _LONGEST))


def scatter(crowd: int) -> float:
    """Choose the pause before the first dial, so that a lost hub's clients do not all come at once."""
    return random.uniform(0, min(crowd * _SPREAD_EACH, _LONGEST_SPREAD))


async def pause(seconds: float, until: asyncio.Event) -> bool:
    """Wait for the event, for so long at most, and report whether it is set."""
    waiter = asyncio.ensure_future(until.wait())
    try:
        await asyncio.wait([waiter], timeout=max(seconds, 0))
    finally:
        waiter.cancel()
    return until.is_set()
