"""The keywords of JSON Schema, which drafts have them, and which of them hold subschemas."""

from collections.abc import Iterator
from typing import Any

from spyreform.pointers import child
from spyreform.schema.drafts import Draft

Schema = dict[str, Any]


def _since(draft: Draft, keywords: str) -> dict[str, Draft]:
    return dict.fromkeys(keywords.split(), draft)


ASSERTIONS = {
    **_since(
        Draft.DRAFT_4,
        "$ref type enum allOf anyOf oneOf not minimum maximum exclusiveMinimum exclusiveMaximum multipleOf"
        " minLength maxLength pattern format items additionalItems minItems maxItems uniqueItems properties"
        " patternProperties additionalProperties required minProperties maxProperties dependencies",
    ),
    **_since(Draft.DRAFT_6, "const contains propertyNames contentEncoding contentMediaType"),
    **_since(Draft.DRAFT_7, "if then else"),
    **_since(
        Draft.DRAFT_2019,
        "dependentRequired dependentSchemas minContains maxContains unevaluatedItems unevaluatedProperties"
        " $recursiveRef",
    ),
    **_since(Draft.DRAFT_2020, "prefixItems $dynamicRef"),
}
"""The keywords that can make an instance invalid, each with the first draft that has it."""

ANNOTATIONS = frozenset(
    {"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment"}
    | {"$defs", "definitions", "title", "description", "default", "examples", "example", "deprecated"}
    | {"readOnly", "writeOnly", "contentSchema", "discriminator"}
)

TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
DEFINITIONS = ("$defs", "definitions")
DYNAMIC_REFERENCES = ("$dynamicRef", "$recursiveRef")
COMBINATORS = ("allOf", "anyOf", "oneOf")
EXCLUSIVE_BOUNDS = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}

SUBSCHEMA_KEYWORDS = (
    *COMBINATORS,
    *("not", "if", "then", "else", "additionalProperties", "propertyNames", "unevaluatedProperties"),
    *("items", "prefixItems", "additionalItems", "contains", "unevaluatedItems"),
)
"""Their value is a subschema, or a list of them."""
SUBSCHEMA_MAP_KEYWORDS = ("properties", "patternProperties", "dependencies", "dependentSchemas", *DEFINITIONS)
"""Their value holds subschemas by name."""


def listed_types(schema: Schema) -> list[Any]:
    """The value of `type` as a list, whether or not it is valid."""
    types = schema.get("type", [])
    return types if isinstance(types, list) else [types]


def listed_values(schema: Schema) -> list[Any] | None:
    """Those of `const`, or else of `enum`."""
    return [schema["const"]] if "const" in schema else schema.get("enum")


def names_a_type(schema: Schema) -> bool:
    return any(each in TYPES for each in listed_types(schema))


def item_keywords(schema: Schema) -> tuple[str, str]:
    """The keywords for a tuple's leading items and for the rest, which draft 2020-12 renamed."""
    return ("items", "additionalItems") if isinstance(schema.get("items"), list) else ("prefixItems", "items")


def pointers_under(schema: Schema, pointer: str, *keywords: str) -> list[str]:
    """Where the subschemas of these keywords are, whether each holds one, a list or a map of them."""
    found: list[str] = []
    for keyword in filter(schema.__contains__, keywords):
        if keyword in SUBSCHEMA_MAP_KEYWORDS:
            found += (child(pointer, keyword, name) for name in schema[keyword])
        elif isinstance(schema[keyword], list):
            found += (child(pointer, keyword, index) for index in range(len(schema[keyword])))
        else:
            found.append(child(pointer, keyword))
    return found


def children(schema: Schema, pointer: str) -> Iterator[tuple[str, Schema]]:
    """The subschemas directly inside, leaving out the boolean ones."""
    for keyword, value in schema.items():
        locations: list[tuple[str, Any]] = []
        if keyword in SUBSCHEMA_MAP_KEYWORDS and isinstance(value, dict):
            locations = [(child(pointer, keyword, name), each) for name, each in value.items()]
        elif keyword in SUBSCHEMA_KEYWORDS and isinstance(value, list):
            locations = [(child(pointer, keyword, index), each) for index, each in enumerate(value)]
        elif keyword in SUBSCHEMA_KEYWORDS:
            locations = [(child(pointer, keyword), value)]
        yield from ((location, each) for location, each in locations if isinstance(each, dict))


def subschemas(schema: Any, pointer: str = "") -> Iterator[tuple[str, Schema]]:
    """The schema and every subschema at any depth, in the author's order."""
    if isinstance(schema, dict):
        yield pointer, schema
        for location, each in children(schema, pointer):
            yield from subschemas(each, location)
