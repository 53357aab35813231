"""Timestamps and durations, in whole nanoseconds, and their texts."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from spyreform.rules.meter import EvaluationError

SECOND = 10**9
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_1_TO_9999 = range(-62135596800 * SECOND, 253402300800 * SECOND)
_MAX_DURATION = 315576000000 * SECOND
_MAX_TEXT = 100
_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)"
    r"(?:[Tt ](\d\d):(\d\d):([0-5]\d|60)(?:\.(\d+))?(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d))?)?",
    re.ASCII,
)
_AMOUNT = r"(\d++\.?\d*+|\.\d++)"
_GO_UNITS = {"ns": 1, "ms": 10**6, "s": SECOND, "m": MINUTE, "h": HOUR}
_GO_UNITS |= dict.fromkeys(("us", "\u00b5s", "\u03bcs"), 1000)
_GO_PART = re.compile(f"{_AMOUNT}({'|'.join(_GO_UNITS)})", re.ASCII)
_GO_DURATION = re.compile(f"0|(?:{_GO_PART.pattern})++", re.ASCII)
_ISO_DURATION = re.compile(
    f"P(?=.*[WDHMS])(?:0+Y)?(?:0+M)?(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?"
    f"(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Timestamp:
    nanoseconds: int

    def __post_init__(self) -> None:
        if self.nanoseconds not in _YEARS_1_TO_9999:
            raise EvaluationError("a timestamp is outside the years 1 to 9999")

    @property
    def utc(self) -> datetime:
        return _EPOCH + timedelta(microseconds=self.nanoseconds // 1000)

    def __str__(self) -> str:
        return f"{self.utc.isoformat()[:19]}{_decimals(self.nanoseconds)}Z"


@dataclass(frozen=True, slots=True)
class Duration:
    nanoseconds: int

    def __post_init__(self) -> None:
        if abs(self.nanoseconds) > _MAX_DURATION:
            raise EvaluationError("a duration is longer than 10,000 years")

    def __str__(self) -> str:
        length = abs(self.nanoseconds)
        return f"{'-' * (self.nanoseconds < 0)}{length // SECOND}{_decimals(length)}s"


def parse_timestamp(text: str) -> Timestamp:
    """RFC 3339. A time without an offset is in UTC, and a date is its midnight. Raises EvaluationError."""
    try:
        if len(text) > _MAX_TEXT or not (found := _TIMESTAMP.fullmatch(text)):
            raise ValueError
        *fields, decimals, sign, offset_hours, offset_minutes = found.groups("0")
        year, month, day, hour, minute, second = map(int, fields)
        days = (datetime(year, month, day, hour, minute, tzinfo=UTC) - _EPOCH).days
    except ValueError:
        examples = "'2025-01-31' or '2025-01-31T09:30:00Z'"
        raise EvaluationError(f"{text[:40]!r} is not a date or time such as {examples}") from None
    offset = (int(offset_hours) * HOUR + int(offset_minutes) * MINUTE) * (-1 if sign == "-" else 1)
    time = hour * HOUR + minute * MINUTE + second * SECOND + int(decimals[:9].ljust(9, "0"))
    return Timestamp(days * DAY + time - offset)


def parse_duration(text: str) -> Duration:
    """CEL's `1h30m`, or JSON Schema's `PT1H30M` without months and years. Raises EvaluationError."""
    body = text[1:] if text.startswith(("+", "-")) else text
    if len(text) <= _MAX_TEXT and _GO_DURATION.fullmatch(body):
        parts = [(amount, _GO_UNITS[unit]) for amount, unit in _GO_PART.findall(body)]
    elif len(text) <= _MAX_TEXT and (found := _ISO_DURATION.fullmatch(body)):
        parts = list(zip(found.groups("0"), (7 * DAY, DAY, HOUR, MINUTE, SECOND), strict=True))
    else:
        examples = "'36h', '1m30s' or 'P30D', without months or years"
        raise EvaluationError(f"{text[:40]!r} is not a duration such as {examples}")
    length = int(sum((Fraction(amount) if "." in amount else int(amount)) * unit for amount, unit in parts))
    return Duration(-length if text.startswith("-") else length)


def _decimals(nanoseconds: int) -> str:
    return f".{nanoseconds % SECOND:09}".rstrip("0").rstrip(".")
