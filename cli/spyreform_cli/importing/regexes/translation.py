"""Restates a regex of another dialect, with its flags, in the ECMA-262 of JSON Schema."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from spyreform.findings import ConstraintError
from spyreform.patterns.cursor import Cursor
from spyreform.patterns.tree import ANY_CHARACTER, Characters
from spyreform.patterns.unicode_classes import unicode_class
from spyreform.rules.regex.parsing import POSIX_CLASSES
from spyreform.schema.validators import build_validator
from spyreform_cli.errors import CliError
from spyreform_cli.importing.regexes.character_sets import (
    ASCII,
    COMMON_CHARACTERS,
    COMMON_SCRIPTS,
    SURROGATES,
    RegexDialect,
    ecma_class,
    in_any_case,
    shorthand_class,
    to_ecma,
)
from spyreform_cli.importing.regexes.word_boundaries import without_word_boundaries

MAX_RANGES = 48
"""A class with more, such as every letter of Unicode, would make the schema too long for a prompt."""

_FLAGS = re.compile(r"\(\?([a-zA-Z]*)(?:-([a-zA-Z]+))?([:)])")
_GROUP = re.compile(r"\((?:(\?<?[=!])|\?P?<([^>]+)>|(?!\?))")
_COMMENT = re.compile(r"\(\?#[^)]*\)")
_IGNORED_IF_VERBOSE = re.compile(r"(\s|#[^\n]*)*", re.ASCII)
_QUANTIFIER = re.compile(r"[*+?]|\{([0-9]+|[0-9]*,[0-9]*)\}")
_SPACED_QUANTIFIER = re.compile(r"[*+?]|\{\s*([0-9]+\s*(?:,\s*[0-9]*\s*)?)\}")
_BACKREFERENCE = re.compile(r"\\(?![0-7]{3})([1-9][0-9]?)|\(\?P=(\w+)\)|\\k<(\w+)>")
_WORD_EDGE = re.compile(r"\\(b\{[a-z-]+\}|[<>])")
_POSIX_CLASS = re.compile(r"\[:(\^?)([a-z]+):\]")
_PROPERTY = re.compile(r"\\([pP])(?:\{([^}]*)\}|([A-Z]))")
_SHORTHAND = re.compile(r"\\([dswDSW])")
_HEXADECIMAL = re.compile(r"\\(?:[xuU]\{([0-9A-Fa-f]{1,6})\}|x([0-9A-Fa-f]{2})|u([0-9A-Fa-f]{4})|U(\w{8}))")
_SURROGATE_PAIR = re.compile(r"\\u([dD][89abAB][0-9A-Fa-f]{2})\\u([dD][c-fC-F][0-9A-Fa-f]{2})")
_OCTAL = re.compile(r"\\([0-7]{1,3})")
_NAMED_CHARACTER = re.compile(r"\\N\{([^}]*)\}")
_SET_OPERATOR = re.compile("&&|--|~~")
_SET_OPERATIONS: dict[str, Callable[[Characters, Characters], Characters]] = {
    "&&": lambda one, other: one & other,
    "--": lambda one, other: one - other,
    "~~": lambda one, other: (one - other) | (other - one),
}
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_READ_ALIKE = re.compile(r"(?:\\[dswDSWnrt.+*?()|\[\]{}^$\\/-]|(?!--|&&|~~)[^\\\x00-\x1f])+")
"""A spelling that the validator reads as ECMA-262 does."""
_LINE_START, _LINE_END = "\ud800", "\ud801"
"""They stand for `^` and `$` under the m flag, until their place in the pattern is known."""


class _Untranslatable(Exception):
    """The message says what the regex has."""


class Translation(NamedTuple):
    pattern: str
    notes: list[str]
    """Warnings about texts that the original matches and the translation does not."""


def compiles(pattern: str) -> bool:
    """Whether the validator takes it."""
    try:
        return bool(build_validator({"pattern": pattern}))
    except ConstraintError:
        return False


def translate(pattern: str, dialect: RegexDialect, flags: str = "") -> Translation:
    """`flags` are letters, as in `(?i)`. Raises CliError."""
    translator = _RegexTranslator(pattern, dialect, flags)
    try:
        return Translation(translator.pattern(), list(translator.notes))
    except _Untranslatable as error:
        raise CliError(
            f"The regex {pattern} has {error}, which JSON Schema cannot express. Rewrite it."
        ) from error


class _RegexTranslator(Cursor):
    def __init__(self, text: str, dialect: RegexDialect, flags: str) -> None:
        self.notes: dict[str, None] = {}
        super().__init__(text)
        self._dialect = dialect
        self._flags = set(flags)
        self._groups: list[str | None] = []
        self._is_negated = False
        """Leaving characters out of a class lets fewer texts match, except where it must not match."""

    def pattern(self) -> str:
        atoms = self._options()
        if self._at < len(self._text):
            raise _Untranslatable("a ) that closes nothing")
        options = [self._joined(each) for each in atoms]
        # A search may as well take in the line break at either end, which a grammar can express.
        ends = (re.sub(f"^{_LINE_START}", r"(?:^|\\n)", each) for each in options)
        text = "|".join(re.sub(f"{_LINE_END}$", r"(?:\\n|$)", each) for each in ends)
        return text.replace(_LINE_START, r"(?<![^\n])").replace(_LINE_END, r"(?![^\n])")

    def _joined(self, atoms: list[str]) -> str:
        if r"\b" not in atoms:
            return "".join(atoms)
        word = shorthand_class("w", self._dialect, "a" in self._flags)
        return without_word_boundaries(
            atoms, word, lambda each: self._to_ecma(each, r"\w" if each == word else r"\W")
        )

    def _options(self) -> list[list[str]]:
        """The atoms of each alternative."""
        options: list[list[str]] = [[]]
        while self._ahead() not in ("", ")"):
            if self._skip("|"):
                options.append([])
            elif not self._match(_COMMENT):
                options[-1].append(self._quantified(self._atom()))
        return options

    def _quantified(self, atom: str) -> str:
        is_rust, count = self._dialect is RegexDialect.RUST, 0
        while self._ahead() and (found := self._match(_SPACED_QUANTIFIER if is_rust else _QUANTIFIER)):
            if count and not is_rust:
                raise _Untranslatable(f"a possessive quantifier at character {self._at}")
            quantifier = re.sub(r"\s", "", found[0]).replace("{,", "{0,") + "?" * self._skip("?")
            atom = (f"(?:{atom})" if count or atom in ("^", "$") else atom) + quantifier
            count += 1
        return atom

    def _atom(self) -> str:
        if reference := self._match(_BACKREFERENCE):
            name = reference[2] or reference[3]
            if name and name not in self._groups:
                raise _Untranslatable(f"a reference to the unknown group {name}")
            return f"(?:\\{reference[1] or self._groups.index(name) + 1})"
        if self._ahead() == "(":
            return self._group()
        if self._dialect is RegexDialect.RUST and (edge := self._match(_WORD_EDGE)):
            raise _Untranslatable(f"the boundary {edge[0]}")
        if self._ahead() in "*+?":
            raise _Untranslatable(f"a {self._ahead()} with nothing to repeat")
        lines = "m" in self._flags
        anchors = {"^": _LINE_START if lines else "^", "$": _LINE_END if lines else "$"}
        anchors |= {r"\A": "^", r"\z": "$", r"\Z": "$", r"\b": r"\b", r"\B": r"\B"}
        if anchor := next(filter(self._skip, anchors), None):
            return anchors[anchor]
        start = self._at
        return self._to_ecma(self._characters(), self._text[start : self._at])

    def _group(self) -> str:
        outer = set(self._flags), self._is_negated
        if flags := self._match(_FLAGS):
            on, off = set(flags[1]), set(flags[2] or "")
            if unknown := (on | off) - set("imsxuaU"):
                raise _Untranslatable(f"the flag {min(unknown)}")
            # Rust's way to ask for ASCII is to turn Unicode off.
            self._flags = (self._flags | on | {"a" for each in off if each == "u"}) - off
            self._flags -= {"a" for each in on if each == "u"}
            if flags[3] == ")":
                return ""
            opening = "(?:"
        elif group := self._match(_GROUP):
            opening = f"({group[1] or ''}"
            self._groups += [] if group[1] else [group[2]]
            self._is_negated ^= opening.endswith("!")
        else:
            raise _Untranslatable(f"an atomic or conditional group at character {self._at + 1}")
        inner = "|".join(map("".join, self._options()))
        if not self._skip(")"):
            raise _Untranslatable("a ( that is not closed")
        self._flags, self._is_negated = outer
        return f"{opening}{inner})"

    def _characters(self) -> Characters:
        if self._skip("."):
            ends = "\n\r\u2028\u2029" if self._dialect is RegexDialect.EXTENDED_ECMA else "\n"
            return ANY_CHARACTER if "s" in self._flags else ~Characters.of(ends)
        if self._skip("["):
            return self._class()
        return self._named_class() or self._in_any_case(Characters.of(self._character()))

    def _class(self) -> Characters:
        if self._dialect is RegexDialect.EXTENDED_ECMA and self._skip("^]"):
            return ANY_CHARACTER
        is_negated = self._skip("^")
        with self._negating(is_negated):
            members = self._members(is_first=True)
            while operator := self._match(_SET_OPERATOR):
                with self._negating(operator[0] == "--"):
                    members = _SET_OPERATIONS[operator[0]](members, self._members(is_first=False))
        self._skip("]")
        return ~members if is_negated else members

    def _members(self, *, is_first: bool) -> Characters:
        members, is_rust = Characters(()), self._dialect is RegexDialect.RUST
        while (ahead := self._ahead() if is_rust else self._text[self._at : self._at + 1]) != "]" or is_first:
            if not ahead:
                raise _Untranslatable("a [ that is not closed")
            if is_rust and not is_first and _SET_OPERATOR.match(self._text, self._at):
                break
            is_first = False
            if self._dialect is not RegexDialect.PYTHON and (posix := self._match(_POSIX_CLASS)):
                members |= self._perhaps_negated(POSIX_CLASSES.get(posix[2]), bool(posix[1]), posix[0])
            elif is_rust and self._skip("["):
                members |= self._class()
            else:
                members |= self._named_class() or self._in_any_case(self._range())
        return members

    def _range(self) -> Characters:
        first = last = self._character()
        ends = ("-]", "--") if self._dialect is RegexDialect.RUST else ("-]",)
        is_before_class = _SHORTHAND.match(self._text, self._at + 1)
        if not self._text.startswith(ends, self._at) and not is_before_class and self._skip("-"):
            last = self._character()
        if first > last:
            raise _Untranslatable(f"the backward range {first}-{last}")
        return Characters.within([(ord(first), ord(last))])

    def _named_class(self) -> Characters | None:
        if found := self._match(_PROPERTY):
            name = found[2] or found[3]
            members = unicode_class(rf"\p{{{name}}}") or POSIX_CLASSES.get(name.lower())
            return self._perhaps_negated(members, found[1] == "P", found[0])
        if not (found := self._match(_SHORTHAND)):
            return None
        members = shorthand_class(found[1], self._dialect, "a" in self._flags)
        if found[1] == "d" and not self._is_negated and (members - ASCII).ranges:
            self.notes[r"\d allows only 0 to 9, although the source takes the digits of any script."] = None
            return members & ASCII
        return members

    def _perhaps_negated(self, members: Characters | None, is_negated: bool, text: str) -> Characters:
        if members is None:
            raise _Untranslatable(f"the unknown class {text}")
        with self._negating(is_negated):
            return ~self._in_any_case(members) if is_negated else self._in_any_case(members)

    def _character(self) -> str:
        if found := self._match(_SURROGATE_PAIR):
            return bytes.fromhex(found[1] + found[2]).decode("utf-16-be")
        try:
            if found := self._match(_HEXADECIMAL):
                return chr(int(found[found.lastindex or 0], 16))
            if found := self._match(_NAMED_CHARACTER):
                return unicodedata.lookup(found[1])
        except (KeyError, ValueError) as error:
            raise _Untranslatable(f"an unknown character before character {self._at}") from error
        if found := self._match(_OCTAL):
            return chr(int(found[1], 8))
        is_escaped = self._skip("\\")
        character = self._text[self._at : self._at + 1]
        self._at += 1
        if is_escaped and character in _CONTROLS:
            return _CONTROLS[character]
        if not character or (is_escaped and character.isascii() and character.isalnum()):
            raise _Untranslatable(f"the escape \\{character}")
        return character

    def _in_any_case(self, members: Characters) -> Characters:
        if "i" not in self._flags:
            return members
        if "a" in self._flags:
            return members | in_any_case(members & ASCII, across_ascii=False)
        return in_any_case(members, across_ascii=self._is_negated)

    def _to_ecma(self, members: Characters, written: str) -> str:
        is_nested = written.startswith("[") and "[" in written[1:].replace(r"\[", "")
        if (
            _READ_ALIKE.fullmatch(written)
            and not is_nested
            and ecma_class(written) == members
            and compiles(written)
        ):
            return written
        is_large = len((members - SURROGATES).ranges) > MAX_RANGES
        if is_large and not self._is_negated and (members & COMMON_CHARACTERS).ranges:
            self.notes[f"{written} allows only the scripts {COMMON_SCRIPTS}. The source takes any."] = None
            members &= COMMON_CHARACTERS
        return to_ecma(members)

    @contextmanager
    def _negating(self, is_negated: bool) -> Iterator[None]:
        self._is_negated ^= is_negated
        yield
        self._is_negated ^= is_negated

    def _ahead(self) -> str:
        if "x" in self._flags:
            self._match(_IGNORED_IF_VERBOSE)
        return self._text[self._at : self._at + 1]
