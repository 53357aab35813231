"""Finds where a valid JSON Schema plainly does not say what its author meant."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import jsonschema_rs

from spyreform.analysis.lint import lint_regex
from spyreform.analysis.near_misses import keywords_meant_by, names_meant_by
from spyreform.analysis.reachability import reachable_groups
from spyreform.analysis.wrappers import (
    is_wrapper_key,
    looks_like_schema,
    unknown_members,
    wrapped_schema,
    wrapper_around,
)
from spyreform.documents import compact_json
from spyreform.findings import Finding, FindingCode, warning
from spyreform.pointers import child, follow, steps
from spyreform.schema.formats import FORMATS, HINTS
from spyreform.schema.keywords import ANNOTATIONS, ASSERTIONS, DEFINITIONS, listed_types
from spyreform.schema.source import Source
from spyreform.schema.terms import Term
from spyreform.schema.validators import matches

MAX_MISSING_NAMES = 100
"""How many undeclared names of one `required` are compared with every declared one."""

_ONLY_FOR = {
    keyword: set(types.split())
    for types, keywords in {
        "number integer": "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
        "string": "minLength maxLength pattern format",
        "array": "items prefixItems additionalItems minItems maxItems uniqueItems contains",
        "object": "properties patternProperties additionalProperties required minProperties maxProperties",
    }.items()
    for keyword in keywords.split()
}
_COUNTS = {"minLength": "minItems", "maxLength": "maxItems"}
_SAY_NOTHING_OF_MEMBERS = {"type", "required", "additionalProperties", "minProperties", "maxProperties"}
_NO_SPACE_AFTER_COLON = re.compile(r"(\$?\w+):(\S.*)")
_QUOTED_ONCE_MORE = re.compile(r"(?<!\\)\\\\[dws][+*{]|^/\^.*/[a-z]*$|^/.*(?<!\\)\$/[a-z]*$")
"""A count of a class whose backslash is doubled, or an anchored pattern between JavaScript's slashes."""
_LISTING_OF_PROPERTY = re.compile(r"((.*)/properties/[^/]*)/(?:enum|const)", re.DOTALL)
_DEFAULTS: dict[str, list[Any]] = {
    **{keyword: [True, {}] for keyword in ("additionalProperties", "additionalItems", "items")},
    **{keyword: [0] for keyword in ("minLength", "minItems", "minProperties")},
    **{keyword: [{}] for keyword in ("properties", "patternProperties")},
    "required": [[]],
    "uniqueItems": [False],
}
"""With these values, a keyword that is spelt right has no effect either."""
_BRANCH = re.compile(r"(.*)/(allOf|anyOf|oneOf)/[0-9]+")


def find_mistakes(source: Source) -> Iterator[Finding]:
    """As warnings: whether they reject the schema is a matter of policy."""
    seen = set()
    for group in reachable_groups(source):
        for pointer in group:
            if pointer not in seen and isinstance(schema := follow(source.root, pointer), dict):
                seen.add(pointer)
                misspelt = list(_misspelt_keywords(schema, pointer))
                yield from misspelt or _misplaced(source, schema, pointer)
                yield from _misspelt_format(source.assertions(pointer), pointer)
                yield from _without_effect(source, schema, pointer)
                yield from _excluded_values(source, pointer)
                yield from _misspelt_names(source, group, pointer)


def only_omits_a_field(source: Source, mistake: Finding) -> bool:
    """Whether an optional property can have no value at all, so that no wrong one is ever written."""
    found = _LISTING_OF_PROPERTY.fullmatch(mistake.pointer)
    if mistake.code != FindingCode.EXCLUDED_VALUE or not found:
        return False
    field, owner = found.groups()
    if {"if", "not"} & set(steps(owner)):
        # There it switches a rule off.
        return False
    required = source.assertions(owner).get("required")
    is_required = isinstance(required, list) and steps(field)[-1] in required
    values = _listed(source.assertions(field), steps(mistake.pointer)[-1])
    return not is_required and not any(source.accepts(Term(field), each) for each in values)


def regex_mistakes(pattern: str, pointer: str) -> Iterator[Finding]:
    return lint_regex(pattern, pointer) if _QUOTED_ONCE_MORE.search(pattern) else iter(())


def _misspelt_keywords(schema: dict[str, Any], pointer: str) -> Iterator[Finding]:
    for word, value in schema.items():
        if word in ASSERTIONS or word in ANNOTATIONS:
            continue
        if value is None and (glued := _NO_SPACE_AFTER_COLON.fullmatch(word)) and glued[1] in ASSERTIONS:
            fix = f"Put a space after the colon: `{glued[1]}: {glued[2][:80]}`."
        elif meant := next((each for each in keywords_meant_by(word) if _fits(each, value, schema)), None):
            fix = f"Did you mean {meant}? If it is a keyword of your own, begin it with x-."
        else:
            continue
        message = f"{word[:80]} is not a keyword, and has no effect."
        yield warning(FindingCode.UNKNOWN_KEYWORD, message, fix, child(pointer, word))


def _fits(keyword: str, value: Any, schema: dict[str, Any]) -> bool:
    """Whether the keyword, with this value, is what the schema lacks."""
    types = _types(schema)
    if keyword in schema or (types and not types & _ONLY_FOR.get(keyword, types)):
        return False
    if value in _DEFAULTS.get(keyword, ()):
        return False
    if keyword == "const" and types:
        return _type_check(types).is_valid(value)
    if keyword == "$ref":
        return isinstance(value, str) and value.startswith("#")
    is_draft_4_flag = keyword.startswith("exclusive") and value is True
    return is_draft_4_flag or jsonschema_rs.meta.is_valid({keyword: value})


def _misplaced(source: Source, schema: dict[str, Any], pointer: str) -> Iterator[Finding]:
    """Finds fields written outside `properties`, and schemas left inside a wrapper."""
    assertions, members = source.assertions(pointer), unknown_members(schema)
    is_map = isinstance(assertions.get("additionalProperties"), dict)
    if is_map or assertions.keys() - _SAY_NOTHING_OF_MEMBERS or _types(schema) - {"object", "null"}:
        return
    allows_all = not pointer and not assertions
    fields = [key for key, value in members.items() if looks_like_schema(value) and not is_wrapper_key(key)]
    # Deeper down, vendors' keywords hold schemas too, so there it takes more to be sure.
    if pointer and not ("type" in assertions and len(fields) > 1):
        fields = [key for key in fields if key in assertions.get("required", ())]
    wrappers = [key for key in members if is_wrapper_key(key) or (allows_all and not fields)]
    inner = next(filter(None, (wrapped_schema(members[key], child(pointer, key)) for key in wrappers)), None)
    if inner:
        yield wrapper_around(inner, pointer)
    elif unknown := next(iter(fields or (members if allows_all else ())), None):
        yield warning(
            FindingCode.MISPLACED_PROPERTY,
            f"{unknown[:80]} is not a keyword, so nothing constrains the object's fields.",
            "Put each field, with a schema of its own, under `properties`.",
            child(pointer, unknown),
        )
    elif allows_all and (section := next(filter(schema.get, DEFINITIONS), None)):
        yield warning(
            FindingCode.WRAPPED_SCHEMA,
            "The schema holds only definitions, and allows any JSON.",
            f"Add a $ref to the one that answers must follow, as in `$ref: '#/{section}/NAME'`.",
            child("", section),
        )


def _without_effect(source: Source, schema: dict[str, Any], pointer: str) -> Iterator[Finding]:
    assertions = source.assertions(pointer)
    if schema.get("nullable") is True and not source.accepts(Term(pointer), None):
        message = "nullable is OpenAPI 3.0 and not JSON Schema: it does not allow null."
        fix = _fix_for_nullable(assertions)
        yield warning(FindingCode.NULLABLE, message, fix, child(pointer, "nullable"))
    yield from regex_mistakes(assertions.get("pattern", ""), child(pointer, "pattern"))
    for keyword in schema:
        location = child(pointer, keyword)
        if ASSERTIONS.get(keyword, 0) > source.draft(pointer) and not keyword.startswith("content"):
            message = f"The draft that $schema names has no {keyword}."
            fix = "Name draft 2020-12 in $schema, or remove it."
            yield warning(FindingCode.IGNORED_KEYWORD, message, fix, location)
        elif _types(schema) - {"null"} == {"array"} and _fits_as_count(keyword, schema):
            message = f"{keyword} is for strings, and has no effect on an array."
            yield warning(FindingCode.IGNORED_KEYWORD, message, f"Did you mean {_COUNTS[keyword]}?", location)
    if assertions.get("properties", {}).get("additionalProperties") is False and (
        "additionalProperties" not in schema
    ):
        yield warning(
            FindingCode.IGNORED_KEYWORD,
            "Under `properties`, additionalProperties is a field's name, so the object stays open.",
            "Move it out, beside `properties`.",
            child(pointer, "properties", "additionalProperties"),
        )


def _fits_as_count(keyword: str, schema: dict[str, Any]) -> bool:
    return keyword in _COUNTS and _fits(_COUNTS[keyword], schema[keyword], schema)


def _fix_for_nullable(assertions: dict[str, Any]) -> str:
    if "enum" in assertions:
        return 'Add null to the enum, and "null" to the type.'
    if "type" in assertions:
        return 'Add "null" to the type, as in type: [string, "null"].'
    return 'Put the schema and {type: "null"} under anyOf.'


def _misspelt_format(schema: dict[str, Any], pointer: str) -> Iterator[Finding]:
    # Short names, such as url and data, are one typo from a format without being meant as it.
    name = schema.get("format", "")
    is_checked = name in FORMATS or name in HINTS or "string" not in schema.get("type", "string")
    if not is_checked and len(name) > 4 and (meant := next(names_meant_by(name, FORMATS), None)):
        message = f"Nothing checks the format {name[:80]!r}."
        yield warning(FindingCode.UNKNOWN_FORMAT, message, f"Did you mean {meant}?", child(pointer, "format"))


def _excluded_values(source: Source, pointer: str) -> Iterator[Finding]:
    assertions = source.assertions(pointer)
    listing = [keyword for keyword in ("enum", "const") if keyword in assertions]
    if not listing or not (types := _declared_types(source, pointer)):
        return
    for keyword in listing:
        values = _listed(assertions, keyword)
        if excluded := [value for value in values if not _type_check(types).is_valid(value)]:
            yield warning(
                FindingCode.EXCLUDED_VALUE,
                f"The type is {' or '.join(sorted(types))}, so the model can never write"
                f" {compact_json(excluded[:5])[1:-1][:200]}.",
                _fix_for_excluded(excluded[0], types, keyword),
                child(pointer, keyword),
            )


def _listed(assertions: dict[str, Any], keyword: str) -> list[Any]:
    return list(assertions["enum"]) if keyword == "enum" else [assertions["const"]]


def _fix_for_excluded(value: Any, types: frozenset[str], keyword: str) -> str:
    if value is None:
        return 'Add "null" to the type, or remove the value.'
    if "string" in types and not isinstance(value, dict | list):
        return "Put such values in quotes, or add their type to `type`."
    if "array" in types:
        return f"If these are the items' values, move the {keyword} under `items`."
    if isinstance(value, str):
        return "Take such values out of their quotes, or add string to `type`."
    return "Add the type of such values to `type`, or remove them."


def _declared_types(source: Source, pointer: str) -> frozenset[str]:
    """The subschema's `type`, or else that of its `$ref`, or of the schema that it is a branch of."""
    assertions = source.assertions(pointer)
    if "type" in assertions:
        return _types(assertions)
    if (target := source.target(pointer)) is not None:
        return _types(source.assertions(target))
    branch = _BRANCH.fullmatch(pointer)
    return _declared_types(source, branch[1]) if branch else frozenset()


def _misspelt_names(source: Source, group: list[str], pointer: str) -> Iterator[Finding]:
    own = source.assertions(pointer)
    if not (required := own.get("required")) or all(name in own.get("properties", ()) for name in required):
        return
    schemas = [source.assertions(each) for each in group]
    declared = dict.fromkeys(name for each in schemas for name in each.get("properties", ()))
    patterns = [pattern for each in schemas for pattern in each.get("patternProperties", ())]
    # Another branch may ask for the other spelling on purpose, as with color or colour.
    elsewhere = {name for each in schemas for name in each.get("required", ())} - {*own.get("properties", ())}
    candidates = [name for name in declared if name not in elsewhere and name not in required]
    missing = [(index, name) for index, name in enumerate(required) if name not in declared]
    for index, name in missing[:MAX_MISSING_NAMES]:
        meant = next(names_meant_by(name, candidates), None)
        if meant and not any(matches(pattern, name) for pattern in patterns):
            yield warning(
                FindingCode.UNKNOWN_PROPERTY,
                f"{name[:80]} is required but not declared, so {meant[:80]} stays optional.",
                f"Did you mean {meant[:80]}? If not, declare {name[:80]} under `properties`.",
                child(pointer, "required", index),
            )


def _types(schema: dict[str, Any]) -> frozenset[str]:
    return frozenset(listed_types(schema))


@cache
def _type_check(types: frozenset[str]) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator({"type": sorted(types)})
