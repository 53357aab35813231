"""Writes an array's items and counts."""

import math
from typing import Any

from spyreform.grammar.values import set_size
from spyreform.lowering.context import Fragment, LoweringContext, Write
from spyreform.lowering.features import Feature
from spyreform.lowering.numbers import few_integers
from spyreform.lowering.shapes import Types, ValueShape, by_identity, extent_keywords
from spyreform.lowering.solver import Solver
from spyreform.schema.keywords import Schema
from spyreform.schema.terms import all_of

MIN_LARGE_COUNT = 1000
"""guidance has a symbol for each item up to a count, and room for 65,000 in all."""
MAX_SET_SIZE = 2400
"""Enough for any subset of 9 values, for 3 of 16, or for 2 of 48."""
MAX_COUNT_BESIDE_CONTAINS = 200
"""A grammar has two rules for each count of items."""


def write_array(shape: ValueShape, solver: Solver, context: LoweringContext, write: Write) -> Schema:
    least, most = shape.extent("Items")
    leading: list[Any] = []
    while (
        len(leading) < min(shape.leading_items(), most)
        and (item := write(shape.item(len(leading)))) is not False
    ):
        leading.append(item)
    others = write(shape.item(len(leading))) if len(leading) < most else False
    if others is False:
        most = len(leading)

    schema: Schema = {"type": "array"}
    is_countable = (least if most == math.inf else most) <= MAX_COUNT_BESIDE_CONTAINS
    for fact in shape.find("contains"):
        is_plain = is_countable and not leading and others is not False and "contains" not in schema
        if is_plain and context.takes(Feature.CONTAINS, fact.pointer):
            # `contains` lists only some of an item's properties, so the item must stay open.
            wanted = write(all_of(*shape.item(0), fact.value), keep_open=True)
            if wanted is not False:
                schema["contains"] = wanted
                context.large_counts.add(fact.pointer)
                continue
        context.gap(fact.pointer)
    if leading and not context.takes(Feature.TUPLES, shape.find("items")[0].pointer):
        schema["items"] = {"anyOf": leading if others is False else [*leading, others]}
    elif leading:
        schema |= {"prefixItems": leading, "items": others}
    elif others is False:
        return {"const": []}
    else:
        schema["items"] = others

    counts = shape.find("minItems", "maxItems")
    if all([context.takes(Feature.ITEM_COUNTS, fact.pointer) for fact in counts]):  # noqa: C419 - each is reported
        keywords = extent_keywords("Items", least, math.inf if others is False else most)
        schema |= keywords
        context.large_counts.update(fact.pointer for fact in counts if fact.value >= MIN_LARGE_COUNT)
        if counts:
            alone = {"type": "array", "items": {"type": "null"}, **keywords}
            context.fragments.append(Fragment([fact.pointer for fact in counts], alone))
    unique = shape.pointers("uniqueItems") if most > 1 else []
    is_wanted = unique and context.has(Feature.SETS) and not context.refuses(*unique)
    values = _possible_items(shape, solver) if is_wanted and not (leading or "contains" in schema) else []
    if max(least, 1) <= len(values) and set_size(len(values), most) <= MAX_SET_SIZE:
        context.large_counts.update(unique)
        return schema | {"items": {"enum": values}, "uniqueItems": True}
    context.gap(*unique)
    return schema


def _possible_items(shape: ValueShape, solver: Solver) -> list[Any]:
    """Empty if they cannot be listed."""
    found: list[Any] = []
    for item in solver.shapes(shape.item(0)):
        if (listed := item.values()) is not None:
            found += listed.values()
        elif item.find("opaque") or (integers := few_integers(item)) is None:
            return []
        else:
            found += [*integers, *(each for each in (None, True, False) if Types.of(each) & item.types)]
    return list(by_identity(found).values())
