"""`format` and `strings.quote`."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

from spyreform.rules.library.conversions import text_of
from spyreform.rules.library.table import overload
from spyreform.rules.meter import Meter
from spyreform.rules.numbers import number_text, pay_for_digits, rounded, whole
from spyreform.rules.values import TypeName, from_key

_CLAUSE = re.compile(r"%(?:\.([0-9]{1,2}))?(.?)", re.DOTALL)
_QUOTED = str.maketrans(
    {code: f"\\{sign}" for code, sign in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)}
)


@overload("strings.quote(string) string")
def _quote(meter: Meter, text: str) -> str:
    meter.spend(1 + len(text))
    return f'"{text.translate(_QUOTED)}"'


@overload("string:format(list) string")
def _format(meter: Meter, template: str, arguments: list[Any]) -> str:
    meter.spend(5 + len(template) + len(arguments))
    rest = arguments[::-1]

    def fill(clause: re.Match[str]) -> str:
        meter.spend(10)
        if clause[0] == "%%":
            return "%"
        if not rest:
            raise meter.fail("format has too few arguments")
        return _clause(meter, clause[2], int(clause[1] or 6), rest.pop())

    return _CLAUSE.sub(fill, template)


def _clause(meter: Meter, verb: str, places: int, value: Any) -> str:
    if verb == "s":
        return _shown(meter, value)
    if verb == "b" and isinstance(value, bool):
        return str(int(value))
    if verb in ("x", "X") and isinstance(value, str | bytes):
        meter.read(8 * len(value))
        digits = (value.encode(errors="replace") if isinstance(value, str) else value).hex()
        return digits.upper() if verb == "X" else digits
    if type(value) in (int, Fraction):
        if verb == "e":
            mantissa, _, exponent = f"{Decimal(number_text(meter, value)):.{places}e}".partition("e")
            return f"{mantissa}e{int(exponent) if value else 0:+03}"
        if verb == "d":
            return number_text(meter, value)
        if verb == "f":
            before, _, after = number_text(meter, rounded(meter, value, places, to_even=True)).partition(".")
            return f"{before}.{after.ljust(places, '0')}".rstrip(".")
        if verb in ("b", "o", "x", "X"):
            pay_for_digits(meter, value)
            return format(whole(meter, value), verb)
    raise meter.fail(f"format cannot apply %{verb} to this value")


def _shown(meter: Meter, value: Any) -> str:
    meter.spend(5)
    match value:
        case None:
            text = "null"
        case TypeName(name):
            text = name
        case list():
            text = f"[{', '.join(_shown(meter, item) for item in value)}]"
        case dict():
            entries = sorted(
                (_shown(meter, from_key(key)), _shown(meter, item)) for key, item in value.items()
            )
            text = f"{{{', '.join(map(': '.join, entries))}}}"
        case _:
            text = text_of(meter, value)
    meter.read(len(text))
    return text
