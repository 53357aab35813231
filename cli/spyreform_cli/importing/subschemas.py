"""Walks and changes subschemas. A reference is followed only if it is a pointer from the root."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import unquote

from spyreform.pointers import follow, steps
from spyreform.schema.keywords import DEFINITIONS, children, subschemas

Schema = dict[str, Any]
Part = TypeVar("Part")

CONDITIONS = ("not", "if", "contains")
"""Under these a subschema is a condition, so to tighten it can make the whole allow more."""

NULLABLE = ("nullable", "x-nullable")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def overwrite(schema: Schema, content: Schema) -> None:
    """In place, so that whatever holds the subschema sees the change."""
    content = dict(content)
    schema.clear()
    schema.update(content)


def rename(schema: Schema, keyword: str, new: str) -> None:
    overwrite(schema, {new if key == keyword else key: value for key, value in schema.items()})


def restrict(schema: Schema, rules: Schema) -> None:
    """Adds rules, and keeps those that are there."""
    for keyword, value in rules.items():
        if keyword not in schema or schema[keyword] == value:
            schema[keyword] = value
        elif keyword in _LOWER_BOUNDS:
            schema[keyword] = max(schema[keyword], value)
        elif keyword in _UPPER_BOUNDS:
            schema[keyword] = min(schema[keyword], value)
        else:
            schema["allOf"] = [*schema.get("allOf", ()), {keyword: value}]


def closure(
    parts: Iterable[Part],
    neighbours: Callable[[Part], Iterable[Part]],
    schema_of: Callable[[Part], Any] = lambda part: part,
) -> list[Part]:
    """Those subschemas and all that they lead to, nearest first. Boolean ones are left out."""
    found: dict[int, Part] = {}
    for each in (waiting := list(parts)):
        if isinstance(schema := schema_of(each), dict) and id(schema) not in found:
            found[id(schema)] = each
            waiting += neighbours(each)
    return list(found.values())


def targets(root: Any, schema: Schema) -> list[Any]:
    """A list with the target of the schema's `$ref`, or an empty one if it has none within the root."""
    with suppress(LookupError):
        if f"{schema['$ref']}/".startswith("#/"):
            return [follow(root, unquote(schema["$ref"][1:]))]
    return []


def as_list(value: Any) -> list[Any]:
    """For a keyword of a schema that has not been validated yet."""
    return value if isinstance(value, list) else []


def conjuncts(root: Any, schema: Any) -> list[Schema]:
    """The subschema, and all that `$ref` and `allOf` hold the same value to."""
    return closure([schema], lambda each: [*targets(root, each), *as_list(each.get("allOf"))])


def reached(root: Any, schemas: list[Schema]) -> list[Schema]:
    """The subschemas, and all that they hold or refer to at any depth."""
    return closure(schemas, lambda each: [*targets(root, each), *dict(children(each, "")).values()])


def common_values(schemas: list[Schema]) -> list[Any] | None:
    """The values that every `enum` and `const` allows. None if no schema has either."""
    lists = [
        each["enum"] if isinstance(each.get("enum"), list) else [each["const"]]
        for each in schemas
        if isinstance(each.get("enum"), list) or "const" in each
    ]
    return [value for value in lists[0] if all(value in each for each in lists)] if lists else None


@contextmanager
def pruning_definitions(root: Any) -> Iterator[None]:
    """Drops the definitions that an edit leaves unused. One that was never used stays."""
    spare = unused_definitions(root, [])
    yield
    for section, name in unused_definitions(root, spare):
        del root[section][name]
        if not root[section]:
            del root[section]


def unused_definitions(root: Any, kept: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """The section and name of each that neither the root nor those `kept` lead to."""
    if not isinstance(root, dict):
        return []
    used = [*kept, *_references({key: root[key] for key in root if key not in DEFINITIONS})]
    for section, name in used:
        used += [each for each in _references(root[section][name]) if each not in used]
    return [
        (section, name)
        for section in DEFINITIONS
        for name in root.get(section, ())
        if (section, name) not in used
    ]


def _references(schema: Any) -> set[tuple[str, ...]]:
    paths = (steps(unquote(each["$ref"][1:])) for _, each in subschemas(schema) if "$ref" in each)
    return {tuple(path[:2]) for path in paths if path}
