"""What is at the engine: written by the gateway, read by the warmer, the watchdog and the crash tracker."""

import time
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import contextmanager

# Assumed of an inline grammar that the compiler has not seen.
UNMEASURED_GRAMMAR_BYTES = 2**20


class Traffic:
    """A `schema` is the `namespace/name` of a registered one, or None for any other request."""

    def __init__(self) -> None:
        self.in_flight: dict[str | None, int] = {}
        self.answers: Counter[str | None] = Counter()
        self.inline_bytes = 0
        """What inline grammars have added to the engine's cache since `forget_inline`."""
        self._left_at: dict[str | None, float] = {}
        self._inline: set[int] = set()

    def entered(self, schema: str | None) -> None:
        """A generation is about to be sent to the engine."""
        self.in_flight[schema] = self.in_flight.get(schema, 0) + 1

    def left(self, schema: str | None, *, engine_failed: bool) -> None:
        """It has ended in any way. `engine_failed`: with a 5xx, or a broken connection to the engine."""
        if others := self.in_flight.pop(schema) - 1:
            self.in_flight[schema] = others
        self._left_at[schema] = time.monotonic()
        if not engine_failed:
            self.answers[schema] += 1

    @contextmanager
    def track(self, schema: str | None) -> Iterator[None]:
        self.entered(schema)
        failed = True
        try:
            yield
            failed = False
        finally:
            self.left(schema, engine_failed=failed)

    def sent_inline(self, text: str, grammar_bytes: int) -> None:
        """A constraint that is not a registered one goes to the engine. Its size is 0 if unknown."""
        if (identity := hash(text)) not in self._inline:
            self._inline.add(identity)
            self.inline_bytes += grammar_bytes or UNMEASURED_GRAMMAR_BYTES

    def seen_since(self, moment: float) -> set[str | None]:
        """What has been at the engine at any time since then, by `time.monotonic`."""
        recent = {schema for schema, left_at in self._left_at.items() if left_at >= moment}
        return recent | set(self.in_flight)

    def forget_inline(self) -> None:
        self._inline.clear()
        self.inline_bytes = 0

    def keep_only(self, schemas: Container[str]) -> None:
        for schema in [each for each in self._left_at if each and each not in schemas]:
            del self._left_at[schema], self.answers[schema]
