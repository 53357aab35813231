"""Writes a tree in the small part of regex syntax on which every backend agrees."""

import json
import math
from functools import lru_cache

from spyreform.patterns.tree import (
    ANY_CHARACTER,
    ASCII,
    LAST_CODE_POINT,
    SURROGATES,
    Characters,
    Either,
    Repeat,
    Sequence,
    Tree,
    classes_of,
    one_of,
    replace_classes,
)

ESCAPED_IN_JSON = Characters.within([(0, 0x1F)]) | Characters.of('"\\')


def to_regex(tree: Tree, *, ascii_only: bool = True) -> str:
    """Without anchors, and without a `|` at the top, so that it can be put between any."""
    match tree:
        case Characters():
            return _class(tree, ascii_only)
        case Sequence(parts):
            return "".join(to_regex(part, ascii_only=ascii_only) for part in parts)
        case Either(options) if options:
            return "(?:" + "|".join(to_regex(option, ascii_only=ascii_only) for option in options) + ")"
        case Repeat(Repeat(body, fewest, at_most), least, most) if (
            fewest > 1 or fewest == 1 < at_most < math.inf
        ):
            # xgrammar 0.2.3 miscounts a group that is only a count: `(a{2}){0,1}` allows a.
            first_apart = Sequence((body, Repeat(body, fewest - 1, at_most - 1)))
            return to_regex(Repeat(first_apart, least, most), ascii_only=ascii_only)
        case Repeat(body, least, most):
            text = to_regex(body, ascii_only=ascii_only)
            if not text or least == most == 1:
                return text
            atom = text if isinstance(body, Characters | Either) else f"(?:{text})"
            # xgrammar loops back to the wrong place in a group's `{2,}`: `(1bb+|a*){2,}a` allows ba.
            if least > 1 and most == math.inf and not isinstance(body, Characters):
                return atom + (f"{{{least - 1}}}" if least > 2 else "") + f"{atom}+"
            return atom + _quantifier(least, most, of_group=not isinstance(body, Characters))
    return _class(Characters(()), ascii_only)


def as_json_source(tree: Tree) -> Tree:
    """For a backend that holds a pattern against a string as JSON spells it, and not against its value."""

    def spelt(characters: Characters) -> Tree:
        if (plain := characters - ESCAPED_IN_JSON).ranges:
            return plain
        return one_of(json.dumps(character)[1:-1] for character in characters)

    return replace_classes(tree, spelt)


def has_escapes(tree: Tree) -> bool:
    """Whether it allows a character that JSON escapes."""
    return any((each & ESCAPED_IN_JSON).ranges for each in classes_of(tree))


def is_plain(tree: Tree) -> bool:
    """Whether it is spelt in ASCII, and demands no character that JSON escapes."""
    return all((each - ESCAPED_IN_JSON).ranges and to_regex(each).isascii() for each in classes_of(tree))


def _quantifier(least: int, most: float, *, of_group: bool) -> str:
    if most == math.inf:
        return {0: "*", 1: "+"}.get(least, f"{{{least},}}")
    # xgrammar miscompiles `?` after a group: `a(-[0-9]+)?` allows a1.
    if (least, most) == (0, 1) and not of_group:
        return "?"
    return f"{{{least}}}" if least == most else f"{{{least},{int(most)}}}"


@lru_cache(maxsize=1024)
def _class(characters: Characters, ascii_only: bool) -> str:
    if characters == ANY_CHARACTER:
        return r"[\s\S]"
    # xgrammar 0.2.3 cannot leave anything but ASCII out of a class.
    negated = LAST_CODE_POINT in characters and (ascii_only or characters | ASCII == ANY_CHARACTER)
    ranges = ((~characters if negated else characters) - SURROGATES).ranges
    if not ranges:
        return r"[\s\S]" if negated else r"[^\s\S]"
    # In a regex, xgrammar reads a hex digit after a control character's escape as part of it.
    ranges = tuple(sorted(ranges, key=lambda ends: _is_control(ends[1])))
    if not negated and len(ranges) == 1 and ranges[0][0] == ranges[0][1] and not _is_control(ranges[0][0]):
        return _character(ranges[0][0], r"\.+*?()|[]{}^$", ascii_only)
    members = "".join(
        "-".join(_character(code, r"\[]^-", ascii_only) for code in sorted({first, last}))
        for first, last in ranges
    )
    return f"[^{members}]" if negated else f"[{members}]"


def _character(code: int, special: str, ascii_only: bool) -> str:
    if _is_control(code):
        return f"\\x{code:02x}"
    if ascii_only and 0x7F < code <= 0xFFFF:
        return f"\\u{code:04x}"
    return "\\" + chr(code) if chr(code) in special else chr(code)


def _is_control(code: int) -> bool:
    return code < 0x20 or code == 0x7F
