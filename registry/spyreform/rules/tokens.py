"""Splits an expression into names, literals and signs."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from spyreform.rules.meter import EvaluationError
from spyreform.rules.numbers import parse_decimal
from spyreform.rules.syntax import SourceError

_TOKEN = re.compile(
    r"""(?P<space>[ \t\r\n\f]+|//[^\n]*)
    |(?P<raw>(?:[bB]?[rR]|[rR][bB])(?:\"{3}.*?\"{3}|'{3}.*?'{3}|"[^"\r\n]*"|'[^'\r\n]*'))
    |(?P<text>[bB]?(?:\"{3}(?:\\.|[^\\])*?\"{3}|'{3}(?:\\.|[^\\])*?'{3}
        |"(?:\\.|[^"\\\r\n])*"|'(?:\\.|[^'\\\r\n])*'))
    |(?P<double>\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)
    |(?P<int>(?:0[xX][0-9a-fA-F]+|\d+)[uU]?)
    |(?P<name>[A-Za-z_]\w*)
    |(?P<quoted>`[^`\n]+`)
    |(?P<sign>&&|\|\||[=!<>]=|[-+*/%!<>?:.,()\[\]{}])""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(r"(\\(?:[0-3][0-7]{2}|[xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.))", re.DOTALL)
_SIMPLE_ESCAPES = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))
_CONSTANTS = {"true": True, "false": False, "null": None}
_STRAY = {
    "=": "Write == to compare.",
    "#": "Start a comment with //.",
    "&": "Write && for `and`.",
    "|": "Write || for `or`.",
    **dict.fromkeys("\"'", "Close the string on the same line."),
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "Use straight quotes."),
}
_FOREIGN_SIGNS = {
    "===": "Write ==.",
    "!==": "Write !=.",
    "<>": "Write !=.",
    "=>": "Write !a || b for `a implies b`, >= to compare, or all(x, ...) in a macro.",
    "??": "Write object.?name.orValue(...).",
    "?.": "Write .? before the field that may be missing.",
}
# In `a ?.5 : 1`, the dot is a number's.
_FOREIGN_SIGN = re.compile(f"(?:{'|'.join(map(re.escape, _FOREIGN_SIGNS))})(?![0-9])")
_DOT_AND_NAME = re.compile(r"\.\w*\Z")
_ODD_NAME = "Write object['name'] for a name that has more than ASCII letters, digits and _."


class Token(NamedTuple):
    kind: str
    """`literal`, `name`, `quoted`, `end`, or the sign itself."""
    at: int
    text: str
    value: Any = None


def tokens(source: str) -> Iterator[Token]:
    """Raises SourceError."""
    at = 0
    while at < len(source):
        if foreign := _FOREIGN_SIGN.match(source, at):
            raise SourceError(at, f"{foreign[0]!r} is unexpected", _FOREIGN_SIGNS[foreign[0]])
        if not (found := _TOKEN.match(source, at)):
            fix = _ODD_NAME if _DOT_AND_NAME.search(source[max(at - 100, 0) : at]) else "Remove it."
            raise SourceError(at, f"{source[at]!r} is unexpected", _STRAY.get(source[at], fix))
        if found.lastgroup != "space":
            yield _token(str(found.lastgroup), at, found[0])
        at = found.end()
    yield Token("end", len(source.rstrip()), "")


def without_layout(source: str) -> tuple[str, ...]:
    """The same for expressions that differ only in spaces and comments."""
    try:
        return tuple(token.text for token in tokens(source))
    except SourceError:
        return (source,)


def _token(kind: str, at: int, text: str) -> Token:
    if kind == "sign" or text == "in":
        return Token(text, at, text)
    if text in _CONSTANTS:
        return Token("literal", at, text, _CONSTANTS[text])
    if kind in ("name", "quoted"):
        return Token(kind, at, text, text.strip("`"))
    if kind in ("raw", "text"):
        return Token("literal", at, text, _string(at, text, is_raw=kind == "raw"))
    try:
        digits = text.rstrip("uU")
        value = parse_decimal(text) if kind == "double" else int(digits, 16 if "x" in text.lower() else 10)
    except (EvaluationError, ValueError):
        raise SourceError(at, "the number has too many digits", "Write a smaller one.") from None
    return Token("literal", at, text, value)


def _string(at: int, text: str, *, is_raw: bool) -> str | bytes:
    quoted = text.lstrip("bBrR")
    is_bytes = "b" in text[: -len(quoted)].lower()
    quotes = 3 if len(quoted) >= 6 and quoted[:3] == quoted[0] * 3 else 1
    body = quoted[quotes:-quotes]
    content = b""
    for index, piece in enumerate([body] if is_raw else _ESCAPE.split(body)):
        try:
            content += _unescaped(piece[1:], is_bytes) if index % 2 else piece.encode()
        except (KeyError, ValueError, OverflowError):
            fix = "Double the backslash, or write a raw string such as r'\\d+'."
            raise SourceError(at + text.find(piece), f"{piece[:10]!r} is not a valid escape", fix) from None
    return content if is_bytes else content.decode()


def _unescaped(escape: str, is_bytes: bool) -> bytes:
    if len(escape) == 1:
        return _SIMPLE_ESCAPES[escape].encode()
    code = int(escape, 8) if escape.isdigit() else int(escape[1:], 16)
    return bytes([code]) if is_bytes and escape[0] not in "uU" else chr(code).encode()
