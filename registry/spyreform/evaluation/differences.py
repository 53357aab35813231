"""Compares an answer with the part of it that a case expects."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from spyreform.rules.answers import quoted_number
from spyreform.rules.types import ANY, Type

MISSING: Any = object()


class Difference(NamedTuple):
    path: tuple[str | int, ...]
    expected: Any
    actual: Any
    """MISSING if the answer has no such field."""


def differences(
    expected: Any, actual: Any, value_type: Type = ANY, path: tuple[str | int, ...] = ()
) -> Iterator[Difference]:
    """At any depth, an object may have more fields than are expected. A list may not have more items."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for name, value in expected.items():
            yield from differences(value, actual.get(name, MISSING), value_type.member(name), (*path, name))
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, value in enumerate(expected):
            yield from differences(value, actual[index], value_type.member(index), (*path, index))
    elif _comparable(expected, value_type) != _comparable(actual, value_type):
        yield Difference(path, expected, actual)


def _comparable(value: Any, value_type: Type) -> tuple[bool, Any]:
    """In Python, True would equal 1."""
    if isinstance(value, str) and (number := quoted_number(value, value_type)) is not None:
        value = number
    return isinstance(value, bool), Decimal(repr(value)) if isinstance(value, float) else value
