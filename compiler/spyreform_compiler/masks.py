"""Times the masks of a compiled grammar, with the model's own tokens."""

import time
from collections.abc import Sequence
from statistics import fmean
from typing import Any

PROSE = (
    "The order left our warehouse on Monday, and the customer says that it has not arrived. Please find out"
    " where the parcel is now and write back to them before the end of the week, with an apology"
)
MIN_RUN = 8
"""A string that takes fewer words counts with the rest of the output."""
QUICK_SECONDS = 0.0002
"""A string whose masks are still this quick after MIN_RUN words is left at that."""
MAX_MASKS = 600
MAX_SECONDS = 1.0


class MaskTimer:
    """A grammar is one of vLLM's, as the engine would use it."""

    def __init__(self, tokenizer: Any, bitmask: Any) -> None:
        self._tokenizer = tokenizer
        self._bitmask = bitmask
        self._words = bitmask.numpy()[0]
        # Some tokenizers put a space before the first word of a text, so each text gets a line break first.
        self._lead = len(tokenizer.encode("\n", add_special_tokens=False))
        self._prose = self._encode(PROSE)
        self._word = self._encode("the")[0]

    def slowest_mean(self, grammar: Any, outputs: Sequence[str]) -> float:
        """Follows the outputs, and wherever they begin a string, writes prose for a while instead."""
        means, others, count = [], [], 0
        deadline = time.process_time() + MAX_SECONDS
        for output in sorted(outputs, key=len, reverse=True):
            if count > MAX_MASKS:
                break
            grammar.reset()
            was_in_text = False
            for token in self._encode(output):
                if count > MAX_MASKS or time.process_time() > deadline:
                    break
                others.append(self._fill(grammar))
                is_allowed, is_in_text = self._allows(token), self._allows(self._word)
                run = self._write_prose(grammar, deadline) if is_in_text and not was_in_text else []
                if len(run) >= MIN_RUN:
                    means.append(fmean(run))
                count, was_in_text = count + 1 + len(run), is_in_text
                if not (is_allowed and grammar.accept_tokens("", [token])):
                    break
        return max([*means, fmean(others or [0.0])])

    def _write_prose(self, grammar: Any, deadline: float) -> list[float]:
        """Leaves the grammar where it was. Where a word does not fit, another one is tried."""
        seconds: list[float] = []
        for token in self._prose:
            word = token if self._allows(token) else self._word
            if time.process_time() > deadline or not (
                self._allows(word) and grammar.accept_tokens("", [word])
            ):
                break
            seconds.append(self._fill(grammar))
            if len(seconds) == MIN_RUN and seconds[-1] < QUICK_SECONDS:
                break
        if seconds:
            grammar.rollback(len(seconds))
        return seconds

    def _fill(self, grammar: Any) -> float:
        started = time.process_time()
        grammar.fill_bitmask(self._bitmask, 0)
        return time.process_time() - started

    def _allows(self, token: int) -> bool:
        return bool(int(self._words[token // 32]) >> token % 32 & 1)

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(f"\n{text}", add_special_tokens=False)[self._lead :])
