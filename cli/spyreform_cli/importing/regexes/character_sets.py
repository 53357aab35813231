"""The characters that a class stands for in each dialect of regex, and their spelling in ECMA-262."""

import re
from collections import defaultdict
from enum import StrEnum, auto
from functools import cache, reduce
from operator import or_

from spyreform.patterns.parsing import parse_pattern
from spyreform.patterns.tree import LAST_CODE_POINT, Characters
from spyreform.patterns.unicode_classes import unicode_class


class RegexDialect(StrEnum):
    RUST = auto()
    """Pydantic's default."""
    PYTHON = auto()
    EXTENDED_ECMA = auto()
    """ECMA-262 with flags, anchors or groups from Go, Java or PCRE."""


def ecma_class(text: str) -> Characters | None:
    """What a pattern of one character means to ECMA-262."""
    pattern = parse_pattern(text, search=False)
    return pattern.tree if isinstance(pattern.tree, Characters) and not pattern.irregularities else None


def _known(text: str) -> Characters:
    characters = ecma_class(text)
    assert characters
    return characters


ASCII = _known(r"[\x00-\x7f]")
SURROGATES = Characters.within([(0xD800, 0xDFFF)])
COMMON_SCRIPTS = "Latin, Greek, Cyrillic, Hebrew, Arabic, Devanagari, Thai, Chinese, Japanese and Korean"
COMMON_CHARACTERS = _known(
    r"[\x00-\u024f\u0300-\u036f\u0386-\u03ce\u0400-\u052f\u05d0-\u05ea\u060c-\u06d3\u0900-\u097f\u0e01-\u0e5b"
    r"\u1e00-\u1eff\u2010-\u203a\u20a0-\u20bf\u2190-\u23ff\u2500-\u27bf\u3000-\u30ff\u4e00-\u9fff"
    r"\uac00-\ud7a3\uff01-\uff5e\u{1f300}-\u{1faff}]"
)
"""The letters of those scripts, with punctuation, symbols and emoji."""

_RUST_CLASSES = {"d": ["Nd"], "s": ["White_Space"], "w": ["Alphabetic", "M", "Nd", "Pc", "Join_Control"]}
_NAMED_CONTROLS = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}


@cache
def shorthand_class(letter: str, dialect: RegexDialect, is_ascii: bool) -> Characters:
    r"""`\d`, `\s` or `\w`, or in capitals their complements."""
    if letter.isupper():
        return ~shorthand_class(letter.lower(), dialect, is_ascii)
    if dialect is RegexDialect.EXTENDED_ECMA:
        return _known(f"\\{letter}")
    if is_ascii:
        return _known(f"\\{letter}") & ASCII
    if dialect is RegexDialect.RUST:
        return reduce(or_, filter(None, (unicode_class(rf"\p{{{name}}}") for name in _RUST_CLASSES[letter])))
    # Later planes hold no letter, digit or space.
    runs = re.finditer(f"\\{letter}+", "".join(map(chr, range(0x40000))))
    return Characters.within((run.start(), run.end() - 1) for run in runs)


def in_any_case(characters: Characters, *, across_ascii: bool) -> Characters:
    """Without `across_ascii`, k does not bring in the Kelvin sign, nor s the long s."""
    return characters | Characters.of(
        other
        for group in _case_groups()
        for member in group
        if ord(member) in characters
        for other in group
        if across_ascii or other.isascii() == member.isascii()
    )


@cache
def _case_groups() -> list[list[str]]:
    groups = defaultdict(list)
    for character in map(chr, range(0x1F000)):
        if character.lower() != character.upper():
            capital = character.upper() if len(character.upper()) == 1 else character
            groups[capital.lower()[0]].append(character)
    return [group for group in groups.values() if len(group) > 1]


def to_ecma(characters: Characters) -> str:
    members, others = (characters - SURROGATES).ranges, (~characters - SURROGATES).ranges
    if not members or not others:
        return r"[\s\S]" if members else r"[^\s\S]"
    if len(members) == 1 and members[0][0] == members[0][1]:
        return _character(members[0][0], r"\.+*?()|[]{}^$")
    is_negated = LAST_CODE_POINT in characters
    ranges = (
        ("-" if last > first + 1 else "").join(_character(code, r"\[]^-") for code in sorted({first, last}))
        for first, last in (others if is_negated else members)
    )
    return f"[{'^' * is_negated}{''.join(ranges)}]"


def _character(code: int, special: str) -> str:
    character = chr(code)
    if character in special:
        return f"\\{character}"
    # Beyond Cyrillic, marks and right-to-left letters would garble the line.
    if " " <= character <= "~" or code > 0xFFFF or (character.isalpha() and code < 0x530):
        return character
    return _NAMED_CONTROLS.get(character, f"\\u{code:04x}")
