"""A regular language over code points."""

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from itertools import pairwise

LAST_CODE_POINT = 0x10FFFF


@dataclass(frozen=True)
class Characters:
    """Any one character from these inclusive ranges, which are sorted and do not touch."""

    ranges: tuple[tuple[int, int], ...]

    @classmethod
    def within(cls, ranges: Iterable[tuple[int, int]]) -> "Characters":
        merged: list[tuple[int, int]] = []
        for first, last in sorted(ranges):
            if merged and first <= merged[-1][1] + 1:
                merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
            else:
                merged.append((first, last))
        return cls(tuple(merged))

    @classmethod
    def of(cls, text: Iterable[str]) -> "Characters":
        return cls.within((ord(character), ord(character)) for character in text)

    def __contains__(self, code_point: int) -> bool:
        begun = bisect_right(self.ranges, (code_point, LAST_CODE_POINT))
        return begun > 0 and code_point <= self.ranges[begun - 1][1]

    def __iter__(self) -> Iterator[str]:
        return (chr(code) for first, last in self.ranges for code in range(first, last + 1))

    def __or__(self, other: "Characters") -> "Characters":
        return Characters.within(self.ranges + other.ranges)

    def __invert__(self) -> "Characters":
        firsts = [0] + [last + 1 for _, last in self.ranges]
        lasts = [first - 1 for first, _ in self.ranges] + [LAST_CODE_POINT]
        return Characters(tuple(gap for gap in zip(firsts, lasts, strict=True) if gap[0] <= gap[1]))

    def __sub__(self, other: "Characters") -> "Characters":
        return _difference(self, other)

    def __and__(self, other: "Characters") -> "Characters":
        return self - (self - other)

    @property
    def count(self) -> int:
        return sum(last + 1 - first for first, last in self.ranges)


@lru_cache(maxsize=4096)
def _difference(characters: Characters, others: Characters) -> Characters:
    return ~(~characters | others)


@dataclass(frozen=True)
class Sequence:
    parts: tuple["Tree", ...]


@dataclass(frozen=True)
class Either:
    options: tuple["Tree", ...]


@dataclass(frozen=True)
class Repeat:
    body: "Tree"
    least: int
    most: float
    """A whole number, or infinity."""


class Anchor(Enum):
    START = "^"
    END = "$"


@dataclass(frozen=True)
class Lookahead:
    """Reads nothing, and demands that all the rest of the text match the body, or that it does not."""

    body: "Tree"
    wanted: bool


Tree = Characters | Sequence | Either | Repeat | Anchor | Lookahead
"""The last two are assertions, which no tree outside this package holds."""


class TooLarge(Exception):
    """An operation on trees has passed its limit on size or work."""


EMPTY = Sequence(())
NOTHING = Either(())
ANY_CHARACTER = Characters(((0, LAST_CODE_POINT),))
ANY_TEXT = Repeat(ANY_CHARACTER, 0, math.inf)
ASCII = Characters(((0, 0x7F),))
SURROGATES = Characters(((0xD800, 0xDFFF),))


def parts_of(tree: Tree) -> tuple[Tree, ...]:
    """The tree, read as a sequence."""
    return tree.parts if isinstance(tree, Sequence) else (tree,)


def sequence(parts: Iterable[Tree]) -> Tree:
    flat = [inner for part in parts for inner in parts_of(part)]
    if NOTHING in flat:
        return NOTHING
    return flat[0] if len(flat) == 1 else Sequence(tuple(flat))


def either(options: Iterable[Tree]) -> Tree:
    flat = [inner for each in options for inner in (each.options if isinstance(each, Either) else [each])]
    return flat[0] if len(flat) == 1 else Either(tuple(flat))


def descend(tree: Tree) -> Iterator[Tree]:
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        match node:
            case Sequence(children) | Either(children):
                pending += reversed(children)
            case Repeat(body) | Lookahead(body):
                pending.append(body)


def classes_of(*trees: Tree) -> set[Characters]:
    return {node for tree in trees for node in descend(tree) if isinstance(node, Characters)}


def replace_classes(tree: Tree, replacement: Callable[[Characters], Tree]) -> Tree:
    """Each class becomes its replacement, and each assertion is dropped."""
    match tree:
        case Characters():
            return replacement(tree)
        case Sequence(parts):
            return sequence(replace_classes(part, replacement) for part in parts)
        case Either(options):
            return either(replace_classes(option, replacement) for option in options)
        case Repeat(body, least, most):
            return Repeat(replace_classes(body, replacement), least, most)
    return EMPTY


def size(tree: Tree) -> int:
    """How many classes it is spelt with."""
    return sum(isinstance(node, Characters) for node in descend(tree))


def depth(tree: Tree) -> int:
    match tree:
        case Sequence(children) | Either(children):
            return 1 + max(map(depth, children), default=0)
        case Repeat(body) | Lookahead(body):
            return 1 + depth(body)
    return 0


def has_assertions(tree: Tree) -> bool:
    return any(isinstance(node, Anchor | Lookahead) for node in descend(tree))


def partition(classes: Collection[Characters]) -> list[Characters]:
    """All characters, in groups that none of the classes tells apart."""
    groups: dict[tuple[bool, ...], list[tuple[int, int]]] = {}
    for first, beyond in pairwise(sorted(edges_of(classes) | {0, LAST_CODE_POINT + 1})):
        groups.setdefault(tuple(first in each for each in classes), []).append((first, beyond - 1))
    return list(map(Characters.within, groups.values()))


def alphabet_of(*trees: Tree) -> list[Characters]:
    """The characters that a text can have, in groups that none of the trees tells apart."""
    groups = partition([*classes_of(*trees), SURROGATES])
    return [group for group in groups if group.ranges[0][0] not in SURROGATES]


def edges_of(classes: Iterable[Characters]) -> set[int]:
    """The code points at which a range begins, or has just ended."""
    return {edge for each in classes for first, last in each.ranges for edge in (first, last + 1)}


def one_of(texts: Iterable[str]) -> Tree:
    return either(sequence(map(Characters.of, text)) for text in texts)
