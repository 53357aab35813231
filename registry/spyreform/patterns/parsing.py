"""Reads a pattern of ECMA-262, the dialect of JSON Schema."""

import math
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from spyreform.patterns.assertions import without_assertions
from spyreform.patterns.cursor import QUANTIFIER, Cursor, counts_of
from spyreform.patterns.tree import (
    ANY_CHARACTER,
    ANY_TEXT,
    EMPTY,
    Anchor,
    Characters,
    Either,
    Lookahead,
    Repeat,
    Tree,
    descend,
    either,
    has_assertions,
    parts_of,
    replace_classes,
    sequence,
)
from spyreform.patterns.unicode_classes import unicode_class


class Irregularity(StrEnum):
    """What a tree cannot hold. The values read well after "It has"."""

    LOOKBEHIND = "a lookbehind"
    BACKREFERENCE = "a backreference"
    WORD_BOUNDARY = "a word boundary"
    ASSERTION = "a lookahead or an inner anchor that cannot be written out"
    UNICODE_CLASS = "a Unicode class"
    FOREIGN_SYNTAX = "syntax from outside ECMA-262"


@dataclass(frozen=True)
class Pattern:
    tree: Tree
    """The whole texts that match. With irregularities, it allows more than those."""
    irregularities: frozenset[Irregularity]
    plain: "Pattern | None" = None
    """If lookaheads or inner anchors were written out, the pattern that ignores them instead."""


@lru_cache(maxsize=256)
def parse_pattern(text: str, *, search: bool = True, unicode_classes: bool = False) -> Pattern:
    """With `search`, as in JSON Schema, a match may lie anywhere in a text unless it is anchored.

    With `unicode_classes`, those are no irregularity. Their hundreds of ranges suit a proof, not a grammar.
    """
    parser = _EcmaParser(text, unicode_classes)
    try:
        tree = parser.pattern()
    except _Unreadable:
        return Pattern(ANY_TEXT, frozenset([Irregularity.FOREIGN_SYNTAX]))
    for anchor in Anchor:
        tree = _resolve(tree, anchor, ANY_TEXT if search else EMPTY)
    if not has_assertions(tree):
        return Pattern(tree, frozenset(parser.irregularities))
    ignoring_assertions = replace_classes(tree, lambda characters: characters)
    plain = Pattern(ignoring_assertions, frozenset({*parser.irregularities, Irregularity.ASSERTION}))
    # What stands in for an irregularity allows too much, and so too little inside a negative lookahead.
    derived = None if parser.irregularities else without_assertions(tree)
    return plain if derived is None else Pattern(derived, frozenset(), plain)


def _resolve(tree: Tree, anchor: Anchor, padding: Tree) -> Tree:
    """Removes the anchor from its end of the tree, and pads that end wherever it is missing."""
    if tree is anchor:
        return EMPTY
    if isinstance(tree, Either) and anchor in descend(tree):
        return either(_resolve(option, anchor, padding) for option in tree.options)
    inwards = 1 if anchor is Anchor.START else -1
    parts = list(parts_of(tree))[::inwards]
    if parts and isinstance(parts[0], Anchor | Either) and anchor in descend(parts[0]):
        return sequence([_resolve(parts[0], anchor, padding), *parts[1:]][::inwards])
    # Beside padding, repeating something more often than needed adds nothing.
    while padding is ANY_TEXT and parts and isinstance(outer := parts[0], Repeat):
        if outer.least:
            parts[0] = Repeat(outer.body, outer.least, outer.least)
            break
        del parts[0]
    return sequence([padding, *parts][::inwards])


class _Unreadable(Exception):
    pass


_DIGIT = Characters.of("0123456789")
_WORD = _DIGIT | Characters.within([(ord("a"), ord("z")), (ord("A"), ord("Z")), (ord("_"), ord("_"))])
_SPACE = Characters.within([(0x2000, 0x200A)]) | Characters.of(
    " \t\n\v\f\r\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_ESCAPES = {
    "d": _DIGIT,
    "D": ~_DIGIT,
    "w": _WORD,
    "W": ~_WORD,
    "s": _SPACE,
    "S": ~_SPACE,
    **{letter: Characters.of(control) for letter, control in zip("tnvfr0", "\t\n\v\f\r\0", strict=True)},
}
_GROUP = re.compile(r"\((?:(\?<?[=!])|\?:|\?P?<\w+>|(?!\?))")
_CODE_POINT = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{(10[0-9a-fA-F]{4}|[0-9a-fA-F]{1,5})\})"
)
_UNICODE_CLASS = re.compile(r"\\[pP]\{[^}]*\}")
_BACKREFERENCE = re.compile(r"\\(?:[1-9][0-9]*|k<\w+>)")


class _EcmaParser(Cursor):
    def __init__(self, text: str, unicode_classes: bool) -> None:
        super().__init__(text)
        self._knows_unicode_classes = unicode_classes
        self.irregularities: set[Irregularity] = set()

    def pattern(self) -> Tree:
        tree = self._options()
        if self._at < len(self._text):
            raise _Unreadable
        return tree

    def _options(self) -> Tree:
        options = [self._sequence()]
        while self._skip("|"):
            options.append(self._sequence())
        return either(options)

    def _sequence(self) -> Tree:
        parts = []
        while self._text[self._at : self._at + 1] not in ("", "|", ")"):
            parts.append(self._quantified(self._atom()))
        return sequence(parts)

    def _quantified(self, atom: Tree) -> Tree:
        if not (found := self._match(QUANTIFIER)):
            return atom
        least, most = counts_of(found)
        return Repeat(atom, least, math.inf if most is None else most)

    def _atom(self) -> Tree:
        if group := self._match(_GROUP):
            inner = self._options()
            if not self._skip(")"):
                raise _Unreadable
            if group[1] in ("?=", "?!"):
                return Lookahead(sequence([inner, ANY_TEXT]), wanted=group[1] == "?=")
            return self._irregular(Irregularity.LOOKBEHIND, EMPTY) if group[1] else inner
        if self._skip("["):
            return self._class()
        if self._skip("."):
            return ~Characters.of("\n\r\u2028\u2029")
        for anchor in Anchor:
            if self._skip(anchor.value):
                return anchor
        if self._skip("\\b") or self._skip("\\B"):
            return self._irregular(Irregularity.WORD_BOUNDARY, EMPTY)
        if self._match(_BACKREFERENCE):
            return self._irregular(Irregularity.BACKREFERENCE, ANY_TEXT)
        if found := self._match(_UNICODE_CLASS):
            return self._members(found[0]) or self._irregular(Irregularity.UNICODE_CLASS, ANY_CHARACTER)
        if self._text[self._at] in "(*+?{":
            raise _Unreadable
        return self._character()

    def _class(self) -> Tree:
        negated = self._skip("^")
        members, has_unicode_class = Characters(()), False
        # Other dialects read `[]`, `[[:alpha:]]` and `[a&&b]` in ways of their own.
        if self._text.startswith("]", self._at):
            raise _Unreadable
        while not self._skip("]"):
            if self._text.startswith(("[:", "&&"), self._at):
                raise _Unreadable
            if not (found := self._match(_UNICODE_CLASS)):
                members |= self._range()
            elif known := self._members(found[0]):
                members |= known
            else:
                has_unicode_class = True
        if has_unicode_class:
            return self._irregular(Irregularity.UNICODE_CLASS, ~members if negated else ANY_CHARACTER)
        return ~members if negated else members

    def _members(self, escape: str) -> Characters | None:
        # The validator may read `--` in a class as the difference of two sets.
        is_plain = "--" not in self._text
        return unicode_class(escape) if self._knows_unicode_classes and is_plain else None

    def _range(self) -> Characters:
        first = self._character()
        if not _is_single(first) or self._text.startswith("-]", self._at) or not self._skip("-"):
            return first
        last = self._character()
        if not _is_single(last):
            return first | Characters.of("-") | last
        if first.ranges > last.ranges:
            raise _Unreadable
        return Characters(((first.ranges[0][0], last.ranges[0][0]),))

    def _character(self) -> Characters:
        if found := self._match(_CODE_POINT):
            return Characters.of(chr(int(found[found.lastindex or 0], 16)))
        escaped = self._skip("\\")
        character = self._text[self._at : self._at + 1]
        self._at += 1
        if escaped and character in _ESCAPES:
            return _ESCAPES[character]
        if not character or (escaped and character.isalnum()):
            raise _Unreadable
        return Characters.of(character)

    def _irregular(self, irregularity: Irregularity, stand_in: Tree) -> Tree:
        self.irregularities.add(irregularity)
        return stand_in


def _is_single(characters: Characters) -> bool:
    return len(characters.ranges) == 1 and characters.ranges[0][0] == characters.ranges[0][1]
