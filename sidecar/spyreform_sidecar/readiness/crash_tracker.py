"""Finds the schema that keeps killing the engine, among those that were merely in flight. No I/O."""

from collections.abc import Mapping
from typing import NamedTuple

MAX_CRASHES = 3
# A popular schema is in flight at every crash. This many answers in between reset its count.
ANSWERS_TO_RESET = 20
# Crashes that are further apart are no loop. A start on Spyre can take 20 minutes.
WINDOW_SECONDS = 2 * 3600


class _CrashCount(NamedTuple):
    crashes: int
    answers: int
    """Its count of answers at the last crash."""


class CrashTracker:
    def __init__(self) -> None:
        self._counts: dict[str, _CrashCount] = {}
        self._last_crash = 0.0

    def record_crash(self, in_flight: Mapping[str, int], now: float) -> str | None:
        """`in_flight` has each schema's count of answers so far. Returns the cause, once it is clear."""
        if now - self._last_crash > WINDOW_SECONDS:
            self._counts.clear()
        self._last_crash = now
        answered = {}
        for name, answers in in_flight.items():
            before = self._counts.get(name, _CrashCount(0, answers))
            answered[name] = answers - before.answers
            crashes = 1 if answered[name] >= ANSWERS_TO_RESET else before.crashes + 1
            self._counts[name] = _CrashCount(crashes, answers)
        at_limit = [name for name in in_flight if self._counts[name].crashes >= MAX_CRASHES]
        cause = min(at_limit, key=lambda name: (answered[name], in_flight[name]), default=None)
        if cause is not None:
            # It explains the crashes so far, so the others start afresh.
            self._counts.clear()
        return cause
