"""The functions that a client provides, gathered into definitions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from ._signature import Signature
from ._threads import Workers

_OPERATION_KEYS = frozenset(
    ["capability", "idempotent", "once", "sensitive", "intent", "timeout", "adapter", "schema", "output_schema"]
)
_DURATION_KEYS = ("timeout", "max_duration")
_OWN_KEYS = ("service", "capabilities", "transport")


@dataclass
class Operation:
    function: Callable[..., Any]
    signature: Signature
    capability: dict[str, Any]
    #: The threads of a plain function. Each has its own, so that a slow one holds up no other.
    workers: Workers | None


@dataclass
class Service:
    name: str
    version: str | None
    description: str | None = None
    keys: dict[str, Any] = field(default_factory=dict)
    operations: dict[str, Operation] = field(default_factory=dict)

    def definition(self) -> dict[str, Any]:
        capabilities = [operation.capability for operation in self.operations.values()]
        description = self.description or capabilities[0].get("description")
        named = {"service": self.name, "version": self.version, "description": description}
        return _present(named) | self.keys | {"capabilities": capabilities}


class Services:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self.all: list[Service] = []

    def add(
        self,
        function: Callable[..., Any],
        scope: Mapping[str, Any],
        name: str,
        version: str | None,
        description: str | None,
        keys: dict[str, Any],
    ) -> None:
        _check(function, version, keys)
        keys = {key: _duration(value) if key in _DURATION_KEYS else value for key, value in _present(keys).items()}
        operation = keys.pop("operation", function.__name__)
        signature = Signature(function, scope)
        derived = {
            "name": operation,
            "description": description or inspect.getdoc(function),
            "schema": signature.schema or None,
            "output_schema": signature.output_schema or None,
        }
        capability = _present(derived) | {key: keys.pop(key) for key in _OPERATION_KEYS & keys.keys()}

        service = self._find(name, version) or Service(name, version)
        if operation.lower() in service.operations:
            raise ValueError(f"{name} already has an operation {operation}; rename one, or give it operation=")
        for key, value in keys.items():
            if service.keys.get(key, value) != value:
                raise ValueError(f"{key} holds for all of {name}, but {operation} gives it another value; give it once")
        if not service.operations:
            self.all.append(service)
        service.version, service.description = service.version or version, service.description or description
        service.keys |= keys
        workers = None if inspect.iscoroutinefunction(function) else Workers(f"reach-{operation}", self._threads)
        service.operations[operation.lower()] = Operation(function, signature, capability, workers)

    def _find(self, name: str, version: str | None) -> Service | None:
        """A function that names no version joins the latest that was named."""
        for service in reversed(self.all):
            if service.name == name and (not version or service.version in (version, None)):
                return service
        return None


def _check(function: Callable[..., Any], version: object, keys: dict[str, Any]) -> None:
    if not inspect.isroutine(function):
        raise TypeError(f"register takes a function or a method, not {function!r}")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{function.__name__} is a generator; return one result, and send the rest with reach.progress")
    if not isinstance(version, str | None):
        raise TypeError(f'write the version as a string, such as "{version}"')
    for key in _OWN_KEYS:
        if key in keys:
            raise TypeError(f"register takes no {key}=: name= is the service, and its functions are its operations")


def _duration(value: object) -> object:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    return f"{round(seconds * 1000)}ms" if isinstance(seconds, int | float) else seconds


def _present(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}
