import asyncio

import pytest
from harness import until
from proxy import Proxy

import reach


@pytest.fixture
def proxy(region, tmp_path):
    started = Proxy(region.hubs[0].api, region.admin / "ca.pem", tmp_path)
    yield started
    started.close()


def trusting(proxy, creds):
    with open(creds / "ca.pem", "ab") as roots:
        roots.write(proxy.certificate)
    return creds


def test_only_a_bearer_that_trusts_the_proxy_passes_it(region, proxy, connect):
    for creds in (region.issue("--bearer"), trusting(proxy, region.issue())):
        with pytest.raises(reach.Unauthenticated, match="not a trusted hub"):
            connect(creds, hub_addr=proxy.address).start()
    assert isinstance(connect(region.issue("--bearer")).blocking.list(), list)


def test_long_polling_serves_until_websocket_works(region, proxy, connect):
    agent = connect(trusting(proxy, region.issue("--bearer")), hub_addr=proxy.address, reconnect_interval=0.1)
    runs = []

    @agent.register(acl=["*"])
    async def double(n: int, cut: bool = False) -> int:
        runs.append(n)
        reach.progress(n)
        if cut:
            proxy.cut()
        return 2 * n

    async def many():
        return await asyncio.gather(*(agent.invoke(agent.name, "double", {"n": n}) for n in range(200)))

    agent.start()
    seen = []
    assert agent.blocking.invoke(agent.name, "double", {"n": 4, "cut": True}, on_progress=seen.append) == 8
    assert seen == runs == [4]

    def called_and_moved():
        assert asyncio.run(many()) == list(range(0, 400, 2))
        proxy.allows_upgrade = True
        return proxy.polls_closed

    until(called_and_moved)
    until(lambda: proxy.pongs > 3)  # That is longer than the proxy lets a connection idle.
    assert called_and_moved()
    assert proxy.upgrades == 1
