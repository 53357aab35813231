"""Applies OpenAPI's `readOnly` and `writeOnly`, which keep a property out of requests or of responses."""

from typing import Any

from spyreform.schema.keywords import subschemas
from spyreform_cli.importing.constraint import Body
from spyreform_cli.importing.notes import add_note
from spyreform_cli.importing.subschemas import Schema, conjuncts, pruning_definitions

_ABSENT_FROM = {"readOnly": Body.REQUEST, "writeOnly": Body.RESPONSE}


def apply_direction(root: Any, body: Body | None) -> None:
    """Without a `body`, the schema allows both."""
    with pruning_definitions(root):
        for _, schema in list(subschemas(root)):
            for name, inner in list(schema.get("properties", {}).items()):
                marks = (
                    mark
                    for mark in _ABSENT_FROM
                    if any(each.get(mark) is True for each in conjuncts(root, inner))
                )
                if mark := next((each for each in marks if body in (None, _ABSENT_FROM[each])), None):
                    _leave_out(schema, name, mark, body)


def _leave_out(schema: Schema, name: str, mark: str, body: Body | None) -> None:
    if name in schema.get("required", ()):
        schema["required"] = [each for each in schema["required"] if each != name]
        if not schema["required"]:
            del schema["required"]
        add_note(
            schema["properties"][name],
            f"It is {mark}, so it is optional. Choose with --body request or response.",
        )
    if body:
        del schema["properties"][name]
