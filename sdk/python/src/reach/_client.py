"""The asyncio client."""

from __future__ import annotations

import asyncio
import builtins
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from typing_extensions import Self, Unpack

from . import _catalog
from ._base import BaseClient
from ._blocking import BlockingClient
from ._call import CallOptions, batch_params, batch_responses, call_params
from ._catalog import Entry
from ._runtime import OnProgress
from ._tools import Toolbox, find_tools


class ReachClient(BaseClient):
    """One connection to a region's hubs, for calling and providing. Any event loop and any thread may use it."""

    async def invoke(
        self,
        service: str | None = None,
        operation: str | None = None,
        payload: object = None,
        *,
        on_progress: OnProgress | None = None,
        **options: Unpack[CallOptions],
    ) -> Any:
        """Call an operation and return its response, or raise a ReachError. Cancelling the task cancels the call."""
        params = call_params({"service": service, "operation": operation, "payload": payload, **options})
        result = await self._core.runtime.request("reach.call.invoke", params, on_progress)
        return result.get("response")

    async def batch_invoke(self, calls: Iterable[Mapping[str, Any]]) -> builtins.list[Any]:
        """Run calls, each a dict of invoke's keywords, concurrently. A failed one has a ReachError in its place."""
        return batch_responses(await self._core.runtime.request("reach.call.batch_invoke", batch_params(calls)))

    async def list(self, capability: str | None = None, region: str | None = None) -> builtins.list[Entry]:
        """List the services that this identity may see, in all regions."""
        return await _catalog.list_services(self._core.runtime, capability, region)

    async def get(self, service: str, version: str | None = None, region: str | None = None) -> Entry:
        """Return a service's definition and instances."""
        return await _catalog.get_service(self._core.runtime, service, version, region)

    async def search(self, query: str, limit: int | None = None, region: str | None = None) -> builtins.list[Entry]:
        """Find operations in plain language, best first."""
        return await _catalog.search(self._core.runtime, query, limit, region)

    async def tools(
        self, services: str | Iterable[str] | None = None, *, query: str | None = None, limit: int | None = None
    ) -> Toolbox:
        """Return operations as tools for a model: all, those of some services, or the best for a query."""
        return Toolbox(self._core.runtime, await find_tools(self._core.runtime, services, query, limit))

    @cached_property
    def blocking(self) -> BlockingClient:
        """This client without await, on the same connection: for calls made inside a plain function."""
        view = BlockingClient.__new__(BlockingClient)
        vars(view).update(vars(self))
        return view

    async def serve(self) -> None:
        """Like run(), inside an event loop, on which the async functions then run."""
        try:
            await self._serve()
        finally:
            await self.close()

    async def close(self, timeout: float | None = None) -> None:
        """Take no new calls, wait for the running ones for timeout or drain_timeout seconds, and disconnect."""
        await asyncio.to_thread(self._core.close, self._drain_timeout if timeout is None else timeout)

    async def __aenter__(self) -> Self:
        """Register what is provided. A client that only calls connects with its first call."""
        try:
            if self._core.services.all:
                await asyncio.wrap_future(self._core.runtime.start(self._core.services.all))
        except BaseException:
            await self.close(0)
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
