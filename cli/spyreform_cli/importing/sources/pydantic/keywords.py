"""Restates what `worker` says of Pydantic's validator, in the keywords of JSON Schema."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

from spyreform.documents import compact_json
from spyreform.schema.keywords import ANNOTATIONS, listed_types, subschemas
from spyreform_cli.errors import errors_at
from spyreform_cli.importing.notes import NOTES, add_note, not_carried_over
from spyreform_cli.importing.regexes.quoted_numbers import as_text
from spyreform_cli.importing.rewrites.formats import EMAIL
from spyreform_cli.importing.sources.pydantic import string_types
from spyreform_cli.importing.sources.pydantic.aliases import place_aliases
from spyreform_cli.importing.subschemas import (
    Schema,
    common_values,
    conjuncts,
    pruning_definitions,
    rename,
    restrict,
    targets,
)

FACTS = "x-pydantic"
MAX_FLAG_BITS = 8

_TEXTS: dict[str, Callable[[dict[str, Any]], Schema]] = {
    "str": string_types.string,
    "bytes": string_types.binary,
    "date": string_types.date_text,
    "time": string_types.time_text,
    "datetime": string_types.time_text,
    "timedelta": string_types.duration,
    "decimal": string_types.decimal,
    "fraction": string_types.fraction,
    "complex": string_types.complex_number,
    "url": string_types.url,
}
_LEFT_OVER = (*string_types.BOUNDS, "multiple_of", "max_digits", "decimal_places")
"""Pydantic writes these as if they were keywords. The worker has put their constraints on the type."""


def restate_types(root: Schema) -> None:
    # From the leaves up, and the keys of a dict last, since they may refer to any definition.
    nodes = [(pointer, each, each.pop(FACTS, {})) for pointer, each in reversed(list(subschemas(root)))]
    for pointer, schema, facts in nodes:
        with errors_at(pointer or "/"):
            _restate(schema, facts)
    with pruning_definitions(root):
        for _, schema, facts in nodes:
            if facts.get("type") == "dict":
                _restate_keys(root, schema, facts["refused_keys"])


def _restate(schema: Schema, facts: dict[str, Any]) -> None:
    # A `nullable` in json_schema_extra does not make the class take null.
    for keyword in (*_LEFT_OVER, "nullable"):
        schema.pop(keyword, None)
    if "string" not in listed_types(schema) and schema.keys() & {"type", "anyOf"}:
        schema.pop("minLength", None)
        schema.pop("maxLength", None)
    if (type := facts.get("type")) in _TEXTS:
        rules = _TEXTS[type](facts)
        if "anyOf" in rules:
            del schema["type"]
        restrict(schema, rules)
    elif type == "fields":
        place_aliases(schema, facts["paths"])
    elif type == "flag":
        _allow_combinations(schema)
    elif type == "json":
        for keyword in ("contentMediaType", "contentSchema"):
            schema.pop(keyword, None)
        add_note(schema, not_carried_over("That the text is JSON"))
    elif type == "tagged-union":
        _require_tag(schema)
    elif "anyOf" in schema:
        options = (each["anyOf"] if each.keys() == {"anyOf"} else [each] for each in schema["anyOf"])
        schema["anyOf"] = [option for each in options for option in each]
    if schema.get("format") == "email":
        # The format allows quotes, and a domain with no dot, which Pydantic refuses.
        restrict(schema, {"x-format": schema.pop("format"), "pattern": f"^{EMAIL}$"})


def _allow_combinations(schema: Schema) -> None:
    everything = reduce(or_, schema["enum"], 0)
    bits = [1 << each for each in range(everything.bit_length()) if everything >> each & 1]
    if len(bits) == everything.bit_length():
        del schema["enum"]
        schema.update(minimum=0, maximum=everything)
    elif len(bits) <= MAX_FLAG_BITS:
        schema["enum"] = sorted(reduce(lambda sums, bit: sums + [each | bit for each in sums], bits, [0]))
    else:
        add_note(schema, "Only single flags are allowed, because their combinations are too many to list.")


def _require_tag(schema: Schema) -> None:
    """Pydantic needs the tag to choose a class, even if each class has a default for it."""
    if discriminator := schema.pop("discriminator", None):
        restrict(schema, {"required": [discriminator["propertyName"]]})
    else:
        # A function chooses, so a value may well fit several.
        rename(schema, "oneOf", "anyOf")


def _restate_keys(root: Schema, schema: Schema, refused: list[str]) -> None:
    keys = schema.pop("propertyNames", {})
    for message in (message for _, each in subschemas(keys) for message in each.pop(NOTES, ())):
        add_note(schema, message)
    options = [each for each in _key_options(root, keys, schema) if each.get("enum") != []]
    listed = [key for each in options for key in each.get("enum", ()) if key not in refused]
    options = [*([{"enum": listed}] if listed else []), *(each for each in options if "enum" not in each)]
    options = list({compact_json(each): each for each in options}.values())
    if not options:
        schema["maxProperties"] = 0
        add_note(
            schema, "Pydantic reads no JSON key as this type, so only {} is allowed. Use str or an IntEnum."
        )
    elif {} not in options:
        schema["propertyNames"] = options[0] if len(options) == 1 else {"anyOf": options}


def _key_options(root: Schema, keys: Schema, mapping: Schema) -> list[Schema]:
    """A key is text, whatever Pydantic makes of it."""
    if (values := common_values(conjuncts(root, keys))) is not None:
        return [{"enum": [each if isinstance(each, str) else compact_json(each) for each in values]}]
    if "$ref" in keys:
        return _key_options(root, targets(root, keys)[0], mapping)
    if "anyOf" in keys:
        return [option for each in keys["anyOf"] for option in _key_options(root, each, mapping)]
    match keys.get("type", "string"):
        case "string":
            return [{key: value for key, value in keys.items() if key not in {"type", *ANNOTATIONS}}]
        case "boolean":
            return [{"enum": ["true", "false"]}]
        case "integer" | "number" if text := as_text([keys]):
            return [text]
        case "integer" | "number":
            add_note(mapping, not_carried_over("The multiple_of of the keys"))
            return _key_options(root, {key: keys[key] for key in keys if key != "multipleOf"}, mapping)
    return []
