"""Reads a pattern into a tree."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import jsonschema_rs

from spyreform.patterns.cursor import QUANTIFIER, Cursor, counts_of
from spyreform.patterns.tree import ANY_CHARACTER, Characters
from spyreform.rules.meter import EvaluationError
from spyreform.schema.validators import matches

MAX_COUNT = 1000
MAX_NESTING = 50


@dataclass(frozen=True)
class OneOf:
    """One character."""

    listed: Characters
    unicode_classes: tuple[str, ...] = ()
    is_negated: bool = False
    ignores_case: bool = False

    def has(self, character: str) -> bool:
        cases = {character, character.lower(), character.upper()} if self.ignores_case else (character,)
        for case in cases:
            if len(case) == 1 and (ord(case) in self.listed or (self.unicode_classes and self._covers(case))):
                return not self.is_negated
        return self.is_negated

    def _covers(self, character: str) -> bool:
        is_surrogate = "\ud800" <= character <= "\udfff"
        return not is_surrogate and any(matches(each, character) for each in self.unicode_classes)


@dataclass(frozen=True)
class Between:
    """Reads nothing. It sees the characters on both sides, which are empty at the text's ends."""

    holds: Callable[[str, str], bool]


@dataclass(frozen=True)
class Group:
    options: list[list["Re2Tree"]]


@dataclass(frozen=True)
class Repetition:
    body: "Re2Tree"
    least: int
    most: int | None
    is_greedy: bool


Re2Tree = OneOf | Between | Group | Repetition


def _ranges(ends: str) -> Characters:
    """Each pair of characters is the first and the last of a range."""
    return Characters.within(zip(map(ord, ends[::2]), map(ord, ends[1::2]), strict=True))


POSIX_CLASSES = {
    "alnum": _ranges("09AZaz"),
    "alpha": _ranges("AZaz"),
    "ascii": _ranges("\0\x7f"),
    "blank": _ranges("\t\t  "),
    "cntrl": _ranges("\0\x1f\x7f\x7f"),
    "digit": _ranges("09"),
    "graph": _ranges("!~"),
    "lower": _ranges("az"),
    "print": _ranges(" ~"),
    "punct": _ranges("!/:@[`{~"),
    "space": _ranges("\t\r  "),
    "upper": _ranges("AZ"),
    "word": _ranges("09AZaz__"),
    "xdigit": _ranges("09AFaf"),
}
_PERL = {"d": POSIX_CLASSES["digit"], "w": POSIX_CLASSES["word"], "s": Characters.of("\t\n\f\r ")}
WORD_CHARACTERS = frozenset(chr(code) for code in range(128) if code in _PERL["w"])
_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v", strict=True))
_ASSERTIONS = {
    "\\A": Between(lambda before, after: not before),
    "\\z": Between(lambda before, after: not after),
    "\\b": Between(lambda before, after: (before in WORD_CHARACTERS) != (after in WORD_CHARACTERS)),
    "\\B": Between(lambda before, after: (before in WORD_CHARACTERS) == (after in WORD_CHARACTERS)),
}
_LINE_ENDS = {
    "^": Between(lambda before, after: before in "\n"),
    "$": Between(lambda before, after: after in "\n"),
}
_ASSERTION = re.compile(r"[$^]|\\[AzbB]")
_FLAGS = re.compile(r"\(\?([imsU]*)(?:-([imsU]+))?([:)])")
_OPENING = re.compile(r"\((?:\?P?<\w+>|(?!\?))")
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)", re.DOTALL)
_NAMED_CLASS = re.compile(r"\\([dDwWsS])|\\([pP])(?:([A-Z])|\{(\^?)(\w{1,40})\})", re.ASCII)
_POSIX_CLASS = re.compile(r"\[:(\^?)([a-z]{1,9}):\]")
_CODE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|x\{(10[0-9a-fA-F]{4}|[0-9a-fA-F]{1,5})\}|(0[0-7]{0,2}|[1-7][0-7]{1,2}))"
)


def parse_re2(text: str) -> Re2Tree:
    """Raises EvaluationError."""
    return _Re2Parser(text).whole()


def invalid(why: str) -> EvaluationError:
    return EvaluationError(f"the pattern {why}")


class _Re2Parser(Cursor):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._flags: set[str] = set()

    def whole(self) -> Re2Tree:
        tree = self._options(0)
        if self._at < len(self._text):
            raise invalid("has a ) too many")
        return tree

    def _options(self, nesting: int) -> Group:
        if nesting > MAX_NESTING:
            raise invalid("is nested too deeply")
        options: list[list[Re2Tree]] = [[]]
        while self._text[self._at : self._at + 1] not in ("", ")"):
            if self._skip("|"):
                options.append([])
            elif atoms := self._atoms(nesting):
                options[-1] += [*atoms[:-1], self._quantified(atoms[-1])]
        return Group(options)

    def _quantified(self, atom: Re2Tree) -> Re2Tree:
        if not (found := self._match(QUANTIFIER)):
            return atom
        least, most = counts_of(found)
        if max(least, most or 0) > MAX_COUNT or (most is not None and most < least):
            raise invalid(f"has the count {found[0]}, and counts go up from 0 to {MAX_COUNT}")
        return Repetition(atom, least, most, bool(found["lazy"]) == ("U" in self._flags))

    def _atoms(self, nesting: int) -> list[Re2Tree]:
        outer = self._flags
        if flags := self._match(_FLAGS):
            self._flags = (outer | set(flags[1])) - set(flags[2] or "")
            if flags[3] == ")":
                return []
        if flags or self._match(_OPENING):
            group = self._options(nesting + 1)
            if not self._skip(")"):
                raise invalid("lacks a )")
            self._flags = outer
            return [group]
        if self._skip("("):
            raise invalid("has a lookaround, or another group that RE2 lacks")
        if self._match(QUANTIFIER):
            raise invalid("repeats nothing, or repeats a repetition")
        if quoted := self._match(_QUOTED):
            return [self._one_of([Characters.of(each)]) for each in quoted[1]]
        return [self._atom()]

    def _atom(self) -> Re2Tree:
        if found := self._match(_ASSERTION):
            if "m" in self._flags and found[0] in _LINE_ENDS:
                return _LINE_ENDS[found[0]]
            return _ASSERTIONS[{"^": "\\A", "$": "\\z"}.get(found[0], found[0])]
        if self._skip("."):
            return OneOf(ANY_CHARACTER if "s" in self._flags else ~Characters.of("\n"))
        if not self._skip("["):
            return self._one_of([self._named_class() or Characters.of(self._character())])
        is_negated = self._skip("^")
        members = [self._member()]
        while not self._skip("]"):
            members.append(self._member())
        return self._one_of(members, is_negated)

    def _one_of(self, members: list[Characters | str], is_negated: bool = False) -> OneOf:
        listed = Characters.within(r for each in members if isinstance(each, Characters) for r in each.ranges)
        classes = tuple(dict.fromkeys(each for each in members if isinstance(each, str)))
        return OneOf(listed, classes, is_negated, "i" in self._flags)

    def _member(self) -> Characters | str:
        if found := self._match(_POSIX_CLASS):
            if found[2] not in POSIX_CLASSES:
                raise invalid(f"has the unknown class {found[0]}")
            return ~POSIX_CLASSES[found[2]] if found[1] else POSIX_CLASSES[found[2]]
        if named := self._named_class():
            return named
        first = last = self._character()
        if not self._text.startswith("-]", self._at) and self._skip("-"):
            last = self._character()
        if first > last:
            raise invalid("has a range that runs backwards")
        return _ranges(first + last)

    def _named_class(self) -> Characters | str | None:
        if not (found := self._match(_NAMED_CLASS)):
            return None
        if perl := found[1]:
            return _PERL[perl] if perl.islower() else ~_PERL[perl.lower()]
        escape = f"\\{'P' if (found[2] == 'P') != bool(found[4]) else 'p'}{{{found[3] or found[5]}}}"
        try:
            matches(escape, "")
        except jsonschema_rs.ValidationError:
            raise invalid(f"has the unknown class {found[0]}") from None
        return escape

    def _character(self) -> str:
        if found := self._match(_CODE):
            return chr(int(found[3], 8) if found[3] else int(found[1] or found[2], 16))
        is_escaped = self._skip("\\")
        if not (character := self._text[self._at : self._at + 1]):
            raise invalid("ends after a backslash" if is_escaped else "lacks a ]")
        self._at += 1
        if is_escaped and character.isalnum():
            if character not in _CONTROLS:
                raise invalid(f"has \\{character}, which RE2 lacks")
            return _CONTROLS[character]
        return character
