"""The ways in which a JSON string can spell a character with a backslash."""

from collections.abc import Iterator
from functools import lru_cache

from spyreform.patterns.tree import ASCII, LAST_CODE_POINT, Characters

MAX_ESCAPED_RANGES = 16
"""A class with more, such as that of all letters, is written without `\\u` beyond ASCII."""

_SHORT = dict(zip('"\\/\b\f\n\r\t', '"\\/bfnrt', strict=True))
_CONTROLS = Characters(((0, 0x1F),))
_BASIC_PLANE = Characters(((0x80, 0xD7FF), (0xE000, 0xFFFF)))
_OTHER_PLANES = Characters(((0x10000, LAST_CODE_POINT),))

Spelling = tuple[Characters, ...]


@lru_cache(maxsize=1024)
def escapes(characters: Characters) -> tuple[Spelling, ...]:
    """What may follow the backslash. A surrogate comes only in a pair, which is one character."""
    short = Characters.of(letter for character, letter in _SHORT.items() if ord(character) in characters)
    spellings: list[Spelling] = [(short,)] if short.ranges else []
    # Where free text is allowed, a model may spell any character so, as Go does with <.
    is_free = (characters & _BASIC_PLANE).ranges and len(characters.ranges) <= MAX_ESCAPED_RANGES
    coded = characters & (_BASIC_PLANE | ASCII if is_free else _CONTROLS)
    u = Characters.of("u")
    spellings += [(u, *digits) for first, last in coded.ranges for digits in _hexadecimal(first, last, 4)]
    if not (_OTHER_PLANES - characters).ranges:
        [high], [low] = _hexadecimal(0xD800, 0xDBFF, 4), _hexadecimal(0xDC00, 0xDFFF, 4)
        spellings.append((u, *high, Characters.of("\\"), u, *low))
    return tuple(spellings)


def _hexadecimal(first: int, last: int, width: int) -> Iterator[Spelling]:
    if not width:
        yield ()
        return
    unit = 16 ** (width - 1)
    while first <= last:
        digit, rest = divmod(first, unit)
        whole = 0 if rest else (last + 1 - first) // unit
        end = first + whole * unit - 1 if whole else min(last, first - rest + unit - 1)
        digits = Characters.of(f"{each:{case}}" for each in range(digit, end // unit + 1) for case in "xX")
        yield from ((digits, *others) for others in _hexadecimal(rest, end % unit, width - 1))
        first = end + 1
