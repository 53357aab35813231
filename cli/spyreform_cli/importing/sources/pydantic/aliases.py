"""Puts each field of a class where its AliasPath or AliasChoices looks for it."""

import math
from itertools import combinations

from spyreform_cli.importing.notes import add_note
from spyreform_cli.importing.subschemas import Schema, restrict

AliasPath = list[str | int]

MAX_COMBINATIONS = 16
"""How many combinations of alias names one class may allow. A grammar spells each one out."""


def place_aliases(schema: Schema, paths: dict[str, list[AliasPath]]) -> None:
    """`paths` has the choices for some of the properties. Each field stays in its place in the order."""
    names = {key: [str(path[0]) for path in choices if len(path) == 1] for key, choices in paths.items()}
    allows_all = math.prod(max(len(each), 1) for each in names.values()) <= MAX_COMBINATIONS
    properties, required = schema["properties"], schema.pop("required", [])
    schema["properties"] = {}
    for key, field in properties.items():
        choices = paths.get(key, [[key]])
        plain = [path for path in choices if len(path) == 1]
        kept = plain if plain and allows_all else (plain or choices)[:1]
        for path in kept:
            _place(schema, path, dict(field), is_required=key in required and len(kept) == 1)
        if len(kept) > 1:
            restrict(schema, _one_of(names[key], is_required=key in required))
        for path in (each for each in choices if each not in kept):
            add_note(schema, f"The alias {_shown(path)} is not allowed. The model writes {_shown(kept[0])}.")


def _one_of(names: list[str], *, is_required: bool) -> Schema:
    if is_required:
        return {"oneOf": [{"required": [name]} for name in names]}
    pairs = [{"required": list(pair)} for pair in combinations(names, 2)]
    return {"not": pairs[0] if len(pairs) == 1 else {"anyOf": pairs}}


def _place(holder: Schema, path: AliasPath, field: Schema, *, is_required: bool) -> None:
    step, *rest = path
    if isinstance(step, str):
        holder.setdefault("type", "object")
        inner = holder.setdefault("properties", {}).setdefault(step, {})
        if is_required and step not in holder.setdefault("required", []):
            holder["required"].append(step)
    else:
        holder.setdefault("type", "array")
        if step < 0:
            inner = holder.setdefault("items", {})
        else:
            items = holder.setdefault("prefixItems", [])
            items += [{} for _ in range(len(items), step + 1)]
            inner = items[step]
        restrict(holder, {"minItems": step + 1 if step >= 0 else -step} if is_required else {})
    if rest:
        _place(inner, rest, field, is_required=is_required)
    else:
        restrict(inner, field)


def _shown(path: AliasPath) -> str:
    return ".".join(map(str, path))
