import asyncio
import json
import threading

import pytest
from harness import PATIENCE

import reach


def provide_echo(agent, **keys):
    @agent.register(acl=["*"], **keys)
    async def echo(payload: dict):
        return payload

    agent.start()


def test_any_loop_and_any_thread_can_call(agent, caller):
    provide_echo(agent)
    payload = {"n": 2**80 + 1, "text": "库存"}
    for _ in range(2):
        assert asyncio.run(caller.invoke(service=agent.name, operation="ECHO", payload=payload)) == payload
    assert caller.blocking.invoke(capability=f"{agent.name}.echo") == {}


@pytest.mark.parametrize("style", ["awaited", "plain", "task", "with"])
def test_async_functions_run_on_the_loop_that_started_them(agent, caller, style):
    async def main():
        loop = asyncio.get_running_loop()

        @agent.register(acl=["*"])
        async def here() -> bool:
            return asyncio.get_running_loop() is loop

        if style == "with":
            async with agent:
                return await caller.invoke(agent.name, "here")
        started = agent.start()
        if style != "plain":
            await (asyncio.create_task(started) if style == "task" else started)
        return await caller.invoke(agent.name, "here")

    assert asyncio.run(main())


def test_more_calls_than_the_hub_takes_at_once_wait_their_turn(agent, caller):
    provide_echo(agent)

    async def main():
        return await asyncio.gather(*(caller.invoke(agent.name, "echo", {"n": n}) for n in range(3000)))

    assert asyncio.run(main()) == [{"n": n} for n in range(3000)]


def test_a_batch_keeps_its_order_and_its_errors(agent, caller):
    provide_echo(agent)
    calls = [{"service": name, "operation": "echo", "payload": {"a": 1}, "intent": "x"} for name in (agent.name, "no")]
    good, bad = asyncio.run(caller.batch_invoke(calls))
    assert good == {"a": 1}
    assert isinstance(bad, reach.ServiceNotFound)


def test_what_cannot_be_sent_is_refused_clearly(caller):
    invoke = caller.blocking.invoke
    with pytest.raises(reach.InvalidPayload, match="NaN"):
        invoke("a", "b", {"x": [float("nan")]})
    with pytest.raises(reach.InvalidPayload, match="not JSON"):
        invoke("a", "b", {"x": object()})
    with pytest.raises(reach.TooLarge, match="message_bytes"):
        invoke("a", "b", "x" * 300_000)
    with pytest.raises(TypeError, match="intnet"):
        invoke("a", "b", intnet="x")


def test_refusals_are_typed(agent, caller):
    rules = [
        {"name": "never", "match": {"payload.n": 1}, "action": {"effect": "deny"}},
        {"match": {"payload.n": 2}, "action": {"effect": "approve"}},
        {"match": {"payload.n": 3}, "action": {"effect": "allow", "quota": "1/hour"}},
    ]
    provide_echo(agent, policy={"rules": rules})

    def refusal(kind, n):
        with pytest.raises(kind) as caught:
            for _ in range(3):
                caller.blocking.invoke(agent.name, "echo", {"n": n}, trace_id="t-1")
        assert (caught.value.executed, caught.value.trace_id) == ("no", "t-1")
        return caught.value

    assert "never" in refusal(reach.PermissionDenied, 1).rule
    assert refusal(reach.ApprovalRequired, 2).approval_id
    assert refusal(reach.QuotaExceeded, 3).retry_after > 0


def test_whatever_goes_wrong_in_a_handler_is_an_agent_error(agent, caller):
    runs = []

    @agent.register(acl=["*"], idempotent=True)
    def misbehave(how: str):
        runs.append(how)
        if how == "Overloaded":
            raise reach.Overloaded("full", {"declined": True})
        if how == "SystemExit":
            raise SystemExit
        return float("inf") if how == "Infinity" else "x" * 300_000

    agent.start()
    ways = ["Overloaded", "SystemExit", "Infinity", "message_bytes"]
    for how in ways:
        with pytest.raises(reach.AgentError, match=how) as caught:
            caller.blocking.invoke(agent.name, "misbehave", {"how": how})
        assert caught.value.executed == "yes"
    assert runs == ways


def test_a_slow_plain_function_blocks_nothing(region, connect, caller):
    agent, release = connect(region.issue(), threads=2), threading.Event()

    @agent.register(acl=["*"])
    def slow() -> bool:
        return release.wait(PATIENCE)

    @agent.register
    def free() -> None:
        release.set()

    async def main():
        return await asyncio.gather(*(caller.invoke(agent.name, name) for name in ["slow"] * 5 + ["free"]))

    agent.start()
    assert asyncio.run(main()) == [True] * 5 + [None]


@pytest.mark.parametrize("outer", ["plain", "awaiting"])
def test_trace_progress_and_cancellation_follow_the_chain(agent, caller, outer):
    cancelled = threading.Event()

    @agent.register(acl=["*"])
    async def inner():
        call = reach.current_call()
        reach.progress([call.trace_id, call.request_id, call.caller])
        try:
            await asyncio.sleep(PATIENCE)
        except asyncio.CancelledError:
            cancelled.set()
            raise

    @agent.register
    def plain():
        agent.blocking.invoke(agent.name, "inner", on_progress=reach.progress)

    @agent.register
    async def awaiting():
        await agent.invoke(agent.name, "inner", on_progress=reach.progress)

    async def main():
        seen = asyncio.Queue()
        call = caller.invoke(agent.name, outer, trace_id="t-2", request_id="r-2", on_progress=seen.put_nowait)
        task = asyncio.create_task(call)
        assert await asyncio.wait_for(seen.get(), PATIENCE) == ["t-2", "r-2", agent.name]
        task.cancel()

    agent.start()
    asyncio.run(main())
    assert cancelled.wait(PATIENCE)


def test_a_plain_function_learns_of_a_timeout(agent, caller):
    noticed = threading.Event()

    @agent.register(acl=["*"], timeout=0.2)
    def wait():
        if reach.current_call().wait_cancelled(PATIENCE):
            noticed.set()

    agent.start()
    with pytest.raises(reach.Timeout):
        caller.blocking.invoke(agent.name, "wait")
    assert noticed.wait(PATIENCE)


def test_a_chain_cannot_loop(agent, caller):
    @agent.register(acl=["*"])
    async def again():
        await agent.invoke(agent.name, "again")

    agent.start()
    with pytest.raises(reach.AgentError, match="loop_detected"):
        caller.blocking.invoke(agent.name, "again")


def test_the_catalog_shows_a_definition_that_was_sent_in_parts(agent, caller):
    schema = {"type": "object", "properties": {f"member{n}": {"type": "string"} for n in range(8000)}}
    assert len(json.dumps(schema)) > 200_000
    provide_echo(agent, version="1.10", description="Tame a zebra", schema=schema, once=True)
    definition = caller.blocking.get(agent.name)
    assert definition["version"] == "1.10"
    assert definition["capabilities"][0]["schema"] == schema
    assert definition["capabilities"][0]["once"]
    assert agent.name in [entry["service"] for entry in asyncio.run(caller.list())]
    assert caller.blocking.search("zebra")[0]["service"] == agent.name


def test_start_raises_what_waiting_will_not_cure(agent):
    with pytest.raises(reach.PermissionDenied, match="not-mine"):
        provide_echo(agent, name="not-mine")


def test_a_closed_client_says_so(region):
    with reach.BlockingClient(creds=region.admin) as client:
        client.list()
    with pytest.raises(reach.Cancelled, match="closed"):
        client.invoke("a", "b")
