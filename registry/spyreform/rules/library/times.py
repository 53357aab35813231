"""The parts of timestamps and durations."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import partial
from zoneinfo import ZoneInfo

from spyreform.rules.library.table import overload
from spyreform.rules.meter import Meter
from spyreform.rules.times import HOUR, MINUTE, SECOND, Duration, Timestamp

_OFFSET = re.compile(r"([+-]?)([01][0-9]|2[0-3]):([0-5][0-9])")
_ZONE_NAME = re.compile(r"[A-Z][\w+-]{0,30}(/[A-Z][\w+-]{0,30}){0,2}", re.ASCII)
_STEPS_TO_LOAD_A_ZONE = 2000
_PARTS: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda time: time.year,
    "getMonth": lambda time: time.month - 1,
    "getDate": lambda time: time.day,
    "getDayOfMonth": lambda time: time.day - 1,
    "getDayOfWeek": lambda time: time.isoweekday() % 7,
    "getDayOfYear": lambda time: time.timetuple().tm_yday - 1,
    "getHours": lambda time: time.hour,
    "getMinutes": lambda time: time.minute,
    "getSeconds": lambda time: time.second,
    "getMilliseconds": lambda time: time.microsecond // 1000,
}
_UNITS = {"getHours": HOUR, "getMinutes": MINUTE, "getSeconds": SECOND, "getMilliseconds": 10**6}


def _part(read: Callable[[datetime], int], meter: Meter, time: Timestamp, zone: str | None = None) -> int:
    meter.spend(12)
    try:
        return read(time.utc.astimezone(UTC if zone is None else zone_named(meter, zone)))
    except OverflowError:
        raise meter.fail("a timestamp is outside the years 1 to 9999") from None


def zone_named(meter: Meter, name: str) -> tzinfo:
    meter.read(len(name))
    if found := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3]))
        return timezone(-offset if found[1] == "-" else offset)
    if ("zone", name) not in meter.paid_for:
        meter.spend(_STEPS_TO_LOAD_A_ZONE)
        try:
            if not _ZONE_NAME.fullmatch(name):
                raise ValueError
            meter.paid_for["zone", name] = ZoneInfo(name)
        except (LookupError, ValueError, OSError):
            raise meter.fail(f"{name[:40]!r} is not a time zone such as 'Europe/Paris' or '+01:00'") from None
    zone: tzinfo = meter.paid_for["zone", name]
    return zone


def _count(unit: int, meter: Meter, duration: Duration) -> int:
    """The whole duration in that unit, cut towards zero."""
    return abs(duration.nanoseconds) // unit * (-1 if duration.nanoseconds < 0 else 1)


for _name, _read in _PARTS.items():
    overload(f"timestamp:{_name}() int", f"timestamp:{_name}(string) int")(partial(_part, _read))
for _name, _unit in _UNITS.items():
    overload(f"duration:{_name}() int")(partial(_count, _unit))
