"""Parses JSON exactly, and refuses text that two parsers could read in different ways."""

import json
import math
import re
import sys
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NoReturn

MAX_NUMBER_LENGTH = sys.int_info.default_max_str_digits

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class DuplicateKeyError(ValueError):
    def __init__(self, key: str) -> None:
        self.key = key
        super().__init__(f"the key {json.dumps(key[:80])} appears twice in one object")


class NotFiniteError(ValueError):
    def __init__(self, literal: str) -> None:
        self.literal = literal
        super().__init__(f"{literal} is not a JSON value")


def strict_decoder(
    *, parse_float: Callable[[str], Any], parse_int: Callable[[str], int] = int
) -> json.JSONDecoder:
    """Refuses repeated keys, NaN and Infinity. The caller says which numbers it can hold."""
    return json.JSONDecoder(
        object_pairs_hook=_object, parse_constant=_constant, parse_float=parse_float, parse_int=parse_int
    )


def parse(text: str) -> Any:
    """Raises ValueError, naming the fault."""
    try:
        value = _decoder.decode(text)
        if has_lone_surrogate(text, value):
            raise ValueError("a string holds half of a surrogate pair")
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return value


def has_lone_surrogate(text: str, value: Any) -> bool:
    """`value` is what the text was decoded to."""
    if _ESCAPED_SURROGATE.search(text):
        text = json.dumps(value, ensure_ascii=False, default=str)
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def end_of_value(text: str, start: int) -> int | None:
    """Where the JSON value that begins at `start` ends, if one does. `parse` may yet refuse it."""
    try:
        return _lenient_decoder.raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise DuplicateKeyError(key)
    return members


def _fraction(literal: str) -> float | Decimal:
    number = float(literal)
    if len(literal) <= sys.float_info.dig and sys.float_info.min <= abs(number) < 1e15:
        return number  # So few digits survive the trip through a double.
    if len(literal) > MAX_NUMBER_LENGTH:
        raise ValueError(f"a number is longer than {MAX_NUMBER_LENGTH} characters")
    if not literal.lower().partition("e")[0].strip("-0."):
        return 0.0
    if number == 0 or math.isinf(number):
        raise ValueError(f"the number {literal[:40]} is outside the range of a double")
    return Decimal(literal)


def _constant(name: str) -> NoReturn:
    raise NotFiniteError(name)


_decoder = strict_decoder(parse_float=_fraction)
_lenient_decoder = json.JSONDecoder(strict=False)
