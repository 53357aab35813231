"""Intersection, difference and complement of trees."""

from collections.abc import Collection
from functools import lru_cache

from spyreform.patterns.assertions import without_assertions
from spyreform.patterns.comparison import surely_disjoint, surely_within
from spyreform.patterns.tree import (
    ANY_TEXT,
    EMPTY,
    NOTHING,
    Characters,
    Lookahead,
    Tree,
    either,
    sequence,
    size,
)


@lru_cache(maxsize=1024)
def in_both(one: Tree, other: Tree) -> Tree | None:
    """None if no small tree says that."""
    if surely_disjoint(one, other):
        return NOTHING
    for inner, outer in ((one, other), (other, one)):
        if outer in (inner, ANY_TEXT) or surely_within(inner, outer):
            return inner
    # The tree that is followed keeps its form once the lookahead is decided.
    smaller, larger = sorted([one, other], key=size)
    return without_assertions(sequence([Lookahead(smaller, wanted=True), larger]))


@lru_cache(maxsize=1024)
def without(tree: Tree, *unwanted: Tree) -> Tree | None:
    """None if no small tree says that."""
    if tree in unwanted:
        return NOTHING
    checks = [Lookahead(each, wanted=False) for each in unwanted if not surely_disjoint(tree, each)]
    return without_assertions(sequence([*checks, tree])) if checks else tree


def any_text_except(texts: Collection[str]) -> Tree:
    """Only the end of each option varies in length, so a length can be folded in."""
    rests: dict[str, list[str]] = {}
    for text in filter(None, texts):
        rests.setdefault(text[0], []).append(text[1:])
    options = [sequence([~Characters.of(rests), ANY_TEXT])]
    options += (sequence([Characters.of(first), any_text_except(rest)]) for first, rest in rests.items())
    return either(options if "" in texts else [*options, EMPTY])
