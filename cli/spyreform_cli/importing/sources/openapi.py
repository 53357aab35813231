"""Imports components and bodies of an OpenAPI 3 or Swagger 2 document."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from spyreform.schema.keywords import subschemas
from spyreform_cli.importing.constraint import ImportedConstraint
from spyreform_cli.importing.reading.references import Files, Location
from spyreform_cli.importing.rewrites.bundling import bundle
from spyreform_cli.importing.rewrites.read_write_only import Body
from spyreform_cli.importing.sources.picks import check_selection
from spyreform_cli.manifests import shown

# Neither constrains a JSON value.
_ONLY_FOR_OPENAPI = ("externalDocs", "xml")


def is_openapi(document: Any) -> bool:
    return isinstance(document, dict) and ("openapi" in document or "swagger" in document)


def from_openapi(path: Path, document: Any, picks: Sequence[str]) -> list[ImportedConstraint]:
    root = Location(Files(path, document).first, "")
    sections = (root.inside("definitions"), root.inside("components", "schemas"))
    components = {each.name: each.pointer for section in sections for each in section.members()}
    pointers = components | dict(_bodies(root))
    picks = picks or next((list(each) for each in (components, pointers) if len(each) == 1), [])
    check_selection(picks, pointers, "schemas", shown(path))
    is_before_3_1 = "swagger" in document or str(document.get("openapi")).startswith("3.0")
    schemas = (bundle(path, document, pointers[name], ignores_siblings=is_before_3_1) for name in picks)
    return [
        ImportedConstraint(name, _plain(schema), is_body=True)
        for name, schema in zip(picks, schemas, strict=True)
    ]


def _bodies(root: Location) -> Iterator[tuple[str, str]]:
    """The name and pointer of each operation's JSON request, and of its first successful response."""
    for route in root.inside("paths").members():
        for operation in (each for each in route.members() if isinstance(each.value, dict)):
            name = operation.value.get("operationId", f"{operation.name}{route.name}")
            successes = [each for each in operation.inside("responses").members() if each.name[:1] == "2"]
            for direction, bodies in (
                (Body.REQUEST, [operation.inside("requestBody")]),
                (Body.RESPONSE, successes),
            ):
                if schemas := [schema for body in bodies for schema in _json_schemas(body)]:
                    yield f"{name}.{direction}", schemas[0].pointer


def _json_schemas(body: Location) -> list[Location]:
    for each in body.members():
        if each.name == "$ref" and str(each.value).startswith("#/"):
            body = Location(body.file, unquote(each.value[1:]))
    # Swagger 2 has a response's schema beside its description.
    holders = [body, *(each for each in body.inside("content").members() if "json" in each.name)]
    return [each for holder in holders for each in holder.members() if each.name == "schema"]


def _plain(schema: Any) -> Any:
    for _, each in subschemas(schema):
        for keyword in _ONLY_FOR_OPENAPI:
            each.pop(keyword, None)
        # OpenAPI's own dialect is draft 2020-12 with more annotations.
        if "spec.openapis.org" in str(each.get("$schema")):
            del each["$schema"]
    return schema
