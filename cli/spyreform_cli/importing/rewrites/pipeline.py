"""Takes a valid JSON Schema from any source to one that follows the advice of `check`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from spyreform.findings import FindingCode
from spyreform.schema.keywords import listed_types, subschemas
from spyreform_cli.importing.constraint import Body, ImportedConstraint
from spyreform_cli.importing.manifests.expected_findings import expected_findings
from spyreform_cli.importing.notes import add_note, take_notes
from spyreform_cli.importing.rewrites.bounds import (
    DEFAULT_MAX_ITEMS,
    DEFAULT_MAX_LENGTH,
    add_bounds,
    bound_email_addresses,
)
from spyreform_cli.importing.rewrites.closing import close_objects
from spyreform_cli.importing.rewrites.formats import restate_formats
from spyreform_cli.importing.rewrites.merging import merge_objects
from spyreform_cli.importing.rewrites.overlap import restate_choices_of_formats
from spyreform_cli.importing.rewrites.read_write_only import apply_direction


@dataclass(frozen=True)
class PrepareOptions:
    max_length: int | None
    max_items: int | None
    default_bounds: bool
    close: bool
    body: Body | None


def prepare(imported: ImportedConstraint, options: PrepareOptions) -> list[str]:
    """Changes the schema in place, and returns what its owner should know. Raises ConstraintError."""
    schema = imported.constraint
    restate_formats(schema)
    _drop_ineffective_keywords(schema)
    restate_choices_of_formats(schema)
    bodies = (options.body,) if options.body else imported.bodies
    if options.close or bodies:
        merge_objects(schema)
    if bodies:
        apply_direction(schema, bodies)
    additions = list(_tighten(schema, options))
    # Whoever declines an addition knows what follows.
    accepted = [] if options.close else [FindingCode.NARROWER]
    accepted += [] if options.default_bounds else [FindingCode.UNBOUNDED_STRING, FindingCode.UNBOUNDED_ARRAY]
    return [*take_notes(schema), *expected_findings(schema, accepted), *additions]


def _tighten(schema: Any, options: PrepareOptions) -> Iterator[str]:
    if options.close and (count := close_objects(schema)):
        yield f"Closed {count} object(s) to undeclared properties. To allow them, add --no-close."
    if options.default_bounds:
        bound_email_addresses(schema)
    for type, keyword, flag, chosen, default in (
        ("string", "maxLength", "--max-length", options.max_length, DEFAULT_MAX_LENGTH),
        ("array", "maxItems", "--max-items", options.max_items, DEFAULT_MAX_ITEMS),
    ):
        if chosen:
            add_bounds(schema, keyword, chosen)
        elif options.default_bounds and (count := add_bounds(schema, keyword, default)):
            yield f"Gave {count} {type}(s) {keyword} {default}. Set {flag}, or add --no-default-bounds."


def _drop_ineffective_keywords(root: Any) -> None:
    """`check` would report these keywords as mistakes, or as unbounded strings."""
    for _, schema in list(subschemas(root)):
        names = schema.get("propertyNames")
        if isinstance(names, dict) and names.get("type") == "string":
            del names["type"]
            if not names:
                del schema["propertyNames"]
        values = schema.get("enum", [])
        if None in values and any(values) and "type" in schema and "null" not in listed_types(schema):
            schema["enum"] = [each for each in values if each is not None]
            add_note(schema, "null is left out of the enum, because the type does not allow it.")
