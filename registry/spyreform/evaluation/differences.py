"""Compares an answer with the part of it that a case expects."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

MISSING: Any = object()


class Difference(NamedTuple):
    path: tuple[str | int, ...]
    expected: Any
    actual: Any
    """MISSING if the answer has no such field."""


def differences(expected: Any, actual: Any, path: tuple[str | int, ...] = ()) -> Iterator[Difference]:
    """At any depth, an object may have more fields than are expected. A list may not have more items."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for name, value in expected.items():
            yield from differences(value, actual.get(name, MISSING), (*path, name))
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from differences(*pair, path=(*path, index))
    elif isinstance(expected, bool) != isinstance(actual, bool) or _as_written(expected) != _as_written(
        actual
    ):
        yield Difference(path, expected, actual)


def _as_written(value: Any) -> Any:
    return Decimal(repr(value)) if isinstance(value, float) else value
