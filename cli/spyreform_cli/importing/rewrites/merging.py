"""Makes one object of an object that `allOf` or `$ref` spreads over several subschemas.

Only then can it be closed, since `additionalProperties` sees only the properties beside it.
"""

import copy
from collections.abc import Iterator
from typing import Any

from spyreform.schema.keywords import ASSERTIONS, listed_types, subschemas
from spyreform_cli.importing.notes import NOTES
from spyreform_cli.importing.subschemas import (
    Schema,
    conjuncts,
    overwrite,
    pruning_definitions,
    restrict,
    targets,
)

MAX_DEPTH = 4
"""How deep objects are merged where two parts declare the same property. Recursion would have no end."""

_JOINING = ("allOf", "$ref")
_DEPEND_ON_SIBLINGS = {
    *("patternProperties", "unevaluatedProperties", "if", "then", "else"),
    *("items", "prefixItems", "additionalItems", "contains", "unevaluatedItems"),
}
_INHERITED = ("description", "readOnly", "writeOnly")


def merge_objects(root: Any) -> None:
    with pruning_definitions(root):
        for _, schema in reversed(list(subschemas(root))):
            if _is_spread(conjuncts(root, schema)):
                overwrite(schema, _merged(root, schema))


def _is_spread(parts: list[Schema]) -> bool:
    """Whether several parts describe one object, and can be merged with no change in meaning."""
    names = {name for each in parts for name in each.get("properties", ())}
    limited = [each for each in parts if each.get("additionalProperties", True) is not True]
    return (
        sum(bool(each.keys() & {"properties", "required"}) for each in parts) > 1
        and all("object" in listed_types(each) for each in parts if "type" in each)
        and not any(each.keys() & _DEPEND_ON_SIBLINGS or False in each.get("allOf", ()) for each in parts)
        and len(limited) <= 1
        and all(each.get("properties", {}).keys() == names for each in limited)
    )


def _merged(root: Any, schema: Schema, depth: int = 0) -> Schema:
    merged: Schema = {}
    for keyword, value, is_own in _keywords(root, schema, [schema]):
        if keyword == "properties":
            properties = merged.setdefault(keyword, {})
            for name, each in copy.deepcopy(value).items():
                properties[name] = _both(root, properties[name], each, depth) if name in properties else each
        elif keyword in ("required", NOTES):
            merged[keyword] = list(dict.fromkeys([*merged.get(keyword, ()), *value]))
        elif keyword == "type":
            types = [each for each in listed_types({"type": value}) if each in merged.get("type", [each])]
            merged[keyword] = types[0] if len(types) == 1 else types
        elif keyword == "additionalProperties":
            merged[keyword] = copy.deepcopy(merged.get(keyword, True) if value is True else value)
        elif keyword in ASSERTIONS:
            restrict(merged, {keyword: copy.deepcopy(value)})
        elif is_own or (keyword in _INHERITED and keyword not in schema):
            merged[keyword] = value
    return merged


def _keywords(root: Any, schema: Schema, seen: list[Schema]) -> Iterator[tuple[str, Any, bool]]:
    """Each keyword, its value and whether it is the schema's own, in the order of generation."""
    for keyword, value in schema.items():
        if keyword not in _JOINING:
            yield keyword, value, schema is seen[0]
            continue
        for part in value if keyword == "allOf" else targets(root, schema):
            if isinstance(part, dict) and not any(part is each for each in seen):
                seen.append(part)
                yield from _keywords(root, part, seen)


def _both(root: Any, first: Any, second: Any, depth: int) -> Any:
    """One schema for a property that two parts declare."""
    if first is True or first == second:
        return second
    if second is True:
        return first
    if False in (first, second):
        return False
    if (first.keys() | second.keys()) & {"$ref", "properties", "additionalProperties", *_DEPEND_ON_SIBLINGS}:
        joined = {"allOf": [first, second]}
        return (
            _merged(root, joined, depth + 1)
            if depth < MAX_DEPTH and _is_spread(conjuncts(root, joined))
            else joined
        )
    both = first | {keyword: value for keyword, value in second.items() if keyword not in ASSERTIONS}
    if "enum" in first and "enum" in second and all(each in first["enum"] for each in second["enum"]):
        both["enum"] = second["enum"]
    restrict(both, {keyword: value for keyword, value in second.items() if keyword in ASSERTIONS})
    return both
