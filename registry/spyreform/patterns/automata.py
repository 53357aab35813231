"""Nondeterministic automata for trees, and the search through several of them at once."""

import math
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cache, lru_cache, reduce

from spyreform.patterns.tree import Characters, Either, Repeat, Sequence, TooLarge, Tree, edges_of

States = frozenset[int]
JointStates = tuple[States, ...]
"""One set of states for each automaton of a product."""
MAX_WORK = 600_000
"""How often a state may be tried on a character."""
MAX_VISITS = 100_000
_FINAL = 0


class Automaton:
    def __init__(self, tree: Tree, max_states: int) -> None:
        """Raises TooLarge."""
        self._max_states = max_states
        self._free: list[list[int]] = [[]]
        self._reads: dict[int, tuple[Characters, int]] = {}
        self._places: dict[int, list[tuple[Hashable, int]]] = {}
        """For a state in an optional copy of a repeated part: the repetition, and its place in the copy."""
        self._closure = lru_cache(maxsize=1024)(self._reachable)
        self.start = self._closure((self._build(tree, _FINAL),))

    def accepts(self, text: str) -> bool:
        return _FINAL in reduce(self.after, map(ord, text), self.start)

    def edges(self, states: States) -> set[int]:
        """The code points at which the way onward may change."""
        return edges_of(self._reads[state][0] for state in states if state != _FINAL)

    def after(self, states: States, code: int) -> States:
        reads = (self._reads[state] for state in states if state != _FINAL)
        return self._closure(tuple(onward for characters, onward in reads if code in characters))

    def _reachable(self, states: Iterable[int]) -> States:
        pending = list(states)
        reached = set(pending)
        while pending:
            fresh = set(self._free[pending.pop()]) - reached
            reached |= fresh
            pending += fresh
        states = [state for state in reached if state == _FINAL or state in self._reads]
        return frozenset(self._without_later_copies(states) if self._places else states)

    def _without_later_copies(self, states: list[int]) -> list[int]:
        """The same place in an earlier copy allows all that they do. Else `(a+ ?){1,200}` has 20,000 sets."""
        earliest = {place: state for state in sorted(states) for place in self._places.get(state, ())}
        return [state for state in states if all(earliest[at] == state for at in self._places.get(state, ()))]

    def _build(self, tree: Tree, onward: int) -> int:
        match tree:
            case Characters():
                self._reads[state := self._state([])] = (tree, onward)
                return state
            case Sequence(parts):
                for part in reversed(parts):
                    onward = self._build(part, onward)
            case Either(options):
                return self._state([self._build(option, onward) for option in options])
            case Repeat(body, least, most):
                end = onward
                if most == math.inf:
                    onward = self._state([end])
                    self._free[onward].append(self._build(body, onward))
                else:
                    repetition = object()
                    for _ in range(int(most) - least):
                        first = len(self._free)
                        onward = self._state([end, self._build(body, onward)])
                        for state in range(first, onward):
                            self._places.setdefault(state, []).append((repetition, state - first))
                for _ in range(least):
                    onward = self._state([self._build(body, onward)])
        return onward

    def _state(self, free: list[int]) -> int:
        if len(self._free) >= self._max_states:
            raise TooLarge
        self._free.append(free)
        return len(self._free) - 1


class Product:
    """Automata that read one text, which must match all of some trees and none of the others."""

    def __init__(
        self, matching: Collection[Tree], avoiding: Collection[Tree], max_states: int, work: float = MAX_WORK
    ) -> None:
        """Raises TooLarge, and so do the methods once they have used up the work."""
        self._automata = [Automaton(tree, max_states) for tree in (*matching, *avoiding)]
        self._wanted = [True] * len(matching) + [False] * len(avoiding)
        self._work_left = work
        self.start = tuple(automaton.start for automaton in self._automata)

    def accepts(self, states: JointStates) -> bool:
        return [_FINAL in each for each in states] == self._wanted

    def edges(self, states: JointStates) -> set[int]:
        return set().union(*map(Automaton.edges, self._automata, states))

    def after(self, states: JointStates, code: int) -> JointStates | None:
        """None if a tree that must match has ruled the text out."""
        self._work_left -= sum(map(len, states))
        if self._work_left < 0:
            raise TooLarge
        after = []
        for automaton, each, is_wanted in zip(self._automata, states, self._wanted, strict=True):
            after.append(automaton.after(each, code))
            if is_wanted and not after[-1]:
                return None
        return tuple(after)

    def shortest_text(
        self, codes: Callable[[JointStates], Iterable[int]], least: int = 0, most: float = math.inf
    ) -> str | None:
        """A breadth-first search. `codes` gives the characters to try next, the preferred first."""

        @cache
        def moves(states: JointStates) -> dict[JointStates, str]:
            firsts: dict[JointStates, str] = {}
            for code in codes(states):
                if (after := self.after(states, code)) is not None:
                    firsts.setdefault(after, chr(code))
            return firsts

        # A text that is still too short does not count as having visited its state.
        pending, seen = deque([("", self.start)]), {(self.start, 0)}
        while pending:
            text, states = pending.popleft()
            if len(text) >= least and self.accepts(states):
                return text
            if len(seen) > MAX_VISITS:
                raise TooLarge
            for after, character in moves(states).items() if len(text) < most else ():
                if (key := (after, min(len(text) + 1, least))) not in seen:
                    seen.add(key)
                    pending.append((text + character, after))
        return None
