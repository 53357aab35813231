"""Nondeterministic automata for trees, and the search through several of them at once."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache, reduce

from spyreform.patterns.tree import Characters, Either, Repeat, Sequence, TooLarge, Tree, edges_of

States = frozenset[int]
JointStates = tuple[States, ...]
"""One set of states for each automaton of a product."""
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

    @staticmethod
    def is_final(states: States) -> bool:
        return _FINAL in states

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


class ProductSearch:
    """A breadth-first search through automata that read the same text."""

    def __init__(
        self,
        matching: list[Automaton],
        others: list[Automaton],
        codes: Callable[[JointStates], Iterable[int]],
    ) -> None:
        """A text is dropped once one of `matching` rules it out. `codes` gives what to read next."""
        self._automata = [*matching, *others]
        self._matching = len(matching)
        self._codes = codes
        self._known_moves: dict[JointStates, dict[JointStates, str]] = {}
        self.seen: set[tuple[JointStates, int]] = set()

    def texts(self, least: int = 0, most: float = math.inf) -> Iterator[tuple[str, list[bool]]]:
        """The shortest text that leads to each joint state, and whether each automaton accepts it.

        Texts shorter than `least` are given too, but do not count as having visited their state.
        """
        start = tuple(automaton.start for automaton in self._automata)
        pending = deque([("", start)])
        self.seen = {(start, 0)}
        while pending:
            text, states = pending.popleft()
            yield text, [_FINAL in each for each in states]
            for after, character in self._moves(states).items() if len(text) < most else ():
                if (key := (after, min(len(text) + 1, least))) not in self.seen:
                    self.seen.add(key)
                    pending.append((text + character, after))

    def _moves(self, states: JointStates) -> dict[JointStates, str]:
        """Each joint state that can come next, with the first character that leads to it."""
        if states not in self._known_moves:
            moves: dict[JointStates, str] = {}
            for code in self._codes(states):
                if (after := self._after(states, code)) is not None:
                    moves.setdefault(after, chr(code))
            self._known_moves[states] = moves
        return self._known_moves[states]

    def _after(self, states: JointStates, code: int) -> JointStates | None:
        after = []
        for index, automaton in enumerate(self._automata):
            after.append(automaton.after(states[index], code))
            if index < self._matching and not after[index]:
                return None
        return tuple(after)
