"""Finds the values that fit two branches of a `oneOf`, with the solver that `check` uses."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from spyreform.lowering.shapes import Types, ValueShape
from spyreform.lowering.solver import Solver
from spyreform.patterns.comparison import surely_disjoint
from spyreform.patterns.parsing import parse_pattern
from spyreform.patterns.tree import TooLarge
from spyreform.schema.formats import FORMATS
from spyreform.schema.keywords import subschemas
from spyreform.schema.source import Source
from spyreform.schema.terms import all_of
from spyreform_cli.importing.subschemas import Schema, conjuncts, rename

_BESIDE = ("type", "required")
"""These keywords beside a `oneOf` can keep its branches apart."""


class Overlaps:
    """The schema must not change while this is in use."""

    def __init__(self, root: Any) -> None:
        self._pointers = {id(each): pointer for pointer, each in subschemas(root)}
        self._solver = Solver(Source(root))

    def objects(self, schema: Schema, one: Schema, other: Schema) -> list[set[str]]:
        """For each kind of object that may fit these two branches of its `oneOf`, all that it must have."""
        return [
            set(shape.required())
            for shape in self._shapes(schema, one, other)
            # Closing changes nothing about values that are listed.
            if shape.types & Types.OBJECT and shape.values() is None
        ]

    def pairs(self, schema: Schema) -> Iterator[tuple[Schema, Schema]]:
        """The branches of its `oneOf` that may share a value of any type."""
        for pair in combinations((each for each in schema.get("oneOf", ()) if isinstance(each, dict)), 2):
            if not all(map(_has_disjoint_formats, self._shapes(schema, *pair))):
                yield pair

    def _shapes(self, schema: Schema, one: Schema, other: Schema) -> list[ValueShape]:
        terms = sorted(self._solver.source.term(self._pointers[id(each)]) for each in (one, other))
        try:
            return self._solver.shapes_within(all_of(*terms), self._pointers[id(schema)], _BESIDE)
        except (TooLarge, RecursionError):
            return [ValueShape()]


def overlapping_branches(root: Any) -> list[Schema]:
    overlaps = Overlaps(root)
    return [each for _, schema in subschemas(root) for pair in overlaps.pairs(schema) for each in pair]


def restate_choices_of_formats(root: Any) -> None:
    """No text is both a date and a date-time, say, so `anyOf` says the same. A backend enforces only that."""
    overlaps = Overlaps(root)
    disjoint = [
        schema
        for _, schema in subschemas(root)
        if "anyOf" not in schema
        and all(isinstance(each, dict) for each in schema.get("oneOf", ()))
        and sum("format" in part for each in schema.get("oneOf", ()) for part in conjuncts(root, each)) > 1
        and not any(overlaps.pairs(schema))
    ]
    for schema in disjoint:
        rename(schema, "oneOf", "anyOf")


def _has_disjoint_formats(shape: ValueShape) -> bool:
    patterns = filter(None, (FORMATS[fact.value].pattern for fact in shape.find("format")))
    trees = [parse_pattern(each, search=False).tree for each in patterns]
    return shape.types == Types.STRING and any(surely_disjoint(*pair) for pair in combinations(trees, 2))
