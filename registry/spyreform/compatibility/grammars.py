"""Compares grammars by their text, since whether one holds another is undecidable."""

import re
from itertools import pairwise

_EBNF_TOKEN = re.compile(
    r"""#[^\n]*|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\[(?:\\.|[^\]\\])*\]|::=|\(=|[\w-]+|\S)""", re.DOTALL
)
_COMMENT_LINE = re.compile(r"\s*(#|//|$)")


def is_surely_within(inner: str, outer: str) -> bool:
    """True for a change of layout or comments and, in EBNF, for dropping or moving alternatives and rules."""
    if _lines(inner) == _lines(outer):
        return True
    own, others = _ebnf_rules(inner), _ebnf_rules(outer)
    return "root" in own and all(options <= others.get(name, set()) for name, options in own.items())


def _lines(grammar: str) -> list[str]:
    return [line.rstrip() for line in grammar.split("\n") if not _COMMENT_LINE.match(line)]


def _ebnf_rules(grammar: str) -> dict[str, set[tuple[str, ...]]]:
    """Empty for Lark, where a greedy lexer can make a grammar with fewer alternatives accept more."""
    tokens = [token for token in _EBNF_TOKEN.findall(grammar) if token]
    heads = [index - 1 for index, token in enumerate(tokens) if token == "::="]
    if heads[:1] != [0] or "(=" in tokens:
        return {}
    rules = {tokens[head]: _options(tokens[head + 2 : end]) for head, end in pairwise([*heads, len(tokens)])}
    return rules if len(rules) == len(heads) else {}


def _options(tokens: list[str]) -> set[tuple[str, ...]]:
    options: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if token == "|" and depth == 0:
            options.append([])
        else:
            options[-1].append(token)
    return set(map(tuple, options))
