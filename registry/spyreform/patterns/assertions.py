"""Gives a tree with lookaheads and inner anchors an equal one that has none, as no backend enforces them.

The tree is followed character by character, and with it every lookahead that is not yet decided. Wherever
none is left, what remains of the tree is kept as it was written.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from spyreform.patterns.graphs import EXIT, Graph, tree_of
from spyreform.patterns.tree import (
    ANY_CHARACTER,
    ANY_TEXT,
    EMPTY,
    Anchor,
    Characters,
    Either,
    Lookahead,
    Repeat,
    Sequence,
    TooLarge,
    Tree,
    classes_of,
    edges_of,
    has_assertions,
    partition,
    sequence,
    size,
)

MAX_STATES = 300
MAX_STEPS = 50_000
SPARE_SIZE = 400
"""What a result may have beyond twice the size of its source. Each class in it adds to a compile's time."""


def without_assertions(tree: Tree) -> Tree | None:
    """None if that takes too much work, or too large a tree."""
    try:
        return tree_of(_Explorer(tree).graph(), 2 * size(tree) + SPARE_SIZE)
    except TooLarge:
        return None


class _Thread(NamedTuple):
    """One way to go on matching."""

    rest: int
    """The number of what is left to match."""
    checks: frozenset["_PendingLookahead"] = frozenset()


class _PendingLookahead(NamedTuple):
    """A lookahead that has neither matched nor failed yet."""

    threads: frozenset[_Thread]
    wanted: bool


_DONE, _ANYTHING = 0, 1


class _Explorer:
    def __init__(self, tree: Tree) -> None:
        # What is left to match is a list whose tail is shared, so that it is quick to compare.
        self._rests: list[tuple[Tree, int]] = [(EMPTY, _DONE), (ANY_TEXT, _DONE)]
        self._numbers = {rest: number for number, rest in enumerate(self._rests)}
        self._start = _Thread(self._push([tree], _DONE))
        self._alphabet = _alphabet(tree)
        self._steps = 0
        self._waiting = cache(self._waiting_threads)
        self._advanced = cache(self._advanced_check)

    def graph(self) -> Graph:
        threads, graph = [self._start], Graph()
        states: dict[_Thread, int] = {}
        for state, thread in enumerate(threads):
            if not thread.checks and not has_assertions(rest := sequence(self._parts(thread.rest))):
                graph[state] = {EXIT: rest}
                continue
            waiting = list(self._spread(thread, at_start=state == 0))
            graph[state] = {EXIT: EMPTY} if any(map(_may_end, waiting)) else {}
            ways: dict[_Thread, Characters] = {}
            for characters in self._alphabet:
                for onward in self._after(waiting, characters.ranges[0][0]):
                    ways[onward] = ways.get(onward, characters) | characters
            for onward, characters in ways.items():
                if states.setdefault(onward, len(threads)) == len(threads):
                    threads.append(onward)
                graph[state][states[onward]] = characters
            if len(threads) > MAX_STATES:
                raise TooLarge
        return graph

    def _after(self, waiting: Iterable[_Thread], code: int) -> Iterator[_Thread]:
        for rest, checks in waiting:
            self._spend()
            head, tail = (ANY_CHARACTER, rest) if rest == _ANYTHING else self._rests[rest]
            if isinstance(head, Characters) and code in head:
                yield from _passing(tail, (self._advanced(check, code) for check in checks))

    def _advanced_check(self, check: _PendingLookahead, code: int) -> _PendingLookahead:
        onward = self._after(check.threads, code)
        threads = frozenset(each for thread in onward for each in self._spread(thread))
        return _PendingLookahead(threads, check.wanted)

    def _spread(self, thread: _Thread, *, at_start: bool = False) -> Iterator[_Thread]:
        for rest, checks in self._waiting(thread.rest, at_start):
            yield _Thread(rest, checks | thread.checks)

    def _waiting_threads(self, rest: int, at_start: bool) -> list[_Thread]:
        """The epsilon closure: the threads reached without reading, which wait for a character or the end."""
        threads, seen, waiting = [_Thread(rest)], set(), []
        for thread in threads:
            self._spend()
            if thread not in seen:
                seen.add(thread)
                if thread.rest in (_DONE, _ANYTHING) or isinstance(self._rests[thread.rest][0], Characters):
                    waiting.append(thread)
                else:
                    threads += self._unfolded(thread, at_start)
        return waiting

    def _unfolded(self, thread: _Thread, at_start: bool) -> Iterator[_Thread]:
        head, tail = self._rests[thread.rest]
        ways: list[list[Tree]] = []
        match head:
            case Either(options):
                ways = [[option] for option in options]
            case Repeat(body, least, most):
                again = [Repeat(body, max(least - 1, 0), most - 1)] if most > 1 else []
                ways = ([[body, *again]] if most else []) + ([] if least else [[]])
            case Anchor.START:
                ways = [[]] if at_start else []
            case Anchor.END:
                ways = [[Lookahead(EMPTY, wanted=True)]]
            case Lookahead(body, wanted):
                threads = frozenset(self._waiting(self._push([body], _DONE), at_start))
                yield from _passing(tail, [*thread.checks, _PendingLookahead(threads, wanted)])
        yield from (_Thread(self._push(parts, tail), thread.checks) for parts in ways)

    def _push(self, parts: Iterable[Tree], tail: int) -> int:
        for part in reversed(list(parts)):
            if isinstance(part, Sequence):
                tail = self._push(part.parts, tail)
            else:
                rest = (part, tail)
                if (tail := self._numbers.setdefault(rest, len(self._rests))) == len(self._rests):
                    self._rests.append(rest)
        return tail

    def _parts(self, rest: int) -> Iterator[Tree]:
        while rest != _DONE:
            head, rest = self._rests[rest]
            yield head

    def _spend(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooLarge


def _passing(rest: int, checks: Iterable[_PendingLookahead]) -> Iterator[_Thread]:
    """The thread with those checks that are still undecided, unless one has failed."""
    undecided = []
    for check in checks:
        has_matched = _Thread(_ANYTHING) in check.threads
        if check.threads and not has_matched:
            undecided.append(check)
        elif has_matched != check.wanted:
            return
    yield _Thread(rest, frozenset(undecided))


def _may_end(thread: _Thread) -> bool:
    return thread.rest in (_DONE, _ANYTHING) and all(
        any(map(_may_end, check.threads)) == check.wanted for check in thread.checks
    )


def _alphabet(tree: Tree) -> list[Characters]:
    classes = classes_of(tree)
    if len(edges_of(classes)) * len(classes) > MAX_STEPS:
        raise TooLarge
    return partition(classes)
