"""The roles sdk-caller and sdk-provider, played with the Python SDK. See job in child.go."""

import asyncio
import itertools
import json
import sys
import time
from typing import Any

from reach import ReachClient

job = json.loads(sys.stdin.readline())
service, shape = job["Service"], job["Shape"]


def tell(message: object) -> None:
    print(json.dumps(message), flush=True)


def connect() -> ReachClient:
    return ReachClient(creds=job["Creds"], hub_addr=job["Addresses"])


async def provide() -> None:
    client = connect()

    @client.register(name=service, acl=["caller"], schema=job["Operation"]["schema"])
    async def say(payload: dict[str, Any]) -> Any:
        return payload

    async with client:
        tell({})
        await asyncio.to_thread(sys.stdin.read)


async def run(client: ReachClient, seconds: float) -> dict[str, float]:
    document, ids = json.loads(job["Document"]), itertools.count()
    latencies: list[float] = []

    async def work() -> None:
        while (sent := time.monotonic()) < began + seconds:
            payload = {**document, "id": f"{next(ids):016x}"}
            response = await client.invoke(service, "say", payload)
            if response["id"] != payload["id"]:
                raise ValueError("got the reply to another call")
            latencies.append((time.monotonic() - sent) * 1e3)

    began = time.monotonic()
    await asyncio.gather(
        *(work() for _ in range(shape["Connections"] * shape["InFlight"]))
    )
    elapsed, calls = time.monotonic() - began, len(latencies)
    latencies.sort()
    return {
        "calls": calls,
        "seconds": elapsed,
        "calls_per_second": calls / elapsed,
        "p50_ms": latencies[calls // 2],
        "p99_ms": latencies[calls * 99 // 100],
    }


async def call() -> None:
    async with connect() as client:
        tell({})
        while order := await asyncio.to_thread(sys.stdin.readline):
            tell(await run(client, json.loads(order)["Seconds"]))


asyncio.run(call() if job["Role"] == "sdk-caller" else provide())
