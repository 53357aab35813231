"""Prints a string for guidance, as one terminal. Its regexes can be intersected, and count cheaply."""

import math
from collections.abc import Sequence

from spyreform.grammar.escapes import escapes
from spyreform.grammar.rules import GrammarBuilder, lark_regex
from spyreform.patterns.printing import ESCAPED_IN_JSON, to_regex
from spyreform.patterns.tree import (
    ANY_CHARACTER,
    ANY_TEXT,
    Characters,
    Repeat,
    Tree,
    either,
    parts_of,
    replace_classes,
    sequence,
)

_BACKSLASH = Characters.of("\\")


def terminal(
    rules: GrammarBuilder,
    matching: Sequence[Tree],
    avoiding: Sequence[Tree],
    least: int = 0,
    most: float = math.inf,
) -> str:
    is_counted = (least, most) != (0, math.inf)
    regexes = [_quoted(each, is_counted=is_counted) for each in matching]
    regexes += [_quoted(Repeat(ANY_CHARACTER, least, most))] if is_counted or not matching else []
    text = " & ".join([*regexes, *(f"~{_quoted(each)}" for each in avoiding)])
    return rules.rule(text, lambda: [text], prefix="T")


def has_open_end(language: Tree) -> bool:
    return len(parts := parts_of(language)) > 1 and parts[-1] == ANY_TEXT


def _quoted(language: Tree, *, is_counted: bool = False) -> str:
    if is_counted and has_open_end(language):
        # It ends in any bytes, so guidance drops it once it has matched. A count alone has quick masks.
        return rf'(/"{_regex(sequence(parts_of(language)[:-1]))}/ (~/[^\s\S]/))'
    return f'/"{_regex(language)}"/'


def _regex(language: Tree) -> str:
    return lark_regex(to_regex(replace_classes(language, _spellings)))


def _spellings(characters: Characters) -> Tree:
    plain = characters - ESCAPED_IN_JSON
    options: list[Tree] = [plain] if plain.ranges else []
    if escaped := escapes(characters):
        options.append(sequence([_BACKSLASH, either(map(sequence, escaped))]))
    return either(options)
