"""Finds the subschemas of the author's own text that apply to a part of a value."""

from collections.abc import Iterable, Iterator
from typing import Any

from spyreform.compatibility.proof import InstancePath
from spyreform.schema.keywords import COMBINATORS
from spyreform.schema.source import Source
from spyreform.schema.terms import Term

_UNKNOWN: Any = object()


def in_place_subschemas(source: Source, pointers: Iterable[str], value: Any = _UNKNOWN) -> list[str]:
    """These subschemas and all that they apply to the same value, outermost first.

    Given the value, alternatives that it does not meet are left out, unless it meets none.
    """
    found = list(dict.fromkeys(pointers))
    for pointer in found:
        found += [each for each in _applied(source, pointer, value) if each not in found]
    return found


def _applied(source: Source, pointer: str, value: Any) -> Iterator[str]:
    for keyword in source.assertions(pointer):
        if keyword in ("$ref", "then", "else", *COMBINATORS):
            branches = source.applied(pointer, keyword)
            chooses = keyword in ("anyOf", "oneOf") and value is not _UNKNOWN
            met = [each for each in branches if chooses and source.accepts(Term(each), value)]
            yield from met or branches


def nearest(source: Source, path: InstancePath, value: Any = _UNKNOWN) -> tuple[list[str], bool]:
    """The subschemas that apply furthest along the path, and whether they reach its end."""
    pointers = in_place_subschemas(source, [""], value)
    for step in path:
        if not (deeper := source.below(pointers, step)):
            return pointers, False
        value = value if value is _UNKNOWN else value[step]
        pointers = in_place_subschemas(source, deeper, value)
    return pointers, True


def defining(source: Source, pointers: list[str]) -> str:
    """The first of the subschemas that has a keyword other than `$ref` and the combinators."""
    own = (each for each in pointers if source.assertions(each).keys() - {"$ref", *COMBINATORS})
    return next(own, pointers[0])
