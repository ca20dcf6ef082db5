import asyncio
import itertools
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import PATIENCE, until

import reach
from reach._backoff import backoff, scatter


def provide_ping(agent):
    @agent.register(acl=["*"])
    async def ping() -> str:
        return "pong"


def answers(caller, agent):
    try:
        return caller.blocking.invoke(agent.name, "ping", timeout=1) == "pong"
    except reach.ReachError:
        return False


def hub_of(region, caller, agent):
    (instance,) = caller.blocking.get(agent.name)["instances"]
    return next(hub for hub in region.hubs if hub.node == instance["hub"])


def test_backoff_doubles_up_to_a_minute():
    for pause, step in zip(backoff(1), [1, 2, 4, 8, 16, 32, 60, 60], strict=False):
        assert 0.75 * step <= pause <= step


def test_a_crowd_returns_spread_over_some_seconds():
    assert max(scatter(10) for _ in range(100)) < 0.01
    assert 3 < max(scatter(100_000) for _ in range(100)) <= 6


def test_an_agent_starts_before_its_hub(private, connect):
    region = private(1).start()
    agent = connect(region.issue(), reconnect_interval=0.1)
    provide_ping(agent)
    region.stop()
    with pytest.raises(reach.NoAvailableAgent, match=region.hubs[0].api) as caught:
        agent.blocking.invoke("a", "b", timeout=0.2)
    assert caught.value.executed == "no"

    async def main():
        started = agent.start()
        region.start()
        await asyncio.wait_for(started, PATIENCE)
        return await agent.invoke(agent.name, "ping")

    assert asyncio.run(main()) == "pong"


def test_an_agent_outlives_hubs_that_drain_freeze_and_die(private, connect):
    region = private(3).start()
    first = region.hubs[0]
    agent, caller = (connect(region.issue(), hub_addr=f"wss://{first.api}/ws") for _ in range(2))
    provide_ping(agent)
    runs, stop = [], threading.Event()

    @agent.register
    def hang():
        runs.append(1)
        reach.current_call().wait_cancelled(PATIENCE)

    def keep_calling():
        for calls in itertools.count(1):
            assert caller.blocking.invoke(agent.name, "ping") == "pong"
            if stop.is_set():
                return calls

    agent.start()
    assert answers(caller, agent)
    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(keep_calling) for _ in range(4)]
        try:
            first.stop(signal.SIGTERM)
        finally:
            stop.set()
        assert all(each.result() for each in callers)
    first.start()
    until(first.ready)

    frozen = hub_of(region, caller, agent)
    frozen.process.send_signal(signal.SIGSTOP)
    until(lambda: answers(caller, agent))
    frozen.process.send_signal(signal.SIGCONT)
    until(lambda: hub_of(region, caller, agent) is not frozen)

    with ThreadPoolExecutor(1) as pool:
        doomed = hub_of(region, agent, agent)
        hanging = pool.submit(agent.blocking.invoke, agent.name, "hang")
        until(lambda: runs)
        doomed.stop()
        assert hanging.exception().executed == "unknown"
    until(lambda: answers(caller, agent))
    assert runs == [1]


AGENT = """
import reach, sys
client = reach.ReachClient()

@client.register(acl=["*"])
def work() -> str:
    reach.progress("begun")
    return sys.stdin.readline().strip()

@client.register
async def ping() -> str:
    return "pong"

client.run()
"""


def test_run_drains_on_sigterm(region, caller):
    creds, begun = region.issue(), threading.Event()
    environment = os.environ | {"REACH_CREDS": str(creds), "PYTHONPATH": str(Path(reach.__file__).parents[1])}
    process = subprocess.Popen([sys.executable, "-c", AGENT], env=environment, stdin=subprocess.PIPE, text=True)
    with process, ThreadPoolExecutor(1) as pool:
        try:
            until(lambda: answers(caller, creds))
            working = pool.submit(caller.blocking.invoke, creds.name, "work", on_progress=lambda _: begun.set())
            assert begun.wait(PATIENCE)
            process.terminate()
            until(lambda: not answers(caller, creds))
            process.communicate("finished\n", PATIENCE)
            assert (working.result(), process.returncode) == ("finished", 0)
        finally:
            process.kill()
