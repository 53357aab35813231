"""Valid strings and numbers that a grammar is likely to have forgotten.

They are guessed from the author's keywords and checked against those, so they owe nothing to lowering.
"""

import math
import operator
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

from spyreform.documents import compact_json
from spyreform.lowering.shapes import Fact, Types, ValueShape
from spyreform.lowering.strings import is_plain_ascii
from spyreform.patterns.parsing import parse_pattern
from spyreform.patterns.search import some_text
from spyreform.patterns.tree import ANY_TEXT
from spyreform.schema.formats import HINTS
from spyreform.schema.numbers import decimal_places, exact
from spyreform.schema.validators import build_validator

MAX_LENGTH = 300
MAX_LISTED = 16

_CHARACTERS = '"\\\n\t\x01/ é中😀Z'
_PROSE = "The order left on Monday, and it has not arrived. " * 6
_ORDINARY = "a0A-_. "
_BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
# Not the validator, which rounds where a bound is written as 20000.0.
_ARITHMETIC: dict[str, Callable[[Fraction, Fraction], bool]] = {
    **dict(zip(_BOUNDS, (operator.ge, operator.gt, operator.le, operator.lt), strict=True)),
    "multipleOf": lambda number, step: not number % step,
}
_OF_FORMATS = {
    "date": ["2032-02-29", "0001-01-01"],
    "time": ["23:59:59.123456789+05:45", "00:00:00-00:30"],
    "date-time": ["2032-02-29T23:59:59.123456789-05:45"],
    "duration": ["P1Y2M3DT4H5M6S", "P2W", "PT36H"],
    "email": ["First.Last+tag@Sub-1.example.test", "o'neil@example.test", '"a b"@example.test'],
    "hostname": ["Host-1.Example.test", "1a", "xn--bcher-kva.test"],
    "ipv4": ["0.0.0.0", "255.199.100.9"],
    "ipv6": ["::", "::ffff:192.0.2.1", "2001:DB8:0:0:1::", "1:2:3:4:5:6:7:8"],
    "uuid": ["123E4567-e89b-02d3-0456-426614174000"],
    "uri": ["HTTPS://u:p@[::1]:8/a%20b?c=d&e/#f?", "urn:a:b", "mailto:a@example.test", "file:///a"],
    "uri-reference": ["", "../a;b?c#d", "//example.test", "#a", "urn:a:b"],
    "uri-template": ["/a/{b}{?c,d*}{+e:3}", "/é/{a.b}"],
    "json-pointer": ["", '/a~0~1/"/é/\\/\n'],
    "relative-json-pointer": ["0#", '12/"/é'],
}


def awkward_texts(shape: ValueShape) -> list[str]:
    """As JSON. Numbers have no exponent and no needless zero."""
    if (values := shape.values()) is not None:
        listed = (compact_json(each) for each in values.values() if _is_unusual(each))
        return list(listed)[:MAX_LISTED]
    if shape.find("opaque"):
        return []
    if shape.types == Types.STRING:
        is_valid = build_validator({"allOf": [{}, *map(_as_schema, shape.facts)]}).is_valid
        return [compact_json(each) for each in dict.fromkeys(_strings(shape)) if is_valid(each)]
    return [
        f"{decimal:f}"
        for number in dict.fromkeys(_numbers(shape))
        if all(_ARITHMETIC[fact.keyword](number, exact(fact.value)) for fact in shape.facts)
        and Types.of(decimal := _decimal(number)) & shape.types
    ]


def _is_unusual(value: Any) -> bool:
    if isinstance(value, str):
        return not is_plain_ascii(value)
    if isinstance(value, int):
        return abs(value) > 2**53
    # A backend has its own spelling for 1.0 and for 1e-07.
    return isinstance(value, float | Decimal) and value != int(value) and "e" not in str(value).lower()


def _as_schema(fact: Fact) -> dict[str, Any]:
    match fact.keyword:
        case "notEnum":
            return {"not": {"enum": fact.value}}
        case "notPattern":
            return {"not": {"pattern": fact.value}}
        case "hint":
            return {"pattern": f"^{HINTS[fact.value]}$"}
    return {fact.keyword: fact.value}


def _strings(shape: ValueShape) -> Iterator[str]:
    for fact in shape.find("format"):
        yield from _OF_FORMATS.get(fact.value, ())
    least, most = shape.extent("Length")
    # guidance gives up halfway through some patterns that count words.
    yield from (_PROSE[: int(min(most, length))].strip() for length in (50, MAX_LENGTH))
    for tree in [parse_pattern(fact.value).tree for fact in shape.find("pattern")] or [ANY_TEXT]:
        for turn, character in enumerate(_CHARACTERS):
            for repeats in dict.fromkeys([1, 2, *([least] if least <= MAX_LENGTH else [])]):
                yield some_text(tree, MAX_LENGTH + 1, character + _ORDINARY, turn, repeats)
        if most <= MAX_LENGTH:
            # At the limit, an escape has to count as one character.
            yield some_text(tree, int(most), '"' + _ORDINARY, repeats=int(most))


def _numbers(shape: ValueShape) -> Iterator[Fraction]:
    bounds = [exact(fact.value) for fact in shape.find(*_BOUNDS)]
    steps = [exact(fact.value) for fact in shape.find("multipleOf")]
    if not steps:
        steps = [
            Fraction(1, 10**places) for places in ((0, 1, 2, 7, 12) if shape.types & Types.FRACTION else (0,))
        ]
    for anchor in [*bounds, Fraction(0), Fraction(10**20), Fraction(-(10**20))]:
        for step in steps:
            below = math.floor(anchor / step)
            yield from (count * step for count in (below - 1, below, below + 1))


def _decimal(number: Fraction) -> Decimal:
    places = decimal_places(number)
    return Decimal(f"{number * 10**places}e-{places}")
