"""Conversions between kinds."""

import base64
import re
from fractions import Fraction
from typing import Any

from spyreform.rules.library.table import overload
from spyreform.rules.meter import Meter
from spyreform.rules.numbers import Number, number_text, parse_decimal, pay_for_digits
from spyreform.rules.times import SECOND, Duration, Timestamp, parse_duration, parse_timestamp
from spyreform.rules.values import KINDS, ParsedText, TypeName, kind_of

_INTEGER = re.compile(r"[+-]?[0-9]+")
_BOOLS = dict.fromkeys(("1", "t", "T", "true", "TRUE", "True"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "FALSE", "False"), False
)

overload(
    "dyn(dyn) dyn",
    "bool(bool) bool",
    "bytes(bytes) bytes",
    "timestamp(timestamp) timestamp",
    "duration(duration) duration",
)(lambda meter, value: value)
overload("type(dyn) type")(lambda meter, value: TypeName(KINDS[type(value)]))
overload("int(timestamp) int")(lambda meter, value: value.nanoseconds // SECOND)


@overload("int(number) int", "int(string) int")
def _int(meter: Meter, value: Number | str) -> int:
    number = _double(meter, value)
    if isinstance(value, str) and not _INTEGER.fullmatch(value):
        raise meter.fail(f"{value[:40]!r} is not a whole number")
    return int(number)


@overload("uint(number) int", "uint(string) int")
def _uint(meter: Meter, value: Number | str) -> int:
    if (number := _int(meter, value)) < 0:
        raise meter.fail("a uint cannot be negative")
    return number


@overload("double(number) double", "double(string) double")
def _double(meter: Meter, value: Number | str) -> Fraction:
    if isinstance(value, str):
        meter.spend(20 + len(value))
        value = parse_decimal(value)
    pay_for_digits(meter, value)
    return Fraction(value)


@overload("bool(string) bool")
def _bool(meter: Meter, text: str) -> bool:
    if (value := _BOOLS.get(text[:6])) is None:
        raise meter.fail(f"{text[:40]!r} is neither true nor false")
    return value


@overload("string(dyn) string")
def text_of(meter: Meter, value: Any) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case int() | Fraction():
            return number_text(meter, value)
        case str() | ParsedText():
            meter.read(len(value) if isinstance(value, str) else 0)
            return str(value)
        case Timestamp() | Duration():
            meter.spend(20)
            return str(value)
        case bytes():
            meter.read(len(value))
            try:
                return value.decode()
            except UnicodeDecodeError:
                raise meter.fail("the bytes are not UTF-8") from None
    raise meter.fail(f"string does not take {kind_of(value)}")


@overload("bytes(string) bytes")
def _bytes(meter: Meter, text: str) -> bytes:
    meter.read(len(text))
    return text.encode(errors="replace")


@overload("timestamp(string) timestamp")
def _timestamp(meter: Meter, text: str) -> Timestamp:
    meter.spend(30)
    return parse_timestamp(text)


@overload("timestamp(whole) timestamp")
def _timestamp_of_seconds(meter: Meter, seconds: int) -> Timestamp:
    pay_for_digits(meter, seconds)
    return Timestamp(seconds * SECOND)


@overload("duration(string) duration")
def _duration(meter: Meter, text: str) -> Duration:
    meter.spend(20 + 6 * len(text))
    return parse_duration(text)


@overload("base64.encode(bytes) string")
def _encode(meter: Meter, content: bytes) -> str:
    meter.read(40 + 2 * len(content))
    return base64.b64encode(content).decode()


@overload("base64.decode(string) bytes")
def _decode(meter: Meter, text: str) -> bytes:
    meter.read(40 + len(text))
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise meter.fail("the string is not base64") from None
