"""Turns an imported constraint into a manifest that the API server and `check` can read."""

import re
import unicodedata
from typing import Any

from spyreform.api.meta import API_VERSION
from spyreform.api.schema import StructuredSchemaSpec
from spyreform.constraint import Constraint, Kind
from spyreform.documents.yaml_writer import to_yaml
from spyreform.findings import ConstraintError
from spyreform.schema.keywords import subschemas
from spyreform.schema.source import Source
from spyreform_cli.admission import admit
from spyreform_cli.definitions import require_valid
from spyreform_cli.errors import CliError, errors_at
from spyreform_cli.importing.constraint import ImportedConstraint
from spyreform_cli.importing.subschemas import conjuncts

MAX_DESCRIPTION_LENGTH = 4096

_DOCUMENT_FIELDS = {Kind.JSON: "jsonSchema", Kind.STRUCTURAL_TAG: "structuralTag"}
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Za-z][a-z0-9]*|[0-9]+")
_SPELLINGS = {"SHARP S": "SS", "DOTLESS I": "I", "THORN": "TH", "ETH": "D"}
_LATIN_LETTER = re.compile(
    rf"LATIN (SMALL|CAPITAL) (?:LETTER|LIGATURE) ([A-Z][A-Z]?|{'|'.join(_SPELLINGS)})(?: WITH .*)?"
)


def name_for(imported: ImportedConstraint) -> str:
    """IncidentTriage becomes incident-triage, and Größe becomes grosse."""
    spelt = "".join(map(_in_ascii, unicodedata.normalize("NFKD", imported.title)))
    name = "-".join(_WORD.findall(spelt))
    # Without the letters of another script, what is left would be a name that nobody chose.
    if not name or any(each.isalnum() and not each.isascii() for each in spelt):
        raise CliError(f"{imported.source}: It suggests no name in Latin letters. Give one with --name.")
    return name.lower()


def _in_ascii(character: str) -> str:
    if unicodedata.combining(character):
        return ""
    if not (latin := _LATIN_LETTER.fullmatch(unicodedata.name(character, ""))):
        return character
    letters = _SPELLINGS.get(latin[2], latin[2])
    return letters.capitalize() if latin[1] == "CAPITAL" else letters.lower()


def manifest_for(imported: ImportedConstraint, name: str, namespace: str | None) -> dict[str, Any]:
    if namespace and not _NAMESPACE.fullmatch(namespace):
        raise CliError(f"{namespace!r} is not a valid namespace. Use lower-case letters, digits and -")
    spec: dict[str, Any] = {}
    if description := imported.description or _own_description(imported):
        spec["description"] = description
    if field := _DOCUMENT_FIELDS.get(imported.kind):
        spec[field] = to_yaml(imported.constraint, compact=True)
    else:
        spec[imported.kind.value] = imported.constraint
    if imported.tolerant_clients and any("properties" in each for _, each in subschemas(imported.constraint)):
        spec["tolerantClients"] = True
    limit = {"maxTokens": imported.max_tokens} if imported.max_tokens else {}
    spec["generation"] = limit | {"describeInPrompt": True}
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    manifest = {"apiVersion": API_VERSION, "kind": "StructuredSchema", "metadata": metadata, "spec": spec}
    _verify(imported, manifest)
    return manifest


def _own_description(imported: ImportedConstraint) -> str:
    # A recursive class, or the body of an operation, is only a reference to its definition.
    parts = conjuncts(imported.constraint, imported.constraint)
    description = next((each["description"] for each in parts if "description" in each), None)
    summary = " ".join(description.split("\n\n")[0].split()) if isinstance(description, str) else ""
    return summary if len(summary) <= MAX_DESCRIPTION_LENGTH else ""


def _verify(imported: ImportedConstraint, manifest: dict[str, Any]) -> None:
    spec, field_errors = admit(manifest, StructuredSchemaSpec)[1:]
    if spec is None:
        raise CliError(f"{imported.source}: {field_errors[0].message} {field_errors[0].fix}")
    with errors_at(imported.source, ConstraintError):
        require_valid(Constraint.from_spec(spec))
        if imported.kind is Kind.JSON:
            source = Source(imported.constraint)
            for pointer, _ in subschemas(imported.constraint):
                source.term(pointer)  # Raises for references that only lead to each other.
