"""A function's type hints as schemas, and a payload as its arguments."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

import typing_extensions
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema

Schema = dict[str, Any]
_Kind = inspect.Parameter


class Signature:
    def __init__(self, function: Callable[..., Any], scope: Mapping[str, Any]) -> None:
        """scope holds the local names that hints in strings may use."""
        parameters = list(inspect.signature(function).parameters.values())
        named = [p for p in parameters if p.kind not in (_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD)]
        self._takes_rest = any(p.kind is _Kind.VAR_KEYWORD for p in parameters)
        self._names = [p.name for p in named]
        self._positional = [p.name for p in named if p.kind is _Kind.POSITIONAL_ONLY]
        try:
            hints = typing.get_type_hints(function, localns=dict(scope), include_extras=True)
            if sys.version_info < (3, 12):
                _admit_typed_dicts(list(hints.values()), dict(scope), set())
            self._whole = len(parameters) == len(named) == 1 and _is_payload(named[0].name, hints.get(named[0].name))
            payload = hints.get(named[0].name, Any) if self._whole else self._members(named, hints)
            adapter: TypeAdapter[Any] = TypeAdapter(payload)
            self.schema = _schema(adapter, "validation")
            self.output_schema = _schema(TypeAdapter(hints.get("return", Any)), "serialization")
        except (NameError, PydanticUserError) as error:
            raise TypeError(f"the type hints of {function.__name__} give no schema: {error}") from error
        self._validate = adapter.validator.validate_python
        if not self._whole:
            del self.schema["title"]

    def bind(self, function: Callable[..., Any], payload: object) -> Callable[[], Any]:
        """Return the function with its arguments in place, or raise pydantic's ValidationError."""
        value = self._validate(payload)
        if self._whole:
            arguments = {self._names[0]: value}
        else:
            arguments = dict(zip(self._names, value.__dict__.values(), strict=True))
            if self._takes_rest:
                arguments |= value.__pydantic_extra__
        return functools.partial(function, *[arguments.pop(name) for name in self._positional], **arguments)

    def _members(self, parameters: list[inspect.Parameter], hints: dict[str, Any]) -> type[BaseModel]:
        """Fields go by aliases, since a parameter may have a name that a model may not, such as `schema` or `_id`."""
        fields: dict[str, Any] = {}
        for position, parameter in enumerate(parameters):
            hint = Annotated[hints.get(parameter.name, Any), Field(alias=parameter.name)]  # type: ignore[valid-type]
            fields[f"reach_{position}"] = (hint, ... if parameter.default is _Kind.empty else parameter.default)
        config = ConfigDict(extra="allow" if self._takes_rest else "ignore")
        return create_model("Payload", __config__=config, **fields)


def _is_payload(name: str, hint: Any) -> bool:
    """Whether a lone parameter takes the whole payload."""
    if get_origin(hint) is Annotated:
        hint = get_args(hint)[0]
    kind = get_origin(hint) or hint
    if name == "payload" and kind in (None, Any, object, dict, Mapping):
        return True
    is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
    return is_model or dataclasses.is_dataclass(kind) or typing_extensions.is_typeddict(kind)


class _PlainSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # A title that repeats the name only costs a model tokens.

    def decimal_schema(self, schema: Any) -> Schema:
        # Pydantic's pattern looks ahead, which the hubs' linear-time regular expressions cannot.
        return {"type": ["number", "string"] if self.mode == "validation" else "string"}


def _schema(adapter: TypeAdapter[Any], mode: Literal["validation", "serialization"]) -> Schema:
    schema = adapter.json_schema(mode=mode, schema_generator=_PlainSchema)
    if reference := schema.pop("$ref", None):  # A type that contains itself; model APIs want its members at the top.
        schema |= schema["$defs"][reference.rpartition("/")[2]]
    return schema


def _admit_typed_dicts(hints: list[Any], scope: dict[str, Any], seen: set[type]) -> None:
    """Before Python 3.12 pydantic reads only typing_extensions' TypedDict, so point typing's at a twin."""
    for hint in hints:
        _admit_typed_dicts(list(get_args(hint)), scope, seen)
        is_record = isinstance(hint, type) and (typing.is_typeddict(hint) or dataclasses.is_dataclass(hint))
        if is_record and hint not in seen:
            seen.add(hint)
            members = typing.get_type_hints(hint, localns=scope, include_extras=True)
            if typing.is_typeddict(hint):
                _give_twin(hint, members)
            _admit_typed_dicts(list(members.values()), scope, seen)


def _give_twin(original: Any, members: dict[str, Any]) -> None:
    marks: tuple[Any, Any] = typing_extensions.NotRequired, typing_extensions.Required
    marked = {
        name: hint if get_origin(hint) in marks else marks[name in original.__required_keys__][hint]
        for name, hint in members.items()
    }
    twin = typing_extensions.TypedDict(original.__name__, marked)  # type: ignore[misc]
    original.__get_pydantic_core_schema__ = staticmethod(lambda _, handler: handler.generate_schema(twin))
