"""Infers a JSON Schema from example outputs."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from genson import SchemaBuilder  # type: ignore[import-untyped]

from spyreform.documents import compact_json
from spyreform.pointers import child
from spyreform_cli.errors import CliError
from spyreform_cli.importing.constraint import ImportedConstraint
from spyreform_cli.importing.reading.files import read_values, title_of
from spyreform_cli.text_files import shown


def from_outputs(paths: Sequence[Path], split_lists: bool | None) -> ImportedConstraint:
    # Through JSON, because GenSON knows no Decimal.
    outputs = [json.loads(compact_json(output)) for path in paths for output in read_values(path)]
    if split_lists is None and len(outputs) == 1 and isinstance(outputs[0], list):
        raise CliError(
            f"{shown(paths[0])}: It holds one list. Add --split-lists if each item is an output,"
            " or --keep-lists if the list is."
        )
    if split_lists:
        outputs = [item for each in outputs for item in (each if isinstance(each, list) else [each])]
    if not outputs:
        raise CliError(f"{shown(paths[0])}: Its list is empty.")
    builder = SchemaBuilder(schema_uri=None)
    for output in outputs:
        builder.add_object(output)
    schema = builder.to_schema()
    notes = [f"Inferred from {len(outputs)} output(s). Add the enums, patterns and ranges that you know."]
    notes += _refine(schema, outputs, "")
    return ImportedConstraint(title_of(paths[0]) if len(paths) == 1 else "", schema, notes=notes)


def _refine(schema: dict[str, Any], values: list[Any], pointer: str) -> Iterator[str]:
    """Orders and closes the objects, and yields a note wherever the examples show too little."""
    for index, branch in enumerate(schema.get("anyOf", [])):
        yield from _refine(branch, values, child(pointer, "anyOf", index))
    if "properties" in schema:
        objects = [value for value in values if isinstance(value, dict)]
        names, required = _key_order(objects), schema.pop("required", [])
        schema["properties"] = {name: schema["properties"][name] for name in names}
        if required:
            schema["required"] = [name for name in names if name in required]
        schema["additionalProperties"] = False
        for name, inner in schema["properties"].items():
            members = [each[name] for each in objects if name in each]
            yield from _refine(inner, members, child(pointer, "properties", name))
    elif "items" in schema:
        items = [item for value in values if isinstance(value, list) for item in value]
        yield from _refine(schema["items"], items, child(pointer, "items"))
    elif all(value is None for value in values):
        yield f"{pointer or '/'} is null in every example, so it allows nothing else. Add its other type."
    elif "anyOf" not in schema and ("object" in schema["type"] or "array" in schema["type"]):
        yield f"{pointer or '/'} is empty in every example, so it may hold anything. Say what it holds."


def _key_order(objects: list[dict[str, Any]]) -> list[str]:
    """A key that first shows in a later example goes after the one that it follows there."""
    order: list[str] = []
    for keys in dict.fromkeys(map(tuple, objects)):
        position = 0
        for key in keys:
            if key not in order:
                order.insert(position, key)
            position = order.index(key) + 1
    return order
