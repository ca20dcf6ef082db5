"""Pauses between attempts."""

import asyncio
import random
from collections.abc import Iterator

_LONGEST = 60.0


def backoff(step: float) -> Iterator[float]:
    """Yield pauses that double, each cut by up to a quarter so that clients spread out."""
    while True:
        yield step * random.uniform(0.75, 1)
        step = max(step, min(2 * step, _LONGEST))


async def pause(seconds: float, until: asyncio.Event) -> bool:
    """Wait for the event, for so long at most, and report whether it is set."""
    waiter = asyncio.ensure_future(until.wait())
    try:
        await asyncio.wait([waiter], timeout=max(seconds, 0))
    finally:
        waiter.cancel()
    return until.is_set()
