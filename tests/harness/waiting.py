"""Waiting for a condition instead of for a time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

MAX_INTERVAL = 1


def eventually(condition: Callable[[], T], timeout: float = 30, interval: float | None = None) -> T:
    """Calls `condition` until it returns something true, and returns that. It may also fail by an assert.

    Without an `interval`, it asks less often as time passes, which leaves the CPU to what it waits for.
    """
    __tracebackhide__ = True
    began = time.monotonic()
    while True:
        try:
            if result := condition():
                return result
            failure = AssertionError(f"{getattr(condition, '__name__', condition)} returned {result!r}")
        except AssertionError as error:
            failure = error
        if (waited := time.monotonic() - began) > timeout:
            raise AssertionError(f"still failing after {timeout} s: {failure}") from failure
        time.sleep(interval or min(0.05 + waited / 20, MAX_INTERVAL))


def eventually_passes(
    asserts: Callable[[], None], timeout: float = 30, interval: float | None = None
) -> None:
    """Calls a function that is made of asserts until they all hold."""
    __tracebackhide__ = True
    eventually(lambda: asserts() is None, timeout, interval)
