"""Reads a schema's JSON within limits, with faults as findings, and writes JSON without rounding."""

import json
from decimal import Decimal
from typing import Any

from spyreform.documents import limits, strict_json
from spyreform.findings import FindingCode


def read_json(text: str) -> Any:
    """Raises DocumentError."""
    try:
        value = _decoder.decode(text)
    except json.JSONDecodeError as error:
        raise limits.DocumentError(
            FindingCode.INVALID_SYNTAX,
            f"The JSON is broken at column {error.colno}: {error.msg.removesuffix(' at')}",
            line=error.lineno,
            fix="Look for a missing or trailing comma, a comment, or a backslash that is not doubled.",
        ) from error
    except strict_json.DuplicateKeyError as error:
        raise limits.duplicate_key(error.key) from None
    except strict_json.NotFiniteError as error:
        raise limits.invalid_number(error.literal) from None
    except RecursionError:
        raise limits.too_deep() from None
    _check_size(value)
    if strict_json.has_lone_surrogate(text, value):
        raise limits.lone_surrogate()
    return value


def compact_json(value: Any) -> str:
    try:
        return _encoder.encode(value)
    except TypeError:
        return _with_decimals(value)


def _with_decimals(value: Any) -> str:
    if isinstance(value, dict):
        members = (f"{_encoder.encode(key)}:{_with_decimals(item)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_with_decimals, value)) + "]"
    return str(value) if isinstance(value, Decimal) else _encoder.encode(value)


def _check_size(value: Any) -> None:
    level, count = [value], 0
    for _ in range(limits.MAX_DEPTH + 1):
        count += len(level)
        if count > limits.MAX_VALUES:
            raise limits.too_large(f"The text holds more than {limits.MAX_VALUES} values.")
        containers = [node for node in level if isinstance(node, dict | list)]
        if not containers:
            return
        level = [item for node in containers for item in (node.values() if isinstance(node, dict) else node)]
    raise limits.too_deep()


_decoder = strict_json.strict_decoder(parse_int=limits.exact_integer, parse_float=limits.exact_fraction)
_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
