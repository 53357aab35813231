"""Turns an answer into the value of `self`. The schema, and not the spelling, says what a value is."""

import json
from contextlib import suppress
from fractions import Fraction
from typing import Any

from spyreform.constraint import Constraint, Kind
from spyreform.rules.meter import EvaluationError
from spyreform.rules.numbers import Number, parse_decimal
from spyreform.rules.schema_types import answer_type
from spyreform.rules.types import ALL_KINDS, Type
from spyreform.rules.values import CalendarText, DurationText, TimestampText


def parse_answer(text: str, constraint: Constraint) -> Any:
    """Raises ValueError if the constraint is a JSON Schema and the text is not JSON."""
    return read_json(text, answer_type(constraint)) if constraint.kind is Kind.JSON else text


def read_json(text: str, expected: Type) -> Any:
    """Raises ValueError."""
    try:
        return _typed(_decoder.decode(text), expected)
    except EvaluationError as error:
        raise ValueError(str(error)) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _typed(value: Any, expected: Type) -> Any:
    kind, kinds = type(value), expected.kinds
    if kind is str:
        if expected.numerals and (number := quoted_number(value, expected)) is not None:
            return number
        is_time = ("timestamp" in kinds or "duration" in kinds) and kinds != ALL_KINDS
        return _time(value, kinds) if is_time else value
    if kind is dict:
        return {name: _typed(item, expected.member(name)) for name, item in value.items()}
    if kind is list:
        return [_typed(item, expected.member(at)) for at, item in enumerate(value)]
    # Otherwise `self.total / 2` would drop the half whenever the model wrote 7 for 7.0.
    if kind is int and "double" in kinds:
        return Fraction(value)
    if kind is Fraction and "double" not in kinds and value.denominator == 1:
        return value.numerator
    return value


def quoted_number(text: str, expected: Type) -> Number | None:
    """Its value, where the schema allows a number with or without quotes."""
    if expected.numerals and "string" not in expected.kinds:
        with suppress(EvaluationError):
            number = parse_decimal(text)
            return number if "double" in expected.kinds else number.numerator
    return None


def _time(text: str, kinds: frozenset[str]) -> str:
    for kind, marked in (("timestamp", TimestampText), ("duration", DurationText)):
        if kind in kinds:
            with suppress(EvaluationError):
                result = marked(text)
                result.meaning = marked.parse(text)
                return result
    return CalendarText(text) if "duration" in kinds and text.startswith("P") else text


_decoder = json.JSONDecoder(parse_float=parse_decimal, parse_constant=parse_decimal)
