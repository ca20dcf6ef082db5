"""Catalog entries as tools for a model, and the tool calls that it returns."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from typing_extensions import Unpack

from . import _catalog, _json
from ._call import CallOptions, call_params
from ._catalog import Entry
from ._errors import InvalidPayload, ReachError, ServiceNotFound
from ._runtime import Runtime

_PLAIN = re.compile(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*")
# Model APIs refuse these at the top of a tool's schema.
_REFUSED_AT_TOP = frozenset(["$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "not", "enum", "const"])
_WRAPPED = "payload"
_MOST_HITS, _USUAL_HITS = 100, 10


def tool_name(service: str, operation: str) -> str:
    """Return the name that an operation has as a tool, here as in MCP and `reach registry export`."""
    name = f"{service}__{operation}"
    if len(name) <= 64 and _PLAIN.fullmatch(service) and _PLAIN.fullmatch(operation):
        return name
    digest = hashlib.sha256(f"{len(service.encode())}:{service}{operation}".encode()).digest()
    return re.sub(r"[^A-Za-z0-9-]", "_", name)[:45] + "___" + base64.b32encode(digest).decode()[:16].lower()


@dataclass(frozen=True)
class Tool:
    service: str
    operation: str
    description: str
    parameters: Entry
    #: The payload is the one argument, because its schema does not suit the arguments themselves.
    wrapped: bool

    @classmethod
    def of(cls, service: str, operation: str, entry: Entry) -> Tool:
        description = entry.get("description") or f"The {operation} operation of {service}"
        schema = entry.get("schema", True)
        schema = {} if schema is True else schema
        if (
            isinstance(schema, dict)
            and schema.get("type", "object") == "object"
            and not _REFUSED_AT_TOP & schema.keys()
        ):
            return cls(service, operation, description, {"type": "object", "properties": {}, **schema}, wrapped=False)
        wrapper = {"type": "object", "properties": {_WRAPPED: _moved(schema)}, "required": [_WRAPPED]}
        return cls(service, operation, description, wrapper, wrapped=True)


def _moved(schema: Any) -> Any:
    """Point a schema's references at its place in the wrapper."""
    if isinstance(schema, list):
        return [_moved(item) for item in schema]
    if not isinstance(schema, dict) or isinstance(schema.get("$id"), str):
        return schema
    moved = {key: _moved(value) for key, value in schema.items()}
    if isinstance(target := moved.get("$ref"), str) and (target == "#" or target.startswith("#/")):
        moved["$ref"] = f"#/properties/{_WRAPPED}{target[1:]}"
    return moved


async def find_tools(
    runtime: Runtime, services: str | Iterable[str] | None, query: str | None, limit: int | None
) -> list[Tool]:
    names = None if services is None else [services] if isinstance(services, str) else list(services)
    if query is not None:
        hits = await _catalog.search(runtime, query, _MOST_HITS)
        found = [Tool.of(hit["service"], hit["operation"], hit) for hit in hits]
        found, limit = [tool for tool in found if names is None or tool.service in names], limit or _USUAL_HITS
    else:
        listed = names if names is not None else {entry["service"] for entry in await _catalog.list_services(runtime)}
        each = await asyncio.gather(*(_tools_of(runtime, name, names is not None) for name in sorted(listed)))
        found = [tool for tools in each for tool in tools]
    distinct: dict[tuple[str, str], Tool] = {}
    for tool in found:  # Several regions may have one operation.
        distinct.setdefault((tool.service, tool.operation), tool)
    return list(distinct.values())[:limit]


async def _tools_of(runtime: Runtime, service: str, named: bool) -> list[Tool]:
    try:
        definition = await _catalog.get_service(runtime, service)
    except ServiceNotFound:
        if named:
            raise
        return []  # It left after it was listed.
    return [Tool.of(service, entry["name"], entry) for entry in definition["capabilities"]]


class _Tools:
    def __init__(self, runtime: Runtime, tools: list[Tool]) -> None:
        self._runtime = runtime
        self._tools = {tool_name(tool.service, tool.operation): tool for tool in tools}

    @property
    def openai(self) -> list[Any]:
        """The `tools` of a Chat Completions request."""
        return [
            {"type": "function", "function": {"name": name, "description": t.description, "parameters": t.parameters}}
            for name, t in self._tools.items()
        ]

    @property
    def anthropic(self) -> list[Any]:
        """The `tools` of a Messages request."""
        return [
            {"name": name, "description": t.description, "input_schema": t.parameters}
            for name, t in self._tools.items()
        ]

    async def _run(self, reply: object, options: CallOptions) -> list[Any]:
        calls = _tool_calls(reply)
        results = await asyncio.gather(*(self._answer(call, options) for call in calls))
        if results and "tool_use_id" in results[0]:
            return [{"role": "user", "content": results}]
        return results

    async def _answer(self, call: object, options: CallOptions) -> Entry:
        function = _member(call, "function")
        arguments = _member(function, "arguments") if function else _member(call, "input")
        try:
            response = await self._invoke(_member(function or call, "name"), arguments, options)
            text, failed = (
                response if isinstance(response, str) and response else _json.encode(response).decode(),
                False,
            )
        except ReachError as error:
            text, failed = _readable(error), True
        if function:
            return {"role": "tool", "tool_call_id": _member(call, "id"), "content": text}
        return {"type": "tool_result", "tool_use_id": _member(call, "id"), "content": text, "is_error": failed}

    async def _invoke(self, name: str, arguments: Any, options: CallOptions) -> Any:
        if not (tool := self._tools.get(name)):
            raise ServiceNotFound(f"there is no tool {name!r}; use one of those offered")
        if isinstance(arguments, str):
            try:
                arguments = _json.decode(arguments.strip().encode() or b"{}")
            except (ValueError, RecursionError) as error:
                raise InvalidPayload(f"the arguments are not JSON: {error}") from None
        if tool.wrapped and not (isinstance(arguments, dict) and _WRAPPED in arguments):
            raise InvalidPayload(f"the argument {_WRAPPED!r} is missing")
        params = call_params({"service": tool.service, "operation": tool.operation, **options})
        params["payload"] = arguments[_WRAPPED] if tool.wrapped else arguments or {}
        return (await self._runtime.request("reach.call.invoke", params)).get("response")


class Toolbox(_Tools):
    """Operations to offer a model. It runs no tool that it did not offer."""

    async def run(self, reply: object, **options: Unpack[CallOptions]) -> list[Any]:
        """Run the tool calls in a model's reply concurrently, and return the messages to append.

        reply is a response, a message or a list of tool calls, as dicts or the vendor's objects.
        """
        return await self._run(reply, options)


class BlockingToolbox(_Tools):
    """Toolbox without await."""

    def run(self, reply: object, **options: Unpack[CallOptions]) -> list[Any]:
        """Run the tool calls in a model's reply concurrently, and return the messages to append."""
        return self._runtime.block_on(self._run(reply, options))


def _member(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _tool_calls(reply: object) -> list[object]:
    if choices := _member(reply, "choices"):
        reply = _member(choices[0], "message")
    items = reply if isinstance(reply, list | tuple) else _member(reply, "tool_calls") or _member(reply, "content")
    if not isinstance(items, list | tuple):
        items = [reply]
    return [item for item in items if _member(item, "function") or _member(item, "type") == "tool_use"]


def _readable(error: ReachError) -> str:
    ran = {"no": "It did not run.", "yes": "It ran."}.get(error.executed, "It may have run.")
    text = f"The call failed ({error.reason}): {error.message.rstrip('.')}. {ran}"
    if error.approval_id:
        text += f" Repeat the same call once a person has granted approval {error.approval_id}."
    if error.retry_after:
        text += f" Try again in {error.retry_after:g} s."
    return text
