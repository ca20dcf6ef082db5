from __future__ import annotations

import datetime
import enum
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Literal, TypedDict

import pytest
from pydantic import BaseModel, Field, field_validator

import reach


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


class Size(TypedDict, total=False):
    cm: int
    inner: list[Size]


@dataclass
class Parcel:
    kg: float
    size: Size | None = None
    parts: list[Parcel] = field(default_factory=list)


class Item(BaseModel):
    kg: float


class Order(BaseModel):
    item: Item
    price: Decimal
    day: datetime.date

    @field_validator("day")
    @classmethod
    def weekday(cls, day):
        if day.weekday() > 4:
            raise ValueError("closed at weekends")
        return day


def test_parameters_are_the_members_of_the_payload(agent, caller):
    @agent.register(acl=["*"])
    def quote(
        parcels: dict[str, Parcel],
        schema: Speed,
        _unit: Literal["eur", "usd"] = "eur",
        count: Annotated[int, Field(gt=0)] = 1,
        note: str | None = Field(None, description="For the driver"),
    ) -> list[str]:
        """Price parcels."""
        return [repr(value) for value in (parcels["a"], schema, _unit, count, note)]

    agent.start()
    payload = {"parcels": {"a": {"kg": 2, "size": {"cm": 3}}}, "schema": "fast"}
    assert caller.blocking.invoke(agent.name, "quote", payload) == [
        "Parcel(kg=2.0, size={'cm': 3}, parts=[])",
        "<Speed.FAST: 'fast'>",
        "'eur'",
        "1",
        "None",
    ]
    (capability,) = caller.blocking.get(agent.name)["capabilities"]
    assert capability["description"] == "Price parcels."
    assert capability["schema"]["required"] == ["parcels", "schema"]
    assert capability["schema"]["properties"]["note"]["description"] == "For the driver"
    assert capability["output_schema"] == {"type": "array", "items": {"type": "string"}}
    with pytest.raises(reach.InvalidPayload) as caught:
        caller.blocking.invoke(agent.name, "quote", payload | {"count": 0})
    assert caught.value.pointer == "/count"


def test_a_lone_record_takes_the_whole_payload(agent, caller):
    @dataclass
    class Local:
        n: int

    @agent.register(acl=["*"])
    def model(order: Order) -> Order:
        return order

    @agent.register
    def recursive(parcel: Parcel) -> Parcel:
        return parcel.parts[0]

    @agent.register
    def typed(size: Size) -> Size:
        return size

    @agent.register
    def local(value: Local, /) -> int:
        return value.n

    @agent.register
    def rest(a, **others):
        return [a, others]

    agent.start()
    invoke = caller.blocking.invoke
    order = Order(item=Item(kg=1), price=Decimal("0.10"), day=datetime.date(2027, 1, 4))
    assert Order(**invoke(agent.name, "model", order)) == order
    assert invoke(agent.name, "recursive", Parcel(1, parts=[Parcel(2)]))["kg"] == 2
    assert invoke(agent.name, "typed", {"inner": [{"cm": 1}]}) == {"inner": [{"cm": 1}]}
    assert invoke(agent.name, "local", {"n": 2**70}) == 2**70
    assert invoke(agent.name, "rest", {"a": 1, "b": 2}) == [1, {"b": 2}]
    with pytest.raises(reach.AgentError, match=r"/day.*closed at weekends"):
        invoke(agent.name, "model", order.model_dump() | {"day": "2027-01-02"})
    for nan in (Parcel(float("nan")), order.model_copy(update={"item": Item(kg=float("nan"))})):
        with pytest.raises(reach.InvalidPayload, match="NaN"):
            invoke(agent.name, "recursive", nan)


def test_mistakes_are_named_at_the_decorator(agent):
    def first(): ...
    def second(): ...
    def opaque(lock: reach.IncomingCall): ...
    def generator():
        yield

    agent.register(acl=["a"])(first)
    with pytest.raises(ValueError, match="already has"):
        agent.register(first)
    with pytest.raises(ValueError, match="acl"):
        agent.register(acl=["b"])(second)
    with pytest.raises(TypeError, match="string"):
        agent.register(version=1.1)(second)
    with pytest.raises(TypeError, match="opaque"):
        agent.register(opaque)
    with pytest.raises(TypeError, match="progress"):
        agent.register(generator)
