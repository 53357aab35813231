r"""Writes `\b` out as the characters beside it, because a grammar cannot look behind."""

import math
from collections.abc import Callable
from functools import reduce
from operator import or_

from spyreform.patterns.parsing import parse_pattern
from spyreform.patterns.tree import Characters, Either, Repeat, Sequence, Tree


def without_word_boundaries(atoms: list[str], word: Characters, spell: Callable[[Characters], str]) -> str:
    r"""Joins the atoms of one top-level alternative. A `\b` stays if what precedes it is not known."""
    text = ""
    for index, atom in enumerate(atoms):
        text = (
            _with_boundary(text, "".join(atoms[index + 1 :]), word, spell) if atom == r"\b" else text + atom
        )
    return text


def _with_boundary(before: str, after: str, word: Characters, spell: Callable[[Characters], str]) -> str:
    last, may_be_at_start = _characters_at(_tree(before), -1)
    first, may_be_at_end = _characters_at(_tree(after), 0)
    is_anchored, begins_word = before.startswith("^"), not (may_be_at_end or (first - word).ranges)
    if not (may_be_at_start or (last - word).ranges):
        return before if after == "$" else f"{before}(?{'=' if after else ':'}{spell(~word)}|$)"
    if (is_anchored or not may_be_at_start) and not (last & word).ranges:
        return before if begins_word else f"{before}(?={spell(word)})"
    if begins_word and (not before or _is_any_run(before)):
        return f"^(?:{before[1:]}{spell(last - word)})?" if is_anchored else f"(?:^|{spell(~word)})"
    return before + r"\b"


def _tree(text: str) -> Tree:
    """Without its lookaheads, which may look past the end of this part."""
    pattern = parse_pattern(text, search=False)
    return (pattern.plain or pattern).tree


def _is_any_run(text: str) -> bool:
    """Such as `.*`."""
    match _tree(text):
        case Repeat(Characters(), 0, math.inf):
            return "(" not in text
    return False


def _characters_at(tree: Tree, end: int) -> tuple[Characters, bool]:
    """Those that a match can have at index 0 or -1, and whether it can be empty."""
    found = Characters(())
    match tree:
        case Characters():
            return tree, False
        case Repeat(body, least, _):
            found, may_be_empty = _characters_at(body, end)
            return found, may_be_empty or not least
        case Either(options):
            ends = [_characters_at(each, end) for each in options]
            return reduce(or_, (each for each, _ in ends), found), any(each for _, each in ends)
        case Sequence(parts):
            for part in parts[:: end or 1]:
                characters, may_be_empty = _characters_at(part, end)
                found |= characters
                if not may_be_empty:
                    return found, False
    return found, True
