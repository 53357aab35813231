"""The file that `import --update` brings up to date with its sources."""

import difflib
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from spyreform.analysis.examples import check_examples
from spyreform.api.schema import StructuredSchemaSpec
from spyreform.constraint import Constraint
from spyreform.documents import parse_document
from spyreform.documents.yaml_writer import to_yaml
from spyreform.findings import ConstraintError, Finding, FindingCode
from spyreform.rules import RuleSet
from spyreform.validation import OutputValidator
from spyreform_cli.definitions import InvalidSchemaError, read_definition
from spyreform_cli.errors import CliError
from spyreform_cli.importing.manifests.text_replacement import (
    constraint_in,
    with_constraint,
    written_constraint,
)
from spyreform_cli.manifests import SchemaManifest, schemas_in
from spyreform_cli.text_files import file_errors


class ManifestFile:
    """It is changed in memory, so that nothing is written unless everything can be."""

    def __init__(self, path: Path) -> None:
        self.notes: list[str] = []
        self.changed: list[str] = []
        """The names of the schemas that differed from their sources."""
        self.differences: list[str] = []
        """The lines of a unified diff."""
        self._path = path
        with file_errors(path):
            # A byte order mark and the line breaks stay in the text, so that they are written back.
            self._text = path.read_bytes().decode()

    def only_name(self) -> str | None:
        schemas = self._schemas()
        return schemas[0].metadata.name if len(schemas) == 1 else None

    def update(self, imported: dict[str, Any]) -> None:
        """A constraint that differs only in its layout and comments stays."""
        name, namespace = imported["metadata"]["name"], imported["metadata"].get("namespace")
        manifest = self._find(name, namespace)
        old, new = written_constraint(manifest), constraint_in(imported["spec"])
        # What cannot be read is out of date.
        with suppress(ValidationError, ConstraintError):
            if _read(old) == _read(new):
                return
        diff = difflib.unified_diff(
            _lines(old), _lines(new), str(self._path), f"{name} as imported", lineterm=""
        )
        self.differences += diff
        self.changed.append(name)
        [(field, value)] = new.items()
        self._text = with_constraint(self._text, manifest, field, value)
        self.notes += [f"{self._path}: In {name}: {each}" for each in _faults(self._find(name, namespace))]

    def save(self) -> None:
        """Replaces the file atomically, so that a full disk or an interruption leaves the old text."""
        target = self._path.resolve()
        with file_errors(self._path):
            # To rename over a read-only file would succeed.
            target.open("r+b").close()
            with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as folder:
                new = Path(folder, target.name)
                new.write_bytes(self._text.encode())
                shutil.copymode(target, new)
                new.replace(target)

    def _schemas(self) -> list[SchemaManifest]:
        schemas = schemas_in(str(self._path), self._text)
        if not schemas:
            raise CliError(f"{self._path}: It holds no StructuredSchema. Import one without --update first.")
        return schemas

    def _find(self, name: str, namespace: str | None) -> SchemaManifest:
        schemas = self._schemas()
        found = [
            each
            for each in schemas
            if each.metadata.name == name
            and (not namespace or not each.names_namespace or each.metadata.namespace == namespace)
        ]
        if len(found) == 1:
            return found[0]
        listed = ", ".join(
            each.metadata.key if each.names_namespace else each.metadata.name for each in schemas
        )
        wanted = f"{namespace}/{name}" if namespace else name
        raise CliError(
            f"{self._path}: It has {len(found) or 'no'} schemas named {wanted}. It holds {listed}."
            " Say which to update, with --name and --namespace."
        )


def _faults(manifest: SchemaManifest) -> list[Finding]:
    """What is now wrong with the rules, cases and examples that were written for the old constraint."""
    try:
        definition = read_definition(manifest)
    except InvalidSchemaError as error:
        return [each.finding for each in error.findings]
    constraint = definition.constraint
    rules = RuleSet(definition.validations, constraint)
    found = check_examples(definition.examples, constraint.kind, OutputValidator(constraint), rules, set())
    return [each for each in found if each.code != FindingCode.VALID_EXAMPLE_NOT_GENERATED]


def _read(spec: dict[str, Any]) -> Constraint:
    return Constraint.from_spec(StructuredSchemaSpec.model_validate(spec))


def _lines(spec: dict[str, Any]) -> list[str]:
    """In one layout, so that the diff shows only what matters."""
    [(field, value)] = spec.items()
    if field in ("jsonSchema", "structuralTag") and isinstance(value, str):
        with suppress(ConstraintError):
            value = to_yaml(parse_document(value), compact=True)
    return to_yaml({field: value}).splitlines()
