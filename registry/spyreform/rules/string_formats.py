"""Tells from a string's pattern that it holds a number or a time, as Pydantic's types do without a format."""

import re
from functools import reduce

from spyreform.patterns.lengths import lengths
from spyreform.patterns.parsing import parse_pattern
from spyreform.patterns.search import some_text
from spyreform.patterns.tree import Characters, Either, Repeat, Sequence, Tree
from spyreform.rules.meter import CostExceededError, Meter

INTEGER_TEXT, DECIMAL_TEXT = "integer text", "decimal text"
NUMERALS = frozenset({INTEGER_TEXT, DECIMAL_TEXT})
MAX_COST = 300_000
"""For all the patterns of one schema. Those that are left count as plain text."""

# A layout is a text with each run of digits written as one 0, such as `-0.0` or `0-0-0T0:0:0Z`.
_LAYOUTS = {
    INTEGER_TEXT: re.compile(r"[+-]?0"),
    DECIMAL_TEXT: re.compile(r"[+-]?(0\.?0?|\.0)([eE][+-]?0)?"),
    "timestamp": re.compile(r"0-0-0[Tt ]0:0:0(\.0)?([Zz]|[+-]0:0)?"),
    "duration": re.compile(r"[+-]?P(0[YMWD])*(T(0(\.0)?[HMS])*)?"),
}
_YEAR_FIRST = re.compile(r"\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d")
_SAMPLE_LENGTH = 20
_CHARACTERS = frozenset("0123456789+-.eETt :ZzPYMWDHS")
_LEADING_LOOKAHEAD = re.compile(r"^\^\(\?![^()]*\)")
_NEEDS_A_DIGIT = "^(?!^[-+.]*$)"
"""How Pydantic's own pattern for a Decimal starts."""
_NO_LOOKAHEAD = re.compile(r"(?:[^(]|\((?!\?[=!<]))*")
_ANCHORS_AT_THE_ENDS = re.compile(r"\^[^^$]*\$")


class _PlainTextError(Exception):
    pass


def formats_of(pattern: str, meter: Meter) -> frozenset[str] | None:
    """The formats that between them cover every text of the pattern, or None if it allows other text."""
    needs_a_digit = pattern.startswith(_NEEDS_A_DIGIT)
    # Assertions take long to work out. Without one, a pattern only allows more.
    pattern = _LEADING_LOOKAHEAD.sub("^", pattern)
    if not (_ANCHORS_AT_THE_ENDS.fullmatch(pattern) and _NO_LOOKAHEAD.fullmatch(pattern)):
        return None
    try:
        meter.spend(15 * len(pattern))
        tree = parse_pattern(pattern).tree
        layouts = (each for each in _layouts(tree, meter) if each.strip("-+.") or not needs_a_digit)
        formats = frozenset(map(_format, layouts))
        shortest, longest = lengths(tree)
        # A layout does not tell 31-01-2025 from 2025-01-31.
        if "timestamp" in formats and not _YEAR_FIRST.match(some_text(tree, _SAMPLE_LENGTH)):
            return None
    except (_PlainTextError, CostExceededError, RecursionError):
        return None
    # A code of fixed width, such as a postcode, is in the same order as text and as a number.
    is_code = formats == {INTEGER_TEXT} and shortest == longest
    return formats if not is_code and (len(formats) == 1 or formats == NUMERALS) else None


def _format(layout: str) -> str:
    for name, expression in _LAYOUTS.items():
        if expression.fullmatch(layout):
            return name
    raise _PlainTextError


def _layouts(tree: Tree, meter: Meter) -> set[str]:
    def joined(starts: set[str], ends: set[str]) -> set[str]:
        meter.spend(len(starts) * len(ends))
        layouts = {(start + end).replace("00", "0") for start in starts for end in ends}
        meter.read(sum(map(len, layouts)))
        return layouts

    match tree:
        case Characters():
            return set(map(_layout_character, tree))
        case Either(options):
            return {layout for option in options for layout in joined({""}, _layouts(option, meter))}
        case Sequence(parts):
            return reduce(joined, (_layouts(part, meter) for part in parts), {""})
        case Repeat(body, least, most):
            # In every format, only digits can come many times, and two copies show whether others do.
            once = _layouts(body, meter)
            copies = [{""}, once, joined(once, once) if most > 1 else set()]
            return set().union(*copies[min(least, 2) : int(min(most, 2)) + 1])
    raise _PlainTextError


def _layout_character(character: str) -> str:
    if character not in _CHARACTERS:
        raise _PlainTextError
    return "0" if character.isdigit() else character
