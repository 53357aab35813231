"""Turns an automaton back into a tree, by state elimination."""

import math
from collections.abc import Hashable
from itertools import takewhile
from operator import eq

from spyreform.patterns.tree import (
    EMPTY,
    NOTHING,
    Characters,
    Repeat,
    TooLarge,
    Tree,
    depth,
    either,
    parts_of,
    sequence,
    size,
)

Graph = dict[int, dict[int, Tree]]
"""The label of each edge, by its source and target. The start is 0. An edge reads one character, but an edge
to EXIT may read any tree."""
EXIT = -1
_ENTRY = -2
MAX_DEPTH = 140
"""Readers of patterns recurse, ours included."""


def tree_of(graph: Graph, max_size: int) -> Tree:
    """Raises TooLarge."""
    graph = _merged(_trimmed(graph))
    if not graph:
        return NOTHING
    sizes = {(state, onward): size(tree) for state, edges in graph.items() for onward, tree in edges.items()}
    graph[_ENTRY], sizes[_ENTRY, 0] = {0: EMPTY}, 0
    while len(graph) > 1:
        edges = graph.pop(state := _cheapest(sizes))
        loop = Repeat(edges.pop(state), 0, math.inf) if state in edges else EMPTY
        sizes = {edge: each for edge, each in sizes.items() if state not in edge}
        for source, others in graph.items():
            if (there := others.pop(state, None)) is not None:
                for onward, further in edges.items():
                    others[onward] = _or(others.get(onward, NOTHING), _then(there, loop, further))
                    sizes[source, onward] = size(others[onward])
                    if depth(others[onward]) > MAX_DEPTH:
                        raise TooLarge
        if sum(sizes.values()) > 2 * max_size:
            raise TooLarge
    if sizes[_ENTRY, EXIT] > max_size:
        raise TooLarge
    return graph[_ENTRY][EXIT]


def _trimmed(graph: Graph) -> Graph:
    """Without the states that lead nowhere."""
    live = {EXIT}
    while more := {state for state, edges in graph.items() if state not in live and live & edges.keys()}:
        live |= more
    return {
        state: {onward: tree for onward, tree in edges.items() if onward in live}
        for state, edges in graph.items()
        if state in live
    }


def _merged(graph: Graph) -> Graph:
    """Minimizes the graph: the first of several equivalent states stands for them all."""
    representatives = dict.fromkeys(graph, 0)
    while True:
        merged = {state: _redirected(edges, representatives) for state, edges in graph.items()}
        firsts: dict[Hashable, int] = {}
        finer = {state: firsts.setdefault(frozenset(edges.items()), state) for state, edges in merged.items()}
        if finer == representatives:
            return {state: merged[state] for state in firsts.values()}
        representatives = finer


def _redirected(edges: dict[int, Tree], representatives: dict[int, int]) -> dict[int, Tree]:
    redirected: dict[int, Tree] = {}
    for onward, tree in edges.items():
        representative = representatives.get(onward, EXIT)
        redirected[representative] = _or(redirected.get(representative, NOTHING), tree)
    return redirected


def _cheapest(sizes: dict[tuple[int, int], int]) -> int:
    """The state whose removal copies least. A tie goes to the last, which keeps a trie a trie."""
    inwards: dict[int, list[int]] = {}
    outwards: dict[int, list[int]] = {}
    for (source, onward), each in sizes.items():
        if source != onward:
            inwards.setdefault(onward, []).append(each)
            outwards.setdefault(source, []).append(each)

    def copied(state: int) -> tuple[int, int]:
        ins, outs, loop = inwards[state], outwards[state], sizes.get((state, state), 0)
        of_edges = sum(ins) * (len(outs) - 1) + sum(outs) * (len(ins) - 1)
        return of_edges + loop * (len(ins) * len(outs) - 1), -state

    return min(inwards.keys() - {EXIT}, key=copied)


def _then(*trees: Tree) -> Tree:
    """A sequence in which neighbours that repeat one thing are counted."""
    parts: list[Tree] = []
    for part in parts_of(sequence(trees)):
        if parts and (one := _as_repeat(parts[-1])).body == (other := _as_repeat(part)).body:
            parts[-1] = Repeat(one.body, one.least + other.least, one.most + other.most)
        else:
            parts.append(part)
    return sequence(parts)


def _or(one: Tree, other: Tree) -> Tree:
    """A choice, with the common prefix and suffix factored out."""
    if NOTHING in (one, other) or one == other:
        return other if one == NOTHING else one
    if isinstance(one, Characters) and isinstance(other, Characters):
        return one | other
    if EMPTY in (one, other):
        repeat = _as_repeat(other if one == EMPTY else one)
        return Repeat(repeat.body, 0, repeat.most) if repeat.least <= 1 else Repeat(repeat, 0, 1)
    left, right = parts_of(one), parts_of(other)
    if shared := _shared(left, right):
        return _then(*left[:shared], _or(sequence(left[shared:]), sequence(right[shared:])))
    if shared := _shared(left[::-1], right[::-1]):
        return _then(_or(sequence(left[:-shared]), sequence(right[:-shared])), *left[-shared:])
    return either([one, other])


def _shared(left: tuple[Tree, ...], right: tuple[Tree, ...]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, left, right)))


def _as_repeat(tree: Tree) -> Repeat:
    return tree if isinstance(tree, Repeat) else Repeat(tree, 1, 1)
