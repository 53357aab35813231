"""Imports a JSON Schema, or some of its definitions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spyreform.pointers import child
from spyreform.schema.keywords import ASSERTIONS, COMBINATORS, DEFINITIONS, names_a_type
from spyreform_cli.errors import CliError
from spyreform_cli.importing.constraint import ImportedConstraint
from spyreform_cli.importing.reading.files import title_of
from spyreform_cli.importing.rewrites.bundling import bundle
from spyreform_cli.importing.sources.picks import check_selection
from spyreform_cli.text_files import shown

_SCHEMA_KEYWORDS = {
    *DEFINITIONS,
    *COMBINATORS,
    *("$schema", "$ref", "enum", "const", "additionalProperties", "patternProperties"),
}


def is_schema(document: Any) -> bool:
    """An output can have a field called type, items or properties too, so those alone are not enough."""
    if not isinstance(document, dict):
        return False
    properties = document.get("properties")
    describes = isinstance(properties, dict) and all(isinstance(each, dict) for each in properties.values())
    return bool(document.keys() & _SCHEMA_KEYWORDS) or names_a_type(document) or describes


def from_schema(path: Path, document: Any, picks: Sequence[str]) -> list[ImportedConstraint]:
    if not isinstance(document, dict):
        raise CliError(f"{shown(path)}: A JSON Schema is an object, and this is not one.")
    if not picks and document.keys() & ASSERTIONS:
        title = title_of(path) if title_of(path) != "schema" else ""
        return [ImportedConstraint(title or str(document.get("title", "")), bundle(path, document))]
    pointers = {
        name: child("", section, name)
        for section in DEFINITIONS
        if isinstance(document.get(section), dict)
        for name in document[section]
    }
    if not picks and not pointers:
        raise CliError(f"{shown(path)}: As a JSON Schema, it allows any JSON. Give it a type.")
    check_selection(picks, pointers, "definitions", shown(path))
    return [ImportedConstraint(name, bundle(path, document, pointers[name])) for name in picks]
