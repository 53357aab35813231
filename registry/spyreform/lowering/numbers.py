"""Writes a number's bounds and multiples."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from spyreform.grammar.numbers import is_printable
from spyreform.lowering.context import Fragment, LoweringContext
from spyreform.lowering.features import Feature
from spyreform.lowering.round_ranges import round_ranges
from spyreform.lowering.shapes import Fact, Types, ValueShape
from spyreform.schema.keywords import EXCLUSIVE_BOUNDS, Schema
from spyreform.schema.numbers import exact, float_or_decimal, json_number, least_common_multiple

MAX_LISTED_MULTIPLES = 512
# A grammar needs a state for each remainder. Past these, xgrammar ignores the keyword and guidance crashes.
MAX_INTEGER_DIVISOR = 1024
MAX_DIVISOR = 100_000
# Backends hold bounds in 64 bits, some of them after a trip through a double.
LARGEST_INTEGER = 2**63 - 1
LARGEST_SAFE_BOUND = 9 * 10**18


class _LowerBound(NamedTuple):
    """An upper bound is the lower bound of the negated number, so one code serves both."""

    value: Fraction
    exclusive: bool
    fact: Fact

    def first_multiple(self, step: Fraction) -> int:
        return math.floor(self.value / step) + 1 if self.exclusive else math.ceil(self.value / step)


def possible_numbers(shape: ValueShape) -> Types:
    lower, upper = _bounds(shape)
    step = _step(shape)
    types = Types.INTEGER if step and step.denominator == 1 else Types.NUMBER
    if lower and upper:
        if not _multiples(lower, upper, Fraction(1)):
            types &= Types.FRACTION
        if lower.value > -upper.value or (
            lower.value == -upper.value and (lower.exclusive or upper.exclusive)
        ):
            return Types.NONE
        if step and not _multiples(lower, upper, step):
            return Types.NONE
    return types


def few_integers(shape: ValueShape) -> list[int] | None:
    """All of its values but null and the booleans. None unless those are few, and whole."""
    others = shape.types & ~(Types.NULL | Types.BOOLEAN)
    lower, upper = _bounds(shape)
    if others != Types.INTEGER or not (lower and upper):
        return None if others else []
    step = Fraction((_step(shape) or Fraction(1)).numerator)
    multiples = _multiples(lower, upper, step)
    return None if multiples[MAX_LISTED_MULTIPLES:] else [int(count * step) for count in multiples]


def write_number(shape: ValueShape, context: LoweringContext) -> Schema:
    whole = not shape.types & Types.FRACTION
    schema: Schema = {"type": "integer" if whole else "number"}
    step = _step(shape)
    if step and whole:
        step = None if step.numerator == 1 else Fraction(step.numerator)
    if context.target.notation:
        schema = _for_grammar(schema, shape, step, context)
    else:
        schema = _for_converter(schema, shape, step, context)
    if schema.keys() != {"type"}:
        context.fragments.append(Fragment([fact.pointer for fact in shape.facts], schema, shape))
    return schema


def _for_grammar(
    schema: Schema, shape: ValueShape, step: Fraction | None, context: LoweringContext
) -> Schema:
    for bound, sign in zip(_bounds(shape), (1, -1), strict=True):
        if bound and context.takes(Feature.NUMBER_BOUNDS, bound.fact.pointer):
            bounded = schema | _spelt(bound.value, sign, exclusive=bound.exclusive)
            if is_printable(bounded):
                schema = bounded
            else:
                context.gap(bound.fact.pointer)
    if step:
        pointers, stepped = shape.pointers("multipleOf"), schema | {"multipleOf": json_number(step)}
        if not context.refuses(*pointers) and is_printable(stepped):
            return stepped
        context.gap(*pointers)
    return schema


def _for_converter(
    schema: Schema, shape: ValueShape, step: Fraction | None, context: LoweringContext
) -> Schema:
    whole = schema["type"] == "integer"
    lower, upper = _bounds(shape)
    if step:
        # Among quarters a converter writes no 4.0, and so leads a model that means it to 4.25.
        context.prefers_grammar |= step.denominator > 1
        pointers = shape.pointers("multipleOf")
        is_refused = context.refuses(*pointers)
        usable = not is_refused and step.numerator <= MAX_DIVISOR
        is_plain = whole and not (lower or upper) and step <= MAX_INTEGER_DIVISOR
        has_signs = context.has(Feature.NEGATIVE_MULTIPLES) or (lower and lower.value >= 0)
        if usable and has_signs and context.has(Feature.MULTIPLES):
            schema["multipleOf"] = _json_number(step)
        elif lower and upper and not is_refused and (listed := _listed(_multiples(lower, upper, step), step)):
            return listed
        elif usable and is_plain and context.has(Feature.UNBOUNDED_INTEGER_MULTIPLES):
            # vLLM refuses multipleOf beside a plain `type`, whether or not this xgrammar enforces it.
            schema = {"type": ["integer"], "multipleOf": _json_number(step)}
        else:
            context.gap(*sorted(pointers))
    if lower and upper and not whole and not context.has(Feature.CLOSE_EXCLUSIVE_BOUNDS):
        # Between 0 and 0.5, guidance writes a 0 that is excluded.
        for bound in (lower, upper) if -upper.value - lower.value < 1 else ():
            if bound.exclusive and bound.value.denominator == 1:
                context.gap(bound.fact.pointer)
    needs_round_ranges = context.has(Feature.ROUND_INTEGER_BOUNDS) and not context.has(Feature.INTEGER_BOUNDS)
    if whole and (lower or upper) and len(schema) == 1 and needs_round_ranges:
        return _in_round_ranges(lower, upper, context)
    feature = Feature.INTEGER_BOUNDS if whole else Feature.NUMBER_BOUNDS
    for end, sign in ((lower, 1), (upper, -1)):
        if end and context.takes(feature, end.fact.pointer):
            schema |= _write_bound(end, sign, whole, context)
    return schema


def _in_round_ranges(
    lower: _LowerBound | None, upper: _LowerBound | None, context: LoweringContext
) -> Schema:
    """With both bounds if that takes few enough ranges, and else with one."""
    one = Fraction(1)
    first, last = (
        each if each and not context.refuses(each.fact.pointer) else None for each in (lower, upper)
    )
    for low, high in ((first, last), (first, None), (None, last)):
        ends = low and low.first_multiple(one), high and -high.first_multiple(one)
        if (low or high) and (ranges := round_ranges(*ends)):
            break
    else:
        low, high, ranges = None, None, [(None, None)]
    for bound in (lower, upper):
        if bound and bound is not low and bound is not high:
            context.gap(bound.fact.pointer)
    options = [
        {"type": "integer"}
        | {keyword: end for keyword, end in (("minimum", start), ("maximum", stop)) if end is not None}
        for start, stop in ranges
    ]
    return options[0] if len(options) == 1 else {"anyOf": options}


def _write_bound(bound: _LowerBound, sign: int, whole: bool, context: LoweringContext) -> Schema:
    value = Fraction(bound.first_multiple(Fraction(1))) if whole else bound.value
    exclusive = bound.exclusive and not whole
    if context.has(Feature.HUGE_BOUNDS):
        fits = not whole or abs(value) <= LARGEST_INTEGER + (sign > 0)
    elif abs(value) <= LARGEST_SAFE_BOUND:
        fits = (Fraction if whole else exact)(float(value)) == value
    else:
        fits = whole and sign < 0 and -value == LARGEST_INTEGER
    if not fits:
        context.gap(bound.fact.pointer)
        return {}
    return _spelt(value, sign, exclusive=exclusive)


def _spelt(value: Fraction, sign: int, *, exclusive: bool) -> Schema:
    keyword = "minimum" if sign > 0 else "maximum"
    return {EXCLUSIVE_BOUNDS[keyword] if exclusive else keyword: _json_number(sign * value)}


def _bounds(shape: ValueShape) -> tuple[_LowerBound | None, _LowerBound | None]:
    def tightest(keyword: str, sign: int) -> _LowerBound | None:
        facts = shape.find(keyword, EXCLUSIVE_BOUNDS[keyword])
        bounds = (_LowerBound(sign * exact(fact.value), fact.keyword != keyword, fact) for fact in facts)
        return max(bounds, key=lambda bound: (bound.value, bound.exclusive), default=None)

    return tightest("minimum", 1), tightest("maximum", -1)


def _step(shape: ValueShape) -> Fraction | None:
    steps = [exact(fact.value) for fact in shape.find("multipleOf")]
    return least_common_multiple(steps) if steps else None


def _multiples(lower: _LowerBound, upper: _LowerBound, step: Fraction) -> range:
    """How many times the step each of them is."""
    return range(lower.first_multiple(step), 1 - upper.first_multiple(step))


def _listed(multiples: range, step: Fraction) -> Schema | None:
    # xgrammar prints a listed number with 17 digits, which only binary fractions survive.
    if not multiples or multiples[MAX_LISTED_MULTIPLES:] or step.denominator.bit_count() != 1:
        return None
    return {"enum": [_json_number(count * step) for count in multiples]}


def _json_number(number: Fraction) -> int | float | Decimal:
    return json_number(number) if abs(number) <= 2**64 else float_or_decimal(number)
