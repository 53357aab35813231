"""Imports components and bodies of an OpenAPI 3 or Swagger 2 document."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from spyreform.schema.keywords import subschemas
from spyreform_cli.importing.constraint import Body, ImportedConstraint
from spyreform_cli.importing.reading.references import Files
from spyreform_cli.importing.rewrites.bundling import bundle
from spyreform_cli.importing.rewrites.discriminators import components_of
from spyreform_cli.importing.sources.openapi_bodies import bodies
from spyreform_cli.importing.sources.picks import check_selection
from spyreform_cli.text_files import shown

# Neither constrains a JSON value.
_ONLY_FOR_OPENAPI = ("externalDocs", "xml")


def is_openapi(document: Any) -> bool:
    return isinstance(document, dict) and ("openapi" in document or "swagger" in document)


def from_openapi(path: Path, document: Any, picks: Sequence[str]) -> list[ImportedConstraint]:
    files = Files(path, document)
    components = {each.name: each for each in components_of(files.first)}
    for each in components.values():
        _replace_recursive_references(each.value, each.pointer)
    of_operations = dict(bodies(files))
    schemas = components | of_operations
    picks = picks or next((list(each) for each in (components, schemas) if len(each) == 1), [])
    check_selection(picks, schemas, "schemas", shown(path))
    is_before_3_1 = "swagger" in document or str(document.get("openapi")).startswith("3.0")

    def imported(name: str) -> ImportedConstraint:
        file, pointer = schemas[name]
        schema = bundle(path, document, pointer, within=file.path, ignores_siblings=is_before_3_1)
        uses = (Body(name.rpartition(".")[2]),) if name in of_operations else tuple(Body)
        return ImportedConstraint(name, _plain(schema), bodies=uses)

    return list(map(imported, picks))


def _replace_recursive_references(component: Any, pointer: str) -> None:
    """In a component with the anchor, `$recursiveRef` means that component."""
    if isinstance(component, dict) and component.get("$recursiveAnchor") is True:
        for _, each in subschemas(component):
            if each.get("$recursiveRef") == "#" and "$ref" not in each:
                del each["$recursiveRef"]
                each["$ref"] = f"#{quote(pointer)}"


def _plain(schema: Any) -> Any:
    for _, each in subschemas(schema):
        for keyword in _ONLY_FOR_OPENAPI:
            each.pop(keyword, None)
        # OpenAPI's own dialect is draft 2020-12 with more annotations.
        if "spec.openapis.org" in str(each.get("$schema")):
            del each["$schema"]
    return schema
