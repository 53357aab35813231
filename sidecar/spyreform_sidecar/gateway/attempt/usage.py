"""Finds and adds up the engine's counts of tokens."""

import re
from typing import Any

from spyreform_sidecar.gateway.bodies import Json

_COUNT = re.compile(
    rb'"((?:prompt|completion|output|(?:cache_read_|cache_creation_)?input)_tokens)": ?(\d{1,12})[,}]'
)


class UsageScanner:
    """Finds the usage in an answer that is too large to parse. No string matches: its quotes are escaped."""

    def __init__(self) -> None:
        self.usage: Json = {}
        self._tail = b""

    def feed(self, data: bytes) -> None:
        data = self._tail + data
        # The last one counts: what the engine repeats of the request comes earlier.
        self.usage |= {name.decode(): int(count) for name, count in _COUNT.findall(data)}
        self._tail = data[-64:]


def add_usage(first: Any, second: Any) -> Any:
    """The sum of two `usage` objects, details included."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: add_usage(first.get(key), second.get(key)) for key in first | second}
    if first is None or second is None:
        return second if first is None else first
    return first + second
