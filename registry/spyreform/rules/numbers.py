"""Exact numbers. CEL's `int` is Python's, and its `double` is a fraction."""

import re
from decimal import Context, Decimal
from fractions import Fraction

from spyreform.rules.meter import EvaluationError, Meter

Number = int | Fraction

MAX_DIGITS = 4300
"""The most digits that a number in a valid answer can have."""
MAX_BITS = 16384
_REPEATING_DIGITS = 34
_DECIMAL = re.compile(r"([+-]?)(?=\.?\d)(\d*+)\.?(\d*+)(?:[eE]([+-]?\d+))?", re.ASCII)


def parse_decimal(text: str) -> Fraction:
    """Raises EvaluationError."""
    if len(text) > MAX_DIGITS or not (found := _DECIMAL.fullmatch(text)):
        raise EvaluationError(f"{text[:40]!r} is not a number")
    sign, whole, decimals, exponent = found.groups()
    digits, shift = int(sign + whole + decimals), int(exponent or 0) - len(decimals)
    if not digits:
        return Fraction(0)
    if not -MAX_DIGITS - 400 <= shift <= MAX_DIGITS - len(whole + decimals):
        raise EvaluationError("a number has too many digits")
    return Fraction(digits, 10**-shift) if shift < 0 else Fraction(digits * 10**shift)


def pay_for_digits(meter: Meter, left: Number, right: Number = 0) -> None:
    """Pays for one operation, whose time grows with the square of the digits."""
    (a, b), (c, d) = left.as_integer_ratio(), right.as_integer_ratio()
    bits = (abs(a) | b | abs(c) | d).bit_length()
    if bits > MAX_BITS:
        raise meter.fail("a number has too many digits")
    meter.spend(6 + (bits >> 5) + (bits >> 7) ** 2)


def whole(meter: Meter, number: Number) -> int:
    """JSON does not tell 2 from 2.0, so either may be an index or a count."""
    if number.denominator != 1:
        raise meter.fail(f"{number_text(meter, number)[:40]} is not a whole number")
    return number.numerator


def number_text(meter: Meter, number: Number) -> str:
    """All of its digits, or 34 if they never end."""
    pay_for_digits(meter, number)
    top, bottom = number.as_integer_ratio()
    bits = top.bit_length() + bottom.bit_length()
    meter.spend(10 + (bits >> 6) ** 2)
    ends = 10 ** bottom.bit_length() % bottom == 0
    return f"{Context(prec=bits if ends else _REPEATING_DIGITS).divide(Decimal(top), Decimal(bottom)):f}"


def rounded(meter: Meter, number: Number, places: int = 0, *, to_even: bool = False) -> Fraction:
    """A half goes away from zero, as on an invoice, unless `to_even`."""
    if abs(places) > 100:
        raise meter.fail("a number is rounded to at most 100 places")
    pay_for_digits(meter, number)
    meter.spend(25)
    scale = Fraction(10) ** places
    top, bottom = (scaled := number * scale).as_integer_ratio()
    nearest = round(scaled) if to_even else (2 * abs(top) + bottom) // (2 * bottom) * (-1 if top < 0 else 1)
    return nearest / scale
