"""The values of CEL. JSON's are Python's own, and the rest are here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from typing import Any

from spyreform.rules.meter import EvaluationError, Meter
from spyreform.rules.times import Duration, Timestamp, parse_duration, parse_timestamp


@dataclass(frozen=True, slots=True)
class OptionalValue:
    """CEL's optional. The only empty one is NO_VALUE."""

    value: Any


NO_VALUE = OptionalValue(object())


@dataclass(frozen=True, slots=True)
class TypeName:
    name: str


class TimeText(str):
    """A string whose schema has a format of time. As in Kubernetes it is that time, and it is still text."""

    meaning: Timestamp | Duration
    parse: Callable[[str], Timestamp | Duration]


class TimestampText(TimeText):
    parse = staticmethod(parse_timestamp)


class DurationText(TimeText):
    parse = staticmethod(parse_duration)


class CalendarText(str):
    """A duration such as `P1M`. It must not pass for a plain string, by which `P2M` is less than `P45D`."""

    @property
    def meaning(self) -> Duration:
        raise EvaluationError("a duration has months or years, which have no fixed length, or is too long")


@dataclass(frozen=True, slots=True)
class ParsedText:
    """A text that has been found to be of some form."""

    text: str

    def __str__(self) -> str:
        return self.text


class Url(ParsedText):
    pass


class Ip(ParsedText):
    pass


class Cidr(ParsedText):
    pass


class BoolKey(Enum):
    """In a Python dict, True and 1 would be one key."""

    FALSE = False
    TRUE = True


KINDS: dict[type, str] = {
    bool: "bool",
    int: "int",
    Fraction: "double",
    str: "string",
    TimestampText: "string",
    DurationText: "string",
    CalendarText: "string",
    bytes: "bytes",
    list: "list",
    dict: "map",
    type(None): "null_type",
    Timestamp: "timestamp",
    Duration: "duration",
    Url: "url",
    Ip: "ip",
    Cidr: "cidr",
    OptionalValue: "optional_type",
    TypeName: "type",
}
TYPE_NAMES = {kind: TypeName(kind) for kind in set(KINDS.values()) - {"url", "ip", "cidr"}}
TYPE_NAMES["uint"] = TYPE_NAMES["int"]

_ESCAPED = re.compile(r"__(underscores|dot|dash|slash)__|^__([a-z]+)__$")
_UNESCAPED = {"underscores": "__", "dot": ".", "dash": "-", "slash": "/"}


def kind_of(value: Any) -> str:
    """As a message names it."""
    return KINDS[type(value)].removesuffix("_type")


def unescaped(name: str) -> str:
    """Kubernetes spells the field `unit-price` as `unit__dash__price`, and `in` as `__in__`."""
    return _ESCAPED.sub(lambda found: _UNESCAPED.get(found[1]) or found[2], name)


def as_optional(meter: Meter, value: Any) -> OptionalValue:
    if type(value) is not OptionalValue:
        raise meter.fail(f"{kind_of(value)} is not an optional")
    return value


def to_key(meter: Meter, value: Any) -> Any:
    if isinstance(value, str):
        meter.read(len(value))
        return value
    if isinstance(value, bool):
        return BoolKey(value)
    # Larger integers can be chosen to share one hash.
    if isinstance(value, int | Fraction) and value.denominator == 1 and value.numerator.bit_length() <= 64:
        return value.numerator
    raise meter.fail(f"this {kind_of(value)} cannot be a map's key")


def from_key(key: Any) -> Any:
    return key.value if type(key) is BoolKey else key
