"""Turns a pattern into the states of an automaton."""

from functools import lru_cache

from spyreform.rules.regex.parsing import Between, Group, OneOf, Re2Tree, Repetition, invalid, parse_re2

MAX_LENGTH = 4096
MAX_STATES = 10_000
MATCHED = 0
_MAX_KEPT = 300

State = tuple[OneOf | Between | None, list[int]]
"""What must hold, and the states that follow, the least preferred first."""

Position = tuple[frozenset[int], str]
"""The states that have been reached, and the sort of character that led there."""


class ParsedPattern:
    """A pattern that has been read. Its size is known before the work of building it."""

    def __init__(self, text: str) -> None:
        """Raises EvaluationError."""
        if len(text) > MAX_LENGTH:
            raise invalid(f"is longer than {MAX_LENGTH} characters")
        self._tree = parse_re2(text)
        self.size = _size(self._tree)
        if self.size > MAX_STATES:
            raise invalid("is too large once its counts are written out")
        self._kept: Program | None = None

    def program(self) -> "Program":
        program = self._kept or Program(self._tree)
        self._kept = program if self.size <= _MAX_KEPT else None
        return program


_short_pattern = lru_cache(maxsize=128)(ParsedPattern)


def read_pattern(text: str) -> ParsedPattern:
    """Raises EvaluationError."""
    return _short_pattern(text) if len(text) <= _MAX_KEPT else ParsedPattern(text)


def _size(tree: Re2Tree) -> int:
    """At least the number of its states."""
    match tree:
        case Group(options):
            return 1 + len(options) + sum(_size(part) for option in options for part in option)
        case Repetition(body, least, most, _):
            return 2 + (1 + _size(body)) * max(1, least, most or 0)
    return 1


class Program:
    def __init__(self, tree: Re2Tree) -> None:
        self.states: list[State] = [(None, [])]
        self.start = self._build(tree, MATCHED)
        self.known_moves: dict[tuple[Position, str], tuple[Position | None, int]] = {}
        """A few that matching has worked out, each with its cost. None stands for a match."""

    def _build(self, tree: Re2Tree, onward: int) -> int:
        match tree:
            case Group(options):
                return self._add(None, [self._in_sequence(option, onward) for option in reversed(options)])
            case Repetition(body, least, most, is_greedy):
                end, direction = onward, 1 if is_greedy else -1
                if most is None:
                    loop = self._add(None, choices := [])
                    choices += [end, again := self._build(body, loop)][::direction]
                    onward = again if least else self._add(None, choices)
                    least = max(0, least - 1)
                else:
                    for _ in range(most - least):
                        onward = self._add(None, [end, self._build(body, onward)][::direction])
                return self._add(None, [self._in_sequence([body] * least, onward)])
        return self._add(tree, [onward])

    def _in_sequence(self, parts: list[Re2Tree], onward: int) -> int:
        for part in reversed(parts):
            onward = self._build(part, onward)
        return onward

    def _add(self, test: OneOf | Between | None, onward: list[int]) -> int:
        self.states.append((test, onward))
        return len(self.states) - 1
