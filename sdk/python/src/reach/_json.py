"""JSON as the hubs take it: every digit kept, and nothing that JSON cannot hold."""

import json
from decimal import Decimal
from typing import Any

from pydantic_core import from_json, to_jsonable_python

_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=to_jsonable_python
).encode
_INT_DIGITS = 4300  # Python refuses to parse longer ones, which takes quadratic time.


def encode(value: object) -> bytes:
    """Encode value, or raise a ValueError that says why it is not JSON."""
    try:
        try:
            return _encode(value).encode()
        except TypeError:  # Keys such as dates and UUIDs never reach `default`.
            return _encode(to_jsonable_python(value)).encode()
    except (TypeError, ValueError, RecursionError) as error:
        if "Out of range float" in str(error):
            raise ValueError("JSON has no NaN or Infinity; send None or a string instead") from None
        raise ValueError(str(error)) from None


def decode(text: bytes) -> Any:
    try:
        return from_json(text)
    except ValueError:  # It is twice as fast, but limits nesting and the length of numbers.
        return json.loads(text, parse_int=lambda digits: (int if len(digits) <= _INT_DIGITS else Decimal)(digits))
