"""Applies OpenAPI's `readOnly` and `writeOnly`, which keep a property out of requests or of responses."""

from collections.abc import Collection
from typing import Any

from spyreform.schema.keywords import subschemas
from spyreform_cli.importing.constraint import Body
from spyreform_cli.importing.notes import add_note
from spyreform_cli.importing.subschemas import Schema, conjuncts, pruning_definitions

_ABSENT_FROM = {"readOnly": Body.REQUEST, "writeOnly": Body.RESPONSE}


def apply_direction(root: Any, bodies: Collection[Body]) -> None:
    """A property that only one of two `bodies` has becomes optional, so that the schema allows both."""
    marks = [mark for mark, body in _ABSENT_FROM.items() if body in bodies]
    with pruning_definitions(root):
        for _, schema in list(subschemas(root)):
            for name, inner in list(schema.get("properties", {}).items()):
                parts = conjuncts(root, inner)
                if mark := next((mark for mark in marks for each in parts if each.get(mark) is True), None):
                    _make_optional(schema, name, mark)
                    if len(bodies) == 1:
                        del schema["properties"][name]


def _make_optional(schema: Schema, name: str, mark: str) -> None:
    if name in schema.get("required", ()):
        schema["required"] = [each for each in schema["required"] if each != name]
        if not schema["required"]:
            del schema["required"]
        add_note(
            schema["properties"][name],
            f"It is {mark}, so it is optional. Choose with --body request or response.",
        )
