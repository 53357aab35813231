"""Finds texts that match some patterns and not others, or shows that there are none."""

import math
import string
from collections.abc import Iterator, Sequence
from itertools import islice, product

from spyreform.patterns import tree
from spyreform.patterns.automata import Product
from spyreform.patterns.comparison import plainly_within
from spyreform.patterns.lengths import with_length
from spyreform.patterns.tree import NOTHING, SURROGATES, Characters, TooLarge, Tree, alphabet_of

MAX_STATES = 50_000
MAX_LISTED = 2000

_READABLE = [*map(ord, string.ascii_lowercase + string.digits + string.ascii_uppercase + "-_. ")]
_READABLE += map(ord, string.punctuation)


def shortest_text(
    matching: Sequence[Tree], avoiding: Sequence[Tree] = (), least: int = 0, most: float = math.inf
) -> str | None:
    """None if there is no such text. Raises TooLarge if finding out is too much work."""
    if least > most or _plainly_none(matching, avoiding, least, most):
        return None
    automata = Product(matching, avoiding, MAX_STATES)
    codes = _readable_codes(alphabet_of(*matching, *avoiding))
    return automata.shortest_text(lambda _: codes, least, most)


def _plainly_none(matching: Sequence[Tree], avoiding: Sequence[Tree], least: int, most: float) -> bool:
    """Settles edits to a count or a length, whose automata may be too large to build."""
    bounded = [with_length(each, least, most) or each for each in matching]
    return any(plainly_within(inner, outer) for inner in bounded for outer in (NOTHING, *avoiding))


def _readable_codes(alphabet: list[Characters]) -> list[int]:
    """One code point of each group, the most readable first."""
    codes = (next((code for code in _READABLE if code in group), group.ranges[0][0]) for group in alphabet)
    return sorted(codes, key=lambda code: _READABLE.index(code) if code in _READABLE else 128 + code)


def every_text(language: Tree) -> list[str] | None:
    """None if there are too many to list."""
    try:
        return list(dict.fromkeys(_listed(language)))
    except TooLarge:
        return None


def _listed(language: Tree) -> list[str]:
    texts = list(islice(_texts(language), MAX_LISTED + 1))
    if len(texts) > MAX_LISTED:
        raise TooLarge
    return texts


def _texts(language: Tree) -> Iterator[str]:
    match language:
        case Characters():
            yield from language
        case tree.Sequence(parts):
            yield from map("".join, product(*map(_listed, parts)))
        case tree.Either(options):
            yield from (text for option in options for text in _texts(option))
        case tree.Repeat(body, least, most) if most <= MAX_LISTED:
            for count in range(least, int(most) + 1):
                yield from map("".join, product(_listed(body), repeat=count))
        case _:
            raise TooLarge


def some_text(language: Tree, length: int, preferred: str = "", turn: int = 0, repeats: int = 0) -> str:
    """The first `length` characters of one of its texts, found without a search.

    `preferred` are the characters to take if possible, `turn` picks the options, and `repeats` the counts.
    """
    match language:
        case Characters(ranges):
            first = chr(ranges[0][0]) if ranges and ranges[0][0] not in SURROGATES else ""
            return next((each for each in preferred if ord(each) in language), first)
        case tree.Sequence(parts):
            return "".join(some_text(part, length, preferred, turn, repeats) for part in parts)[:length]
        case tree.Either(options) if options:
            return some_text(options[turn % len(options)], length, preferred, turn // 2, repeats)
        case tree.Repeat(body, least, most):
            count = int(min(max(least, repeats), most, length))
            return (some_text(body, length, preferred, turn, min(repeats, 2)) * count)[:length]
    return ""
