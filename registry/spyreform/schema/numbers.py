"""Exact arithmetic on the numbers in a schema."""

import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import count


def exact(number: float | Decimal) -> Fraction:
    """The number as it was written, and not the double nearest to it."""
    return Fraction(str(number))


def json_number(number: Fraction) -> int | float | Decimal:
    return int(number) if number.denominator == 1 else float_or_decimal(number)


def float_or_decimal(number: Fraction) -> float | Decimal:
    """A float, unless that would round it."""
    return float(number) if exact(float(number)) == number else Decimal(number.numerator) / number.denominator


def decimal_places(number: Fraction) -> int:
    """It must have been written as a decimal."""
    return next(places for places in count() if 10**places % number.denominator == 0)


def least_common_multiple(numbers: Sequence[Fraction]) -> Fraction:
    numerator = math.lcm(*(each.numerator for each in numbers))
    return Fraction(numerator, math.gcd(*(each.denominator for each in numbers)))
