"""Questions to the catalog."""

from __future__ import annotations

from typing import Any

from ._runtime import Runtime

Entry = dict[str, Any]


async def list_services(runtime: Runtime, capability: str | None = None, region: str | None = None) -> list[Entry]:
    entries: list[Entry] = []
    cursor = None
    while True:
        page = await _ask(runtime, "list", capability=capability, region=region, cursor=cursor)
        entries += page["services"] or []
        if not (cursor := page.get("next_cursor")):
            return entries


async def get_service(runtime: Runtime, service: str, version: str | None = None, region: str | None = None) -> Entry:
    return await _ask(runtime, "get", service=service, version=version, region=region)


async def search(runtime: Runtime, query: str, limit: int | None = None, region: str | None = None) -> list[Entry]:
    found = await _ask(runtime, "search", query=query, limit=limit, region=region, schemas=True)
    return found["hits"] or []


async def _ask(runtime: Runtime, method: str, **params: Any) -> Entry:
    given = {key: value for key, value in params.items() if value is not None}
    result: Entry = await runtime.request(f"reach.registry.{method}", given)
    return result
