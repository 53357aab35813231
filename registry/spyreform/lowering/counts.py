"""Writes an object's `minProperties` and `maxProperties`."""

import math
from collections.abc import Iterator
from itertools import islice

from spyreform.lowering.context import LoweringContext
from spyreform.lowering.features import Feature
from spyreform.lowering.shapes import ValueShape, extent, extent_keywords
from spyreform.schema.keywords import Schema

MAX_CASES = 32
MAX_COUNTED_RULES = 2000
"""A grammar has a rule for each property and each count of those before it."""


def with_counts(schema: Schema, shape: ValueShape, context: LoweringContext) -> Schema:
    """Where a backend cannot count optional properties, each way to meet the counts is written out."""
    facts = [fact for fact in shape.find("minProperties") if fact.value > len(shape.required())]
    facts += [fact for fact in shape.find("maxProperties") if fact.value < _capacity(schema)]
    if not facts:
        return schema
    feature = Feature.OPTIONAL_PROPERTY_COUNTS if _optional(schema) else Feature.PROPERTY_COUNTS
    needed = (Feature.REQUIRED, Feature.FALSE_PROPERTIES, Feature.PROPERTY_COUNTS)
    pointers = [fact.pointer for fact in facts]
    if not context.has(feature) and all(map(context.has, needed)) and not context.refuses(*pointers):
        cases = list(islice(_cases(schema, *extent(facts, "Properties")), MAX_CASES + 1))
        if 0 < len(cases) <= MAX_CASES:
            context.large_counts.update(pointers)
            return {"anyOf": cases}
    largest = max(fact.value for fact in facts)
    rules = min(largest, _capacity(schema)) * len(_optional(schema))
    if context.target.notation and rules > MAX_COUNTED_RULES:
        context.gap(*pointers)
        return schema
    kept = tuple(fact for fact in facts if context.takes(feature, fact.pointer))
    return schema | extent_keywords("Properties", *extent(kept, "Properties"))


def _cases(whole: Schema, least: int, most: float) -> Iterator[Schema]:
    pending = [whole]
    while pending:
        schema = pending.pop()
        required, optional = schema.get("required", []), _optional(schema)
        if _capacity(schema) < least:
            continue
        if least <= len(required) and _capacity(schema) <= most:
            yield schema
        elif len(required) == most:
            properties = {
                name: each for name, each in schema.get("properties", {}).items() if name in required
            }
            yield {
                "type": "object",
                "properties": properties,
                "required": required,
                "additionalProperties": False,
            }
        elif not optional:
            yield schema | extent_keywords("Properties", least, most)
        else:
            pending.append(schema | {"properties": schema["properties"] | {optional[0]: False}})
            pending.append(schema | {"required": [*required, optional[0]]})


def _optional(schema: Schema) -> list[str]:
    required = set(schema.get("required", ()))
    return [
        name
        for name, each in schema.get("properties", {}).items()
        if each is not False and name not in required
    ]


def _capacity(schema: Schema) -> float:
    is_closed = schema.get("additionalProperties") is False and "patternProperties" not in schema
    return len(schema.get("required", ())) + len(_optional(schema)) if is_closed else math.inf
