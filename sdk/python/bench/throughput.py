"""Calls per second, and CPU per call, of one calling and one providing process.

Start `reach dev`, or set REACH_CREDS to an identity that may provide "python-bench", then:

    python bench/throughput.py [SECONDS] [CALLS_IN_FLIGHT]
"""

import asyncio
import multiprocessing
import sys
import time
from multiprocessing.synchronize import Event

from reach import ReachClient

SERVICE = "python-bench"


def provide(ready: Event) -> None:
    client = ReachClient()

    @client.register(name=SERVICE, acl=[client.name])
    async def add_async(a: int, b: int) -> int:
        return a + b

    @client.register(name=SERVICE)
    def add_plain(a: int, b: int) -> int:
        return a + b

    @client.register(name=SERVICE)
    def cpu_seconds() -> float:
        return time.process_time()

    client.start()
    ready.set()
    client.run()


async def measure(client: ReachClient, operation: str, seconds: float, in_flight: int) -> None:
    async def keep_calling() -> int:
        calls = 0
        while time.monotonic() < began + seconds:
            await client.invoke(SERVICE, operation, {"a": calls, "b": 1})
            calls += 1
        return calls

    provider_cpu = await client.invoke(SERVICE, "cpu_seconds")
    caller_cpu, began = time.process_time(), time.monotonic()
    calls = sum(await asyncio.gather(*(keep_calling() for _ in range(in_flight))))
    elapsed, caller_cpu = time.monotonic() - began, time.process_time() - caller_cpu
    provider_cpu = await client.invoke(SERVICE, "cpu_seconds") - provider_cpu
    print(
        f"{operation}: {calls / elapsed:,.0f} calls/s with {in_flight} in flight; CPU per call: "
        f"caller {caller_cpu / calls * 1e6:.0f} µs, provider {provider_cpu / calls * 1e6:.0f} µs"
    )


async def call(seconds: float = 3, in_flight: float = 256) -> None:
    async with ReachClient() as client:
        for operation in ("add_async", "add_plain"):
            await measure(client, operation, seconds, int(in_flight))


def main() -> None:
    ready = multiprocessing.Event()
    provider = multiprocessing.Process(target=provide, args=[ready])
    provider.start()
    try:
        if not ready.wait(10):
            sys.exit("the provider did not register; is `reach dev` running?")
        asyncio.run(call(*map(float, sys.argv[1:])))
    finally:
        provider.terminate()
        provider.join()


if __name__ == "__main__":
    main()
