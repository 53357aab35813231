"""Equality and order."""

from collections.abc import Hashable
from fractions import Fraction
from typing import Any

from spyreform.rules.meter import EvaluationError, Meter
from spyreform.rules.numbers import pay_for_digits
from spyreform.rules.times import Duration, Timestamp
from spyreform.rules.values import KINDS, NO_VALUE, OptionalValue, TimestampText, TimeText, Url, kind_of

_NUMBERS = (int, Fraction)
_TIMES = (Timestamp, Duration)


def equal(meter: Meter, left: Any, right: Any) -> bool:
    """Values of different kinds are unequal, except for numbers."""
    kind, other = type(left), type(right)
    if kind in _NUMBERS:
        if other not in _NUMBERS:
            return False
        meter.spend(2 + ((left.numerator.bit_length() + left.denominator.bit_length()) >> 9))
    elif isinstance(left, TimeText) or isinstance(right, TimeText):
        meter.spend(3)
        return bool(left == right or _if_time(meter, left, right) == _if_time(meter, right, left))
    elif isinstance(left, str | bytes):
        meter.read(len(left))
    elif kind is not other:
        return False
    elif kind is list or kind is dict:
        return len(left) == len(right) and _equal_members(meter, left, right)
    elif kind is Url:
        meter.read(len(left.text))
    elif kind is OptionalValue:
        meter.spend(4)
        return left is right or (NO_VALUE not in (left, right) and equal(meter, left.value, right.value))
    return bool(left == right)


def _equal_members(meter: Meter, left: Any, right: Any) -> bool:
    meter.spend(5 + 2 * len(left))
    if isinstance(left, list):
        return all(equal(meter, mine, theirs) for mine, theirs in zip(left, right, strict=True))
    meter.read(sum(len(key) for key in left if isinstance(key, str)))
    return all(key in right and equal(meter, value, right[key]) for key, value in left.items())


def order(meter: Meter, left: Any, right: Any) -> int:
    """Negative if `left` comes first, and zero if neither does."""
    kind, other = type(left), type(right)
    if kind is int and other is int:
        meter.spend(2 + (left.bit_length() >> 9))
    elif kind in _NUMBERS and other in _NUMBERS:
        pay_for_digits(meter, left, right)
        left, right = left.numerator * right.denominator, right.numerator * left.denominator
    elif kind is str and other is str:
        meter.read(len(left))
    else:
        meter.spend(3)
        left, right = _meaning(meter, left, right), _meaning(meter, right, left)
        if type(left) is not type(right) or type(left) not in (bool, str, bytes, *_TIMES):
            raise meter.fail(f"{kind_of(left)} and {kind_of(right)} have no order")
        if type(left) in _TIMES:
            left, right = left.nanoseconds, right.nanoseconds
        elif kind is not bool:
            meter.read(len(left))
    return -1 if left < right else int(left > right)


def _meaning(meter: Meter, value: Any, other: Any) -> Any:
    """Beside a field that is a time, a plain string is read as one. Raises EvaluationError."""
    if type(value) is str and isinstance(other, TimeText):
        meter.spend(30 if type(other) is TimestampText else 20 + 6 * min(len(value), 100))
        return other.parse(value)
    return getattr(value, "meaning", value)


def _if_time(meter: Meter, value: Any, other: Any) -> Any:
    try:
        return _meaning(meter, value, other)
    except EvaluationError:
        return value


def fingerprints(meter: Meter, values: list[Any]) -> list[Hashable]:
    """The same for equal values, so that sets take linear time."""
    time = next((each for each in values if isinstance(each, TimeText)), None)
    return [_fingerprint(meter, _if_time(meter, each, time) if time else each) for each in values]


def _fingerprint(meter: Meter, value: Any) -> Hashable:
    meter.spend(3)
    kind = type(value)
    if kind in _NUMBERS:
        pay_for_digits(meter, value)
        # As text, whose hashes nobody can choose.
        return "number", f"{value.numerator:x}/{value.denominator:x}"
    if kind is list:
        return "list", tuple(_fingerprint(meter, item) for item in value)
    if kind is dict:
        return frozenset((_fingerprint(meter, key), _fingerprint(meter, item)) for key, item in value.items())
    if kind is OptionalValue and value is not NO_VALUE:
        return "optional", _fingerprint(meter, value.value)
    if isinstance(value, str | bytes):
        meter.read(len(value))
    plain: Hashable = value.meaning if isinstance(value, TimeText) else value
    if isinstance(plain, _TIMES):
        return KINDS[type(plain)], hex(plain.nanoseconds)
    return plain
