"""Schemas for the numbers that JSON holds as text: decimals, the keys of a dict, and long integers."""

import math
from fractions import Fraction

from spyreform.schema.numbers import exact
from spyreform_cli.importing.regexes.ranges import Limit, either, numerals
from spyreform_cli.importing.subschemas import Schema

MAX_ENDINGS = 100


def limits_of(schema: Schema) -> tuple[Limit | None, Limit | None]:
    def given(keyword: str, exclusive: str) -> list[Limit]:
        names = (name for name in (keyword, exclusive) if name in schema)
        return [Limit(exact(schema[name]), name == exclusive) for name in names]

    highs = given("maximum", "exclusiveMaximum")
    return (
        max(given("minimum", "exclusiveMinimum"), default=None),
        min(highs, key=lambda limit: (limit.value, not limit.exclusive), default=None),
    )


def as_text(numbers: list[Schema]) -> Schema | None:
    """The rules for the numerals that any of these schemas allows. None if no pattern says `multipleOf`."""
    options, endings = [], set()
    for schema in numbers:
        step = exact(schema.get("multipleOf", int(schema["type"] == "integer")))
        places = _places(step) if step else None
        options += numerals(*limits_of(schema), places)
        endings.add(_endings(step, places) if places is not None else "")
    if len(endings) > 1 or None in endings:
        return None
    if not options:
        return {"not": {}}
    [ending] = endings
    pattern = {"pattern": f"^{either(list(dict.fromkeys(options)))}$"}
    return pattern | {"allOf": [{"pattern": ending}]} if ending else pattern


def _places(step: Fraction) -> int:
    return next(places for places in range(400) if 10**places % step.denominator == 0)


def _endings(step: Fraction, places: int) -> str | None:
    """A pattern for how the multiples end. It is empty if any numeral with so many places is one."""
    if step * 10**places == 1:
        return ""
    if step.denominator > 1:
        if step.numerator > 1 or step.denominator > MAX_ENDINGS:
            return None
        digits = (f"{int(count * step * 10**places):0{places}}" for count in range(1, step.denominator))
        return rf"^[^.]*(\.(0|{'|'.join(each.rstrip('0') for each in digits)})0*)?$"
    period = next((10**count for count in range(1, 7) if 10**count % step == 0), math.inf)
    if period / step > MAX_ENDINGS:
        return None
    multiples, width = range(0, int(period), int(step)), len(str(period)) - 1
    long, short = "|".join(f"{each:0{width}}" for each in multiples), "|".join(map(str, multiples))
    return f"^-?([0-9]+({long})|{short})$"
