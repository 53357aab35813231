"""A place in a pattern's text, for the parser of each dialect to build on."""

import re

QUANTIFIER = re.compile(r"(?:([*+?])|\{([0-9]{1,9})(,([0-9]{0,9}))?\})(?P<lazy>\??)")
"""As both ECMA-262 and RE2 write it."""
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def counts_of(quantifier: re.Match[str]) -> tuple[int, int | None]:
    """The least and the most, which is None if there is no limit."""
    sign, least, comma, most, _ = quantifier.groups()
    return _SIGNS[sign] if sign else (int(least), int(most) if most else None if comma else int(least))


class Cursor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def _skip(self, expected: str) -> bool:
        found = self._text.startswith(expected, self._at)
        self._at += len(expected) if found else 0
        return found

    def _match(self, token: re.Pattern[str]) -> re.Match[str] | None:
        found = token.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found
