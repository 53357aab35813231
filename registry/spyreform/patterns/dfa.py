"""Minimal deterministic automata, which print as one grammar rule for each state."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from spyreform.patterns.automata import Product
from spyreform.patterns.tree import Characters, TooLarge, Tree, alphabet_of

MAX_STATES = 20_000


State = TypeVar("State", bound=Hashable)
_Table = list[dict[int, int]]
"""For each state, the next one by the index of a symbol."""


@dataclass(frozen=True, eq=False)
class Dfa:
    """It begins at 0, and every state leads to an accepting one. With no state, it accepts nothing."""

    edges: list[dict[int, Characters]]
    """For each state, the characters that lead to each next state."""
    accepting: frozenset[int]

    @property
    def size(self) -> int:
        return sum(map(len, self.edges))

    def final_loop(self, state: int) -> Characters | None:
        """The class of which any number may follow, if this state allows just that."""
        edges = self.edges[state]
        return edges[state] if state in self.accepting and edges.keys() == {state} else None


@lru_cache(maxsize=128)
def dfa_of(matching: tuple[Tree, ...], avoiding: tuple[Tree, ...] = ()) -> Dfa | None:
    """The texts that match all of the first trees and none of the second. None if that is too much work."""
    try:
        product = Product(matching, avoiding, MAX_STATES)
        return explore(product.start, alphabet_of(*matching, *avoiding), product.after, product.accepts)
    except TooLarge:
        return None


def explore(
    start: State,
    alphabet: Sequence[Characters],
    step: Callable[[State, int], State | None],
    accepts: Callable[[State], bool],
) -> Dfa:
    """`step` is given one code point of each class of the alphabet. Raises TooLarge."""
    states, numbers = [start], {start: 0}
    table: _Table = []
    for state in states:
        table.append({})
        for symbol, characters in enumerate(alphabet):
            if (after := step(state, characters.ranges[0][0])) is not None:
                if after not in numbers:
                    numbers[after] = len(states)
                    states.append(after)
                table[-1][symbol] = numbers[after]
        if len(states) > MAX_STATES:
            raise TooLarge
    accepting = {number for number, state in enumerate(states) if accepts(state)}
    block_of = _equivalent_states(table, accepting)

    firsts: dict[int, int] = {}
    for number in sorted(block_of):
        firsts.setdefault(block_of[number], number)
    renumbered = {block: number for number, block in enumerate(firsts)}
    edges = []
    for first in firsts.values():
        reads: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for symbol, onward in table[first].items():
            if onward in block_of:
                reads[renumbered[block_of[onward]]] += alphabet[symbol].ranges
        edges.append({onward: Characters.within(ranges) for onward, ranges in reads.items()})
    return Dfa(edges, frozenset(renumbered[block_of[number]] for number in accepting))


def _equivalent_states(table: _Table, accepting: set[int]) -> dict[int, int]:
    """Hopcroft's algorithm. Gives a block for each state that leads to an accepting one."""
    inwards = defaultdict(list)
    for state, row in enumerate(table):
        for symbol, onward in row.items():
            inwards[onward].append((symbol, state))
    block_of, found = dict.fromkeys(accepting, 0), list(accepting)
    for state in found:
        for _, earlier in inwards[state]:
            if earlier not in block_of:
                block_of[earlier] = 1
                found.append(earlier)

    blocks, pending = [set(accepting), set(found) - accepting], {0, 1}
    while pending:
        splits: dict[int, set[int]] = defaultdict(set)
        for state in blocks[pending.pop()]:
            for symbol, earlier in inwards[state]:
                splits[symbol].add(earlier)
        for sources in splits.values():
            parts = defaultdict(set)
            for state in sources:
                parts[block_of[state]].add(state)
            for block, part in parts.items():
                if len(part) < len(blocks[block]):
                    blocks[block] -= part
                    block_of |= dict.fromkeys(part, len(blocks))
                    is_smaller = len(part) <= len(blocks[block])
                    pending.add(len(blocks) if block in pending or is_smaller else block)
                    blocks.append(part)
    return block_of
