"""The client for code without an event loop."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping
from typing import Any

from typing_extensions import Self, Unpack

from . import _catalog
from ._base import BaseClient
from ._call import CallOptions, batch_params, batch_responses, call_params
from ._catalog import Entry
from ._runtime import OnProgress
from ._tools import BlockingToolbox, find_tools


class BlockingClient(BaseClient):
    """ReachClient without await. Many threads may share one."""

    def invoke(
        self,
        service: str | None = None,
        operation: str | None = None,
        payload: object = None,
        *,
        on_progress: OnProgress | None = None,
        **options: Unpack[CallOptions],
    ) -> Any:
        """Call an operation and return its response, or raise a ReachError. Ctrl-C cancels the call."""
        params = call_params({"service": service, "operation": operation, "payload": payload, **options})
        return self._core.runtime.request_blocking("reach.call.invoke", params, on_progress).get("response")

    def batch_invoke(self, calls: Iterable[Mapping[str, Any]]) -> builtins.list[Any]:
        """Run calls, each a dict of invoke's keywords, concurrently. A failed one has a ReachError in its place."""
        return batch_responses(self._core.runtime.request_blocking("reach.call.batch_invoke", batch_params(calls)))

    def list(self, capability: str | None = None, region: str | None = None) -> builtins.list[Entry]:
        """List the services that this identity may see, in all regions."""
        runtime = self._core.runtime
        return runtime.block_on(_catalog.list_services(runtime, capability, region))

    def get(self, service: str, version: str | None = None, region: str | None = None) -> Entry:
        """Return a service's definition and instances."""
        runtime = self._core.runtime
        return runtime.block_on(_catalog.get_service(runtime, service, version, region))

    def search(self, query: str, limit: int | None = None, region: str | None = None) -> builtins.list[Entry]:
        """Find operations in plain language, best first."""
        runtime = self._core.runtime
        return runtime.block_on(_catalog.search(runtime, query, limit, region))

    def tools(
        self, services: str | Iterable[str] | None = None, *, query: str | None = None, limit: int | None = None
    ) -> BlockingToolbox:
        """Return operations as tools for a model: all, those of some services, or the best for a query."""
        runtime = self._core.runtime
        return BlockingToolbox(runtime, runtime.block_on(find_tools(runtime, services, query, limit)))

    def close(self, timeout: float | None = None) -> None:
        """Take no new calls, wait for the running ones for timeout or drain_timeout seconds, and disconnect."""
        self._core.close(self._drain_timeout if timeout is None else timeout)

    def __enter__(self) -> Self:
        """Register what is provided. A client that only calls connects with its first call."""
        try:
            if self._core.services.all:
                self._core.runtime.start(self._core.services.all).result()
        except BaseException:
            self.close(0)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
