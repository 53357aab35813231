"""Converts the keywords of earlier drafts and of OpenAPI 3.0, and foreign regexes, to draft 2020-12."""

import re

from spyreform.analysis.lint import lint_regex
from spyreform.patterns.parsing import Irregularity, parse_pattern
from spyreform.schema.keywords import ANNOTATIONS, EXCLUSIVE_BOUNDS
from spyreform_cli.importing.notes import add_note
from spyreform_cli.importing.regexes.character_sets import RegexDialect
from spyreform_cli.importing.regexes.translation import compiles, translate
from spyreform_cli.importing.subschemas import NULLABLE, Schema, restrict

_REFUSE_NULL = {"$ref", "const", "allOf", "anyOf", "oneOf", "not", "if"}
_BETWEEN_SLASHES = re.compile(r"/(\^.*|.*\$)/([gimsu]*)", re.DOTALL)


def modernised(schema: Schema) -> Schema:
    """One subschema, with its keywords in their order. What is already modern stays as it is."""
    return with_null(_with_split_dependencies(_with_prefix_items(_with_numeric_bounds(schema))))


def _with_numeric_bounds(schema: Schema) -> Schema:
    flags = {name for name in EXCLUSIVE_BOUNDS.values() if isinstance(schema.get(name), bool)}
    renamed = {bound: name for bound, name in EXCLUSIVE_BOUNDS.items() if schema.get(name) is True}
    return {renamed.get(key, key): value for key, value in schema.items() if key not in flags}


def _with_prefix_items(schema: Schema) -> Schema:
    if not isinstance(schema.get("items"), list):
        return {key: value for key, value in schema.items() if key != "additionalItems"}
    renamed = {"items": "prefixItems", "additionalItems": "items"}
    return {renamed.get(key, key): value for key, value in schema.items()}


def _with_split_dependencies(schema: Schema) -> Schema:
    dependencies = schema.get("dependencies")
    if not isinstance(dependencies, dict):
        return schema
    split = {key: value for key, value in schema.items() if key != "dependencies"}
    for keyword, is_list in (("dependentRequired", True), ("dependentSchemas", False)):
        if members := {
            name: each for name, each in dependencies.items() if isinstance(each, list) == is_list
        }:
            restrict(split, {keyword: members})
    return split


def with_null(schema: Schema) -> Schema:
    """No draft has `nullable`, so this applies under any."""
    plain = {key: value for key, value in schema.items() if key not in NULLABLE}
    if not any(schema.get(flag) is True for flag in NULLABLE):
        return plain
    if "type" not in plain and (shape := implied_type(plain)):
        plain = {"type": shape, **plain}
    if plain.keys() & _REFUSE_NULL:
        notes = {key: value for key, value in plain.items() if key in ANNOTATIONS}
        rules = {key: value for key, value in plain.items() if key not in notes}
        return {"anyOf": [rules, {"type": "null"}], **notes}
    for keyword, null in (("type", "null"), ("enum", None)):
        if keyword in plain:
            allowed = plain[keyword] if isinstance(plain[keyword], list) else [plain[keyword]]
            plain[keyword] = allowed if null in allowed else [*allowed, null]
    return plain


def drop_harmless_faults(schema: Schema) -> None:
    """Such as an empty `description:`, or a name that is required twice. They make a schema invalid."""
    if isinstance(names := schema.get("required"), list):
        schema["required"] = [each for index, each in enumerate(names) if each not in names[:index]]
    for keyword, kind in (("title", str), ("description", str), ("examples", list), ("deprecated", bool)):
        if not isinstance(schema.get(keyword, kind()), kind):
            del schema[keyword]
    for keyword, empty in (("format", ""), ("prefixItems", []), ("required", False)):
        if schema.get(keyword) == empty:
            del schema[keyword]


def implied_type(schema: Schema) -> str | None:
    """Authors leave the type out beside these keywords, and hardly mean to allow any other."""
    if schema.keys() & {"enum", "const"}:
        return None
    if schema.keys() & {"properties", "additionalProperties", "patternProperties"}:
        return None if "items" in schema else "object"
    return "array" if schema.keys() & {"items", "prefixItems"} else None


def with_ecma_patterns(original: Schema) -> Schema:
    """Schemas from Go, Java and Python often hold regexes in those languages' dialects."""
    schema = dict(original)

    def restated(pattern: str) -> str:
        if compiles(pattern) and r"\b" not in pattern and not _has_foreign_syntax(pattern):
            return pattern
        slashed = _BETWEEN_SLASHES.fullmatch(pattern)
        body, flags = slashed.groups() if slashed else (pattern, "")
        translation = translate(body, RegexDialect.EXTENDED_ECMA, flags)
        for note in translation.notes:
            add_note(schema, note)
        return translation.pattern

    if isinstance(schema.get("pattern"), str):
        schema["pattern"] = restated(schema["pattern"])
    if isinstance(patterned := schema.get("patternProperties"), dict):
        schema["patternProperties"] = {restated(pattern): each for pattern, each in patterned.items()}
    return schema


def _has_foreign_syntax(pattern: str) -> bool:
    return (
        any(lint_regex(pattern, "")) or Irregularity.FOREIGN_SYNTAX in parse_pattern(pattern).irregularities
    )
