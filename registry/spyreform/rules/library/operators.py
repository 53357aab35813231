"""Arithmetic, comparison and membership."""

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from spyreform.rules.comparison import equal, order
from spyreform.rules.library.table import overload
from spyreform.rules.meter import Meter
from spyreform.rules.numbers import Number, pay_for_digits
from spyreform.rules.times import Duration, Timestamp
from spyreform.rules.values import to_key

ORDERINGS = ("<", "<=", ">", ">=")

overload("==(dyn, dyn) bool")(equal)
overload("!=(dyn, dyn) bool")(lambda meter, left, right: not equal(meter, left, right))
overload("<(dyn, dyn) bool")(lambda meter, left, right: order(meter, left, right) < 0)
overload("<=(dyn, dyn) bool")(lambda meter, left, right: order(meter, left, right) <= 0)
overload(">(dyn, dyn) bool")(lambda meter, left, right: order(meter, left, right) > 0)
overload(">=(dyn, dyn) bool")(lambda meter, left, right: order(meter, left, right) >= 0)
overload("!(bool) bool")(lambda meter, value: not value)
overload("-(duration) duration")(lambda meter, value: Duration(-value.nanoseconds))


@overload("-(number) number")
def _negate(meter: Meter, value: Number) -> Number:
    pay_for_digits(meter, value)
    return -value


def calculate(
    operation: Callable[[Number, Number], Number], meter: Meter, left: Number, right: Number
) -> Number:
    pay_for_digits(meter, left, right)
    return operation(left, right)


overload("+(number, number) number")(partial(calculate, operator.add))
overload("-(number, number) number")(partial(calculate, operator.sub))
overload("*(number, number) number")(partial(calculate, operator.mul))


@overload("/(number, number) number")
def _divide(meter: Meter, left: Number, right: Number) -> Number:
    """Two ints give an int, cut towards zero."""
    pay_for_digits(meter, left, right)
    if not right:
        raise meter.fail("it divides by zero")
    quotient = Fraction(left, right)
    return int(quotient) if type(left) is int and type(right) is int else quotient


@overload("%(number, number) number")
def _remainder(meter: Meter, left: Number, right: Number) -> Number:
    """It has the sign of `left`."""
    pay_for_digits(meter, left, right)
    meter.spend(15)
    if not right:
        raise meter.fail("it divides by zero")
    return left - right * int(Fraction(left, right))


@overload("+(string, string) string", "+(bytes, bytes) bytes")
def _join_texts(meter: Meter, left: Any, right: Any) -> Any:
    meter.read(len(left) + len(right))
    return left + right


@overload("+(list, list) list")
def _join_lists(meter: Meter, left: list[Any], right: list[Any]) -> list[Any]:
    meter.spend(len(left) + len(right))
    return left + right


def _shift(sign: int, meter: Meter, left: Timestamp | Duration, right: Timestamp | Duration) -> Any:
    meter.spend(4)
    return (Duration if type(left) is type(right) else Timestamp)(left.nanoseconds + sign * right.nanoseconds)


overload("+(timestamp, duration) timestamp", "+(duration, timestamp) timestamp")(partial(_shift, 1))
overload("-(timestamp, duration) timestamp", "-(timestamp, timestamp) duration")(partial(_shift, -1))
overload("+(duration, duration) duration")(partial(_shift, 1))
overload("-(duration, duration) duration")(partial(_shift, -1))


@overload("in(dyn, map) bool")
def _in_map(meter: Meter, key: Any, entries: dict[Any, Any]) -> bool:
    return not (type(key) is Fraction and key.denominator != 1) and to_key(meter, key) in entries
