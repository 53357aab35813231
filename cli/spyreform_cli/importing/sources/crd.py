"""Imports a version of a CustomResourceDefinition."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spyreform.schema.keywords import subschemas
from spyreform_cli.errors import CliError
from spyreform_cli.importing.constraint import ImportedConstraint
from spyreform_cli.importing.rewrites.bundling import bundle
from spyreform_cli.importing.rewrites.kubernetes import as_resource
from spyreform_cli.importing.sources.picks import check_selection
from spyreform_cli.importing.subschemas import Schema
from spyreform_cli.text_files import shown

_GO_DURATION = r"^(0|([0-9]{1,5}(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$"


class _Version(NamedTuple):
    group: str
    kind: str
    name: str
    is_stored: bool | None
    schema: Schema


def is_crd(document: Any) -> bool:
    return bool(_definitions(document))


def from_crd(path: Path, document: Any, picks: Sequence[str]) -> list[ImportedConstraint]:
    definitions = _definitions(document) or [document]
    choices: dict[str, _Version] = {}
    for definition in definitions:
        versions = _versions(path, definition)
        stored = [each for each in versions if each.is_stored or len(versions) == 1]
        if len(definitions) == 1:
            choices = {each.name: each for each in versions}
            picks = picks or [each.name for each in stored]
        else:
            choices |= {each.kind: each for each in stored}
            choices |= {f"{each.kind}/{each.name}": each for each in versions}
    check_selection(picks, choices, "versions" if len(definitions) == 1 else "kinds", shown(path))
    picked = [choices[name] for name in picks]
    kinds = Counter(each.kind for each in picked)
    return [
        ImportedConstraint(each.kind + f"-{each.name}" * (kinds[each.kind] > 1), _resource(path, each))
        for each in picked
    ]


def _definitions(document: Any) -> list[Any]:
    """An installer holds other resources too, and kubectl prints several as a List."""
    items = document.get("items", [document]) if isinstance(document, dict) else document
    resources = [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
    return [each for each in resources if each.get("kind") == "CustomResourceDefinition"]


def _versions(path: Path, definition: Any) -> list[_Version]:
    try:
        spec = definition["spec"]
        group, kind = str(spec["group"]), str(spec["names"]["kind"])
        return [
            _Version(
                group, kind, str(each["name"]), each.get("storage"), dict(each["schema"]["openAPIV3Schema"])
            )
            for each in spec["versions"]
        ]
    except (LookupError, TypeError, ValueError) as error:
        raise CliError(
            f"{shown(path)}: A CustomResourceDefinition needs spec.group, spec.names.kind, and spec.versions"
            " that each have a name and a schema.openAPIV3Schema."
        ) from error


def _resource(path: Path, version: _Version) -> Any:
    api_version = f"{version.group}/{version.name}"
    schema = bundle(path, as_resource(version.schema, {"enum": [api_version]}, {"enum": [version.kind]}))
    for _, each in subschemas(schema):
        # To Kubernetes it is 1h30m, and to JSON Schema it is PT1H30M.
        if each.get("format") == "duration":
            del each["format"]
            each.setdefault("pattern", _GO_DURATION)
    return schema
