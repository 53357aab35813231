"""The rules for each type that Pydantic reads from a JSON string."""

import math
from datetime import date, timedelta
from fractions import Fraction
from typing import Any

from spyreform.patterns.parsing import parse_pattern
from spyreform.patterns.tree import Characters, descend
from spyreform.schema.formats import FORMATS
from spyreform.schema.numbers import json_number, least_common_multiple
from spyreform_cli.importing.notes import add_note, not_carried_over
from spyreform_cli.importing.regexes.character_sets import RegexDialect, shorthand_class, to_ecma
from spyreform_cli.importing.regexes.quoted_numbers import as_text, limits_of
from spyreform_cli.importing.regexes.ranges import between, either
from spyreform_cli.importing.regexes.translation import translate
from spyreform_cli.importing.regexes.urls import url_pattern
from spyreform_cli.importing.rewrites.formats import BASE64URL
from spyreform_cli.importing.subschemas import Schema, restrict

Facts = dict[str, Any]

BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
DIGITS_OF_A_DOUBLE = 15
LARGEST = 1e308
MAX_PADDED_LENGTH = 200
"""A grammar has no room to count more characters while it looks for one that is no space."""
MAX_SPACES = 8
HTTP_URL_LENGTH = 2083

_LENGTHS = {"min_length": "minLength", "max_length": "maxLength"}
_MINUTE = "([01][0-9]|2[0-3]):[0-5][0-9]"
_CLOCK = rf"{_MINUTE}:[0-5][0-9](\.[0-9]{{1,9}})?"
_OFFSET = f"(Z|[+-]{_MINUTE})"
# Python has no year 0 and no leap second, which the formats allow.
_NOT_YEAR_ZERO = "^0{0,3}[1-9]"
_NO_LEAP_SECOND = "[^:]*:[0-9]{2}:[0-5]"
_YEAR = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_DATE = str(FORMATS["date"].pattern).replace("[0-9]{4}", _YEAR).replace("[02468][048]|", "0[48]|[2468][048]|")
# The counts of digits keep the sums within what Pydantic can hold.
_SECONDS = r"[0-9]{1,9}(\.[0-9]{1,6})?S"
_HOURS = f"T([0-9]{{1,5}}H([0-9]{{1,7}}M)?({_SECONDS})?|[0-9]{{1,7}}M({_SECONDS})?|{_SECONDS})"
_DAYS = "([0-9]{1,6}Y([0-9]{1,6}M)?([0-9]{1,8}D)?|[0-9]{1,6}M([0-9]{1,8}D)?|[0-9]{1,8}D|[0-9]{1,6}W)"
_DURATION = f"P({_DAYS}({_HOURS})?|{_HOURS})"
_ANY_DECIMAL = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([Ee][+-]?[0-9]{1,3})?"
_REAL = r"[0-9]+(\.[0-9]+)?(e[+-]?[0-9]{1,2})?"


def string(facts: Facts) -> Schema:
    schema: Schema = {_LENGTHS[name]: facts[name] for name in _LENGTHS if name in facts}
    if "pattern" in facts:
        schema["pattern"], notes = translate(
            facts["pattern"], RegexDialect(facts["dialect"]), facts.get("flags", "")
        )
        for note in notes:
            add_note(schema, note)
    if facts.get("strip_whitespace"):
        restrict(schema, _after_stripping(schema))
    if facts.get("ascii_only"):
        restrict(schema, {"pattern": r"^[\x00-\x7f]*$"})
    return schema


def _after_stripping(schema: Schema) -> Schema:
    """Pydantic strips a string first, so spaces at its ends count for neither its length nor its pattern."""
    spaces, least = shorthand_class("s", RegexDialect.RUST, False), schema.get("minLength", 0)
    non_space = to_ecma(~spaces)
    trimmed = {"pattern": rf"^({non_space}([\s\S]*{non_space})?)?$"}
    if "pattern" in schema:
        pattern = parse_pattern(schema["pattern"])
        classes = (each for each in descend(pattern.tree) if isinstance(each, Characters))
        return trimmed if pattern.irregularities or any((each & spaces).ranges for each in classes) else {}
    if not least:
        return {}
    if schema.get("maxLength", 0) > MAX_PADDED_LENGTH:
        if least == 1:
            return {"pattern": f"^{non_space}"}
        add_note(
            schema,
            f"The text may not begin with a space, or have more than {MAX_SPACES} spaces in a row at"
            f" character {least}. The source allows both.",
        )
        return {
            "pattern": rf"^{non_space}[\s\S]{{{least - 2}}}{to_ecma(spaces)}{{0,{MAX_SPACES}}}{non_space}"
        }
    return {"pattern": non_space if least == 1 else rf"{non_space}[\s\S]{{{least - 2},}}{non_space}"}


def binary(facts: Facts) -> Schema:
    least, most = facts.get("min_length", 0), facts.get("max_length")
    if facts["encoding"] == "hex":
        return {"pattern": f"^([0-9A-Fa-f]{{2}}){{{least},{'' if most is None else most}}}$"}
    if facts["encoding"] == "base64":
        schema = {"pattern": f"^{BASE64URL}$"}
        if least or most is not None:
            add_note(schema, not_carried_over("The length of the decoded bytes"))
        return schema
    lengths: Schema = {_LENGTHS[name]: facts[name] for name in _LENGTHS if name in facts}
    if most is not None:
        lengths["pattern"] = r"^[\x00-\x7f]*$"
        add_note(lengths, "Only ASCII is allowed, because max_length counts bytes and not characters.")
    return lengths


def date_text(facts: Facts) -> Schema:
    first, last = date.min, date.max
    for name in facts.keys() & BOUNDS:
        bound = date.fromisoformat(facts[name][:10])
        if name in ("gt", "ge"):
            first = max(first, bound + timedelta(name == "gt"))
        else:
            last = min(last, bound - timedelta(name == "lt"))
    if first > last:
        return {"not": {}}
    # The format rules out the months and days that do not exist, so an open end can be a round one.
    ends = str(first) if first > date.min else "0001-00-00", str(last) if last < date.max else "9999-99-99"
    pattern = f"^{either(between(*ends))}$" if facts.keys() & BOUNDS else _NOT_YEAR_ZERO
    return _with_notes_on({"format": "date", "pattern": pattern}, facts, "now_op")


def time_text(facts: Facts) -> Schema:
    """The formats demand an offset, which only an aware type does."""
    zone, has_date = facts.get("tz_constraint"), facts["type"] == "datetime"
    if zone == "aware":
        start = _NOT_YEAR_ZERO if has_date else "^"
        schema = {"format": "date-time" if has_date else "time", "pattern": start + _NO_LEAP_SECOND}
    else:
        offset = f"{_OFFSET}?" if zone is None else "" if zone == "naive" else _fixed_offset(int(zone))
        schema = {"pattern": f"^{f'{_DATE}T' * has_date}{_CLOCK}{offset}$"}
    return _with_notes_on(schema, facts, "now_op", *BOUNDS)


def _fixed_offset(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"[{'-' if seconds < 0 else '+'}]{hours:02}:{minutes:02}" if seconds else r"(Z|\+00:00)"


def duration(facts: Facts) -> Schema:
    """The format has no fraction of a second and no sign."""
    is_positive = any(not facts[name].startswith("-") for name in facts.keys() & {"gt", "ge"})
    unmet = {name: value for name, value in facts.items() if (name, value) != ("ge", "PT0S")}
    return _with_notes_on({"pattern": f"^{'' if is_positive else '-?'}{_DURATION}$"}, unmet, *BOUNDS)


def _with_notes_on(schema: Schema, facts: Facts, *unmet: str) -> Schema:
    for name in filter(facts.__contains__, unmet):
        what = f"Being in the {facts[name]}" if name == "now_op" else f"The constraint {name}={facts[name]}"
        add_note(schema, not_carried_over(what))
    return schema


def decimal(facts: Facts) -> Schema:
    """As a number or as text."""
    digits, places = (
        int(facts[name]) if name in facts else None for name in ("max_digits", "decimal_places")
    )
    shapes: list[tuple[int | None, int | None]] = [(None, places)]
    if digits is not None and places is not None:
        shapes = [(max(digits - places, 0), min(places, digits))]
    elif digits is not None:
        shapes = [(digits - each, each) for each in range(digits + 1)]
    numbers = [_number(facts, whole, fraction) for whole, fraction in shapes]
    text = as_text(numbers) if facts.keys() != {"type"} else {"pattern": f"^{_ANY_DECIMAL}$"}
    if digits is not None:
        # Pydantic reads a JSON number as a double, which can round a long one up to another digit.
        kept = min(digits, DIGITS_OF_A_DOUBLE)
        short = [(min(whole or 0, kept), fraction) for whole, fraction in shapes if (fraction or 0) <= kept]
        numbers = [_number(facts, whole, fraction) for whole, fraction in dict.fromkeys(short)]
    if shapes == [(0, shapes[0][1])]:
        # With no digit before the point, Pydantic takes 0.0 as text but refuses 0.
        numbers = [each | {"not": {"const": 0}} for each in numbers]
        text = text and text | {"minLength": 3}
    options = [
        each
        for each in numbers
        if as_text([{key: each[key] for key in each if key != "multipleOf"}]) != {"not": {}}
    ]
    schema: Schema = {"anyOf": [*map(_finite, options), *([{"type": "string", **text}] if text else [])]}
    if text is None:
        add_note(schema, "It is allowed as a number but not as text, because no pattern says multiple_of.")
    return schema


def _number(facts: Facts, whole: int | None, places: int | None) -> Schema:
    schema: Schema = {"type": "number"}
    for name, keyword in BOUNDS.items():
        if name in facts and math.isfinite(float(facts[name])):
            schema[keyword] = json_number(Fraction(facts[name]))
    low, high = limits_of(schema)
    if whole is not None and (not low or low.value <= -(10**whole)):
        schema = {key: value for key, value in schema.items() if key != "minimum"}
        schema["exclusiveMinimum"] = -(10**whole)
    if whole is not None and (not high or high.value >= 10**whole):
        schema = {key: value for key, value in schema.items() if key != "maximum"}
        schema["exclusiveMaximum"] = 10**whole
    steps = [Fraction(facts["multiple_of"])] if "multiple_of" in facts else []
    steps += [] if places is None else [Fraction(1, 10**places)]
    return schema | {"multipleOf": json_number(least_common_multiple(steps))} if steps else schema


def _finite(number: Schema) -> Schema:
    """Pydantic reads a number beyond a double as infinity, and then refuses it."""
    low, high = limits_of(number)
    return number | ({} if low else {"minimum": -LARGEST}) | ({} if high else {"maximum": LARGEST})


def fraction(facts: Facts) -> Schema:
    bounds = {BOUNDS[name]: json_number(Fraction(facts[name])) for name in BOUNDS if name in facts}
    schema: Schema = {"anyOf": [_finite({"type": "number", **bounds})]}
    if bounds:
        add_note(schema, "It is allowed as a number but not as text, because no pattern says its bounds.")
    else:
        schema["anyOf"].append({"type": "string", "format": "fraction"})
    return schema


def complex_number(_: Facts) -> Schema:
    return {"pattern": f"^-?{_REAL}(j|[+-]{_REAL}j)?$"}


def url(facts: Facts) -> Schema:
    schema: Schema = {
        "pattern": url_pattern(facts.get("allowed_schemes"), needs_host=facts.get("host_required", False))
    }
    if facts.get("max_length") == HTTP_URL_LENGTH:
        # No grammar of xgrammar's has room for it, so every such schema would be Partial.
        add_note(schema, not_carried_over(f"The limit of {HTTP_URL_LENGTH} characters"))
    elif "max_length" in facts:
        schema["maxLength"] = facts["max_length"]
    return schema
