"""JSON bodies, whose fields may have any type until they have been looked at."""

import json
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from spyreform_sidecar.gateway.errors import ApiError, invalid_field

Json = dict[str, Any]

MAX_BODY_BYTES = 8 * 1024 * 1024
MAX_BODY_VALUES = 200_000
"""Parsing costs by the value, not by the byte: a large image is cheap and a million empty lists are not."""
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)
"""What reading a body of the wrong shape raises."""

_BYTES_A_VALUE = 100
_WHOLE_NUMBER = TypeAdapter(int)
_FLAG = TypeAdapter(bool)


def dump_body(body: Json) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:
        pass  # It refuses deep nesting, and an emoji that a client has cut in half. The engine takes both.
    try:
        return json.dumps(body).encode()
    except RecursionError:
        raise ApiError(400, "invalid_json", "The body is nested too deeply.") from None


def count_marks(raw: bytes) -> int:
    """Commas and opening brackets. A JSON text has about as many values, or fewer."""
    return raw.count(b",") + raw.count(b"[") + raw.count(b"{")


def parsed_size(raw: bytes) -> int:
    """The most memory that a body takes once parsed: one emoji makes a string four bytes a character."""
    return 4 * len(raw) + _BYTES_A_VALUE * min(count_marks(raw), MAX_BODY_VALUES)


def whole_number(body: Json, param: str) -> int:
    """As lenient as the engine, which also takes "3" and 3.0."""
    try:
        return _WHOLE_NUMBER.validate_python(body[param])
    except ValidationError:
        raise invalid_field(param, "a whole number") from None


def is_true(value: Any) -> bool:
    """As the engine reads it, which also takes 1, "yes" and "no"."""
    try:
        return value is True or (bool(value) and _FLAG.validate_python(value))
    except ValidationError:
        return False


def objects(value: Any) -> list[Json]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
