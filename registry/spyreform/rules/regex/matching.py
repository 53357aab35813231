"""Follows all of an automaton's paths at once, and pays for each state that it visits."""

from collections.abc import Iterable, Iterator
from typing import Any

from spyreform.rules.meter import Meter
from spyreform.rules.regex.parsing import WORD_CHARACTERS, Between, OneOf
from spyreform.rules.regex.program import MATCHED, Position, Program, read_pattern

_STEPS_A_CHARACTER, _STEPS_A_STATE, _STEPS_A_UNICODE_CLASS = 30, 4, 500
_MAX_KNOWN_MOVES, _FEW_STATES = 200, 10

_Threads = dict[int, int]
"""For each state, where its match began. The preferred come first."""


def matcher(meter: Meter, pattern: str) -> "RegexMatcher":
    """Raises EvaluationError."""
    meter.read(len(pattern))
    known: RegexMatcher | None = meter.paid_for.get(("pattern", pattern))
    if known is None:
        classes = pattern.count("\\p") + pattern.count("\\P")
        meter.spend(len(pattern) * _STEPS_A_CHARACTER + classes * _STEPS_A_UNICODE_CLASS)
        read = read_pattern(pattern)
        meter.spend(read.size * _STEPS_A_STATE)
        known = meter.paid_for["pattern", pattern] = RegexMatcher(read.program())
    return known


class RegexMatcher:
    """It lasts for one evaluation, so that a cost never depends on earlier answers."""

    def __init__(self, program: Program) -> None:
        self._states = program.states
        self._start = program.start
        self._known_moves = program.known_moves
        self._moves: dict[Position, dict[str, Any]] = {}

    def matches(self, meter: Meter, text: str) -> bool:
        meter.spend(2 + len(text) // 2)
        position: Position = frozenset(), ""
        moves = self._moves.setdefault(position, {})
        for character in (*text, ""):
            if (move := moves.get(character)) is None:
                if (reached := self._move(meter, position, character)) is None:
                    return True
                move = moves[character] = reached, self._moves.setdefault(reached, {})
            position, moves = move
        return False

    def _move(self, meter: Meter, position: Position, character: str) -> Position | None:
        """None if a match ends before the character. A move that is known costs what it did at first."""
        if known := self._known_moves.get((position, character)):
            meter.spend(known[1])
            return known[0]
        left, threads = meter.left, dict.fromkeys([*sorted(position[0]), self._start], 0)
        after, begin = self._step(meter, threads, position[1], character)
        sort = "a" if character in WORD_CHARACTERS else "\n" if character == "\n" else " "
        reached = (frozenset(after), sort) if begin is None else None
        if len(self._known_moves) < _MAX_KNOWN_MOVES and len(threads) + len(after) <= _FEW_STATES:
            self._known_moves[position, character] = reached, left - meter.left
        return reached

    def find_all(self, meter: Meter, text: str) -> Iterator[str]:
        at, last_end = 0, -1
        while at <= len(text) and (span := self._find(meter, text, at)):
            begin, end = span
            if end > last_end:  # As in RE2, an empty match right after another does not count.
                yield text[begin:end]
            at, last_end = max(end, begin + 1), end

    def _find(self, meter: Meter, text: str, first: int) -> tuple[int, int] | None:
        span = None
        threads: _Threads = {}
        for at in range(first, len(text) + 1):
            if span is None:
                threads.setdefault(self._start, at)
            elif not threads:
                break
            threads, begin = self._step(meter, threads, text[at - 1] if at else "", text[at : at + 1])
            if begin is not None:
                span = begin, at
        return span

    def _step(
        self, meter: Meter, threads: _Threads, before: str, character: str
    ) -> tuple[_Threads, int | None]:
        """The threads after the character, and the beginning of a match that ends before it."""
        after: _Threads = {}
        seen: set[int] = set()
        matched, steps = None, 6
        for state, begin in threads.items():
            for test, onward in self._reachable(state, seen, before, character):
                if test is None:
                    matched = begin
                    break
                steps += 2 + 4 * test.ignores_case + 12 * len(test.unicode_classes)
                if character and test.has(character):
                    after.setdefault(onward, begin)
            if matched is not None:
                break
        meter.spend(steps + 2 * len(threads) + 2 * len(seen))
        return after, matched

    def _reachable(
        self, first: int, seen: set[int], before: str, after: str
    ) -> Iterable[tuple[OneOf | None, int]]:
        """The states that read a character, the preferred first. None stands for a match."""
        pending = [first]
        while pending:
            if (state := pending.pop()) not in seen:
                seen.add(state)
                test, onward = self._states[state]
                if type(test) is OneOf:
                    yield test, onward[0]
                elif state == MATCHED:
                    yield None, state
                elif type(test) is not Between or test.holds(before, after):
                    pending += onward
