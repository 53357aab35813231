"""Compares two trees by running their automata side by side. Too much work counts as not knowing."""

import math
from collections.abc import Iterable
from functools import lru_cache

from spyreform.patterns.automata import Automaton, JointStates, Product
from spyreform.patterns.lengths import lengths
from spyreform.patterns.tree import Characters, Either, Repeat, Sequence, TooLarge, Tree, classes_of

MAX_STATES = 4000
MAX_STEPS = 20_000


@lru_cache(maxsize=1024)
def surely_disjoint(one: Tree, other: Tree) -> bool:
    return _has_no_text([one, other], [])


@lru_cache(maxsize=1024)
def surely_within(inner: Tree, outer: Tree) -> bool:
    return _has_no_text([inner], [outer])


def plainly_within(inner: Tree, outer: Tree) -> bool:
    """A structural test, which needs no automaton and so is as quick for huge counts as for small ones."""
    match inner, outer:
        case Characters(), Characters():
            return not (inner - outer).ranges
        case Either(options), _:
            return all(plainly_within(option, outer) for option in options)
        case _, Either(options):
            return any(plainly_within(inner, option) for option in options)
        case Sequence(parts), Sequence(others) if len(parts) == len(others):
            return all(map(plainly_within, parts, others))
        case Repeat(body, least, most), Repeat(other, fewest, limit) if fewest <= least and most <= limit:
            return plainly_within(body, other)
        case _, Repeat(Characters() as allowed, least, most):
            shortest, longest = lengths(inner)
            has_length = least <= shortest and longest <= most
            return has_length and all(plainly_within(each, allowed) for each in classes_of(inner))
    return False


def perhaps_matched(tree: Tree, texts: Iterable[str]) -> list[str]:
    """Those of the texts that the tree has, or all of them if it is too large to tell."""
    try:
        automaton = Automaton(tree, MAX_STATES)
    except TooLarge:
        return list(texts)
    return [text for text in texts if automaton.accepts(text)]


def _has_no_text(matching: list[Tree], avoiding: list[Tree]) -> bool:
    steps = 0

    def edges(states: JointStates) -> set[int]:
        nonlocal steps
        codes = product.edges(states)
        if (steps := steps + len(codes)) > MAX_STEPS:
            raise TooLarge
        return codes

    try:
        product = Product(matching, avoiding, MAX_STATES, work=math.inf)
        return product.shortest_text(edges) is None
    except TooLarge:
        return False
