"""The agent of README.md, written with the Python SDK."""

import asyncio
import contextvars
import sys
from typing import Any

from reach import ReachClient, ReachError, progress

name = sys.argv[1]
client = ReachClient()
operation = client.register(name=name, acl=["*@*"])


@operation
def echo(n: int, text: str, extra: Any) -> dict[str, Any]:
    return {"n": n, "text": text, "extra": extra}


@operation
def fail() -> None:
    raise ValueError("库存不足")


@operation
def count() -> str:
    for n in (1, 2, 3):
        progress(n)
    return "done"


@operation
async def wait() -> None:
    try:
        progress("waiting")
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        print("cancelled", flush=True)
        raise


@operation
async def nest(route: list[str]) -> list[str]:
    rest = await client.invoke(route[0], "nest", {"route": route[1:]}) if route else []
    return [name, *rest]


@operation
async def relay(
    service: str, operation: str, payload: Any, cancel: bool
) -> dict[str, Any]:
    reports: list[Any] = []

    def on_progress(data: Any) -> None:
        reports.append(data)
        if cancel:
            call.get_loop().call_soon_threadsafe(call.cancel)

    call = contextvars.Context().run(
        asyncio.ensure_future,
        client.invoke(service, operation, payload, on_progress=on_progress),
    )
    try:
        return {"progress": reports, "response": await call}
    except ReachError as error:
        return {"progress": reports, "reason": error.reason, "executed": error.executed}
    except asyncio.CancelledError:
        return {"progress": reports, "reason": "cancelled", "executed": "unknown"}


print("started", flush=True)
client.run()
