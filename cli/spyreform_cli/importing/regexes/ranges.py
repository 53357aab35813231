"""Patterns for the numbers and dates within a range, where JSON holds them as text."""

import math
from fractions import Fraction
from typing import NamedTuple


class Limit(NamedTuple):
    value: Fraction
    exclusive: bool = False


_ZERO = Limit(Fraction(0))


def numerals(low: Limit | None, high: Limit | None, places: int | None) -> list[str]:
    """Alternatives for the numerals with at most `places` decimals and then zeros, and no exponent."""
    positive = _magnitudes(max(low or _ZERO, _ZERO), high, places)
    mirrored_low = max(Limit(-high.value, high.exclusive), _ZERO) if high else _ZERO
    mirrored_high = low and Limit(-low.value, low.exclusive)
    negative = _magnitudes(mirrored_low, mirrored_high, places)
    if positive and negative == positive:
        return [f"-?{either(positive)}"]
    negative = _magnitudes(max(mirrored_low, Limit(Fraction(0), exclusive=True)), mirrored_high, places)
    return [*positive, *([f"-{either(negative)}"] if negative else [])]


def between(low: str, high: str) -> list[str]:
    """Alternatives for the texts of this shape from `low` to `high`. Only their digits differ."""
    if low == high:
        return [low]
    if low[0] == high[0]:
        return [low[0] + either(between(low[1:], high[1:]))]
    least, most = ("".join(digit if each.isdigit() else each for each in low[1:]) for digit in "09")
    first, last = int(low[0]) + (low[1:] != least), int(high[0]) - (high[1:] != most)
    options = [low[0] + either(between(low[1:], most))] if low[1:] != least else []
    if first <= last:
        options.append(_digit(first, last) + "-".join(_digits(len(run), len(run)) for run in most.split("-")))
    return options + ([high[0] + either(between(least, high[1:]))] if high[1:] != most else [])


def either(options: list[str]) -> str:
    return options[0] if len(options) == 1 else f"({'|'.join(options)})"


def _magnitudes(low: Limit, high: Limit | None, places: int | None) -> list[str]:
    if places is not None:
        scale = 10**places
        steps = math.floor(low.value * scale) + 1 if low.exclusive else math.ceil(low.value * scale)
        low = Limit(Fraction(steps, scale))
        if high:
            steps = math.ceil(high.value * scale) - 1 if high.exclusive else math.floor(high.value * scale)
            high = Limit(Fraction(steps + 1, scale), exclusive=True)
    if high and (low.value > high.value or (low.value == high.value and (low.exclusive or high.exclusive))):
        return []
    first = math.floor(low.value) + 1 if low.exclusive else math.ceil(low.value)
    last = math.floor(high.value) - 1 if high else None
    wholes = _integers(first, last)
    options = [either(wholes) + _after_point(_ZERO, None, places)] if wholes else []
    # Only some fractions may follow the whole parts at the ends.
    for whole in sorted({math.floor(low.value), math.floor((high or low).value)}):
        is_done = first <= whole and (last is None or whole <= last)
        if not is_done and high != Limit(Fraction(whole), exclusive=True):
            options.append(f"{whole}{_after_point(*_within(low, high, whole, 1), places)}")
    return options


def _within(low: Limit, high: Limit | None, start: int, scale: int) -> tuple[Limit, Limit | None]:
    """The limits on what follows the digits that make `start`, as a fraction from 0 up to 1."""
    rest = high and Limit(high.value * scale - start, high.exclusive)
    least = max(Limit(low.value * scale - start, low.exclusive), _ZERO)
    return least, rest if rest and rest.value < 1 else None


def _after_point(low: Limit, high: Limit | None, places: int | None) -> str:
    digits = _fraction(low, high, places)
    if digits and places is not None:
        digits += "0*"
    return "" if not digits else rf"(\.{digits})?" if low == _ZERO else rf"\.{digits}"


def _fraction(low: Limit, high: Limit | None, places: int | None) -> str:
    """One digit or more."""
    if places == 0:
        return ""
    if not high and not low.value:
        return "0*[1-9][0-9]*" if low.exclusive else _digits(1, places)
    if high and not high.value:
        return "0+"
    left = None if places is None else places - 1
    tails: dict[str, list[int]] = {}
    for digit in range(math.floor(low.value * 10), math.floor(high.value * 10) + 1 if high else 10):
        least, most = _within(low, high, digit, 10)
        if most == Limit(Fraction(0), exclusive=True):
            continue
        if least == _ZERO and not most:
            tail = _digits(0, left)
        else:
            tail = _fraction(least, most, left)
            tail = f"({tail})?" if tail and least == _ZERO else tail
        tails.setdefault(tail, []).append(digit)
    return either([_digit(digits[0], digits[-1]) + tail for tail, digits in tails.items()])


def _integers(first: int, last: int | None) -> list[str]:
    if last is not None and first > last:
        return []
    if first == 0:
        return ["0", *_integers(1, last)]
    shortest = len(str(first - 1)) + 1 if first > 1 else 1
    longest = None if last is None else len(str(last + 1)) - 1
    if last is not None and len(str(first)) == len(str(last)):
        return between(str(first), str(last))
    options = between(str(first), "9" * len(str(first))) if shortest > len(str(first)) else []
    if longest is None or shortest <= longest:
        options.append("[1-9]" + _digits(shortest - 1, None if longest is None else longest - 1))
    if longest is not None and longest < len(str(last)):
        options += between(str(10**longest), str(last))
    return options


def _digit(first: int, last: int) -> str:
    return str(first) if first == last else f"[{first}-{last}]"


def _digits(least: int, most: int | None) -> str:
    if most == 0:
        return ""
    short: dict[tuple[int, int | None], str] = {(0, None): "*", (1, None): "+", (0, 1): "?", (1, 1): ""}
    count = f"{{{least}}}" if least == most else f"{{{least},{most or ''}}}"
    return "[0-9]" + short.get((least, most), count)
