import asyncio
from types import SimpleNamespace

import pytest

from reach._search import Search


@pytest.mark.parametrize(
    ("hubs", "chosen"),
    [(["cut-1", "cut-2", "well"], "well"), (["cut-1", "down", "cut-2"], "cut-1"), (["well", "cut-1"], "well")],
)
def test_a_hub_that_is_cut_off_is_the_last_resort(hubs, chosen):
    connected = set()

    async def connect(hub):
        if hub == "down":
            raise ConnectionError(hub)
        connected.add(hub)
        return SimpleNamespace(address=hub, cut_off=hub != "well", abort=lambda _: connected.remove(hub))

    session = asyncio.run(Search(connect, lambda: hubs).run(1, lambda: None))
    assert (session.address, connected) == (chosen, {chosen})
