"""Reads the definition in a manifest, and traces findings about it to their lines."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from spyreform.analysis.rejections import explain_invalid
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.documents import DocumentError
from spyreform.documents.json_text import read_json
from spyreform.documents.yaml_text import Document, read_yaml
from spyreform.evaluation import CaseError
from spyreform.findings import ConstraintError, Finding, FindingCode
from spyreform.pointers import child
from spyreform.rules import RuleError
from spyreform.validation import OutputValidator
from spyreform_cli.errors import CliError
from spyreform_cli.manifests import CONSTRAINT_FIELDS, SchemaManifest

_EXAMPLE = re.compile(r"examples\.(valid|invalid)\[([0-9]+)\]")
_RULE = re.compile(r"(?:^The|breaking: the) rule '([^']+)'")


class LocatedFinding(NamedTuple):
    finding: Finding
    line: int


class InvalidSchemaError(CliError):
    """No deployment could serve the manifest, whatever its backend."""

    def __init__(self, manifest: SchemaManifest, *findings: LocatedFinding) -> None:
        super().__init__(*(f"{manifest.origin.file}:{line}: {finding}" for finding, line in findings))
        self.findings = list(findings)


def read_definition(manifest: SchemaManifest) -> Definition:
    """Raises InvalidSchemaError."""
    if manifest.resource is None:
        findings = (
            LocatedFinding(
                Finding(severity="error", code=code, message=message, fix=fix), manifest.origin.line(pointer)
            )
            for pointer, message, fix, code in manifest.field_errors
        )
        raise InvalidSchemaError(manifest, *findings)
    try:
        return Definition.from_spec(manifest.resource.spec)
    except ConstraintError as error:
        raise InvalidSchemaError(manifest, locate_error(manifest, error)) from error


def require_valid(constraint: Constraint) -> None:
    """Raises ConstraintError, in the words of a verdict, if no answer can be checked against it."""
    try:
        OutputValidator(constraint)
    except ConstraintError as error:
        if constraint.kind is not Kind.JSON:
            raise
        raise ConstraintError.of(explain_invalid(error.finding, read_json(constraint.text))) from error


def locate(manifest: SchemaManifest, finding: Finding) -> LocatedFinding:
    return LocatedFinding(finding, _line(manifest, finding))


def locate_error(manifest: SchemaManifest, error: ConstraintError) -> LocatedFinding:
    """An error knows more about its place than its finding does."""
    match error:
        case CaseError():
            line = _case_line(manifest, error)
        case RuleError():
            line = manifest.origin.line_in_text(f"/spec/validations/{error.index}/rule", error.line)
        case _:
            line = _constraint_line(manifest, error.line if isinstance(error, DocumentError) else None)
    return LocatedFinding(error.finding, line)


def _case_line(manifest: SchemaManifest, error: CaseError) -> int:
    cases = manifest.resource.spec.evaluation.cases if manifest.resource else []
    # By identity, since a repeated case equals the first.
    index = next(index for index, case in enumerate(cases) if case is error.case)
    return manifest.origin.line(f"/spec/evaluation/cases/{index}{error.field}")


def _line(manifest: SchemaManifest, finding: Finding) -> int:
    if "example" in finding.code and (example := _EXAMPLE.search(finding.message)):
        return manifest.origin.line(f"/spec/examples/{example[1]}/{example[2]}")
    if finding.code == FindingCode.MAX_TOKENS_TOO_SMALL:
        return manifest.origin.line("/spec/generation/maxTokens")
    spec = manifest.resource.spec if manifest.resource else None
    if spec and (rule := _RULE.search(finding.message)):
        indexes = [index for index, each in enumerate(spec.validations) if each.name == rule[1]]
        return manifest.origin.line(child("/spec/validations", *indexes))
    if spec and spec.choice:
        return manifest.origin.line(f"/spec/choice{finding.pointer}")
    text = spec and (spec.json_schema or spec.structural_tag)
    return _constraint_line(
        manifest, _positions(text).line(finding.pointer) if text and finding.pointer else None
    )


def _constraint_line(manifest: SchemaManifest, inner: int | None) -> int:
    spec = manifest.resource.spec.to_wire() if manifest.resource else {}
    pointer = next((f"/spec/{name}" for name in CONSTRAINT_FIELDS if name in spec), "/spec")
    return manifest.origin.line_in_text(pointer, inner)


@lru_cache(maxsize=8)
def _positions(text: str) -> Document:
    """The line of each value in a schema's text. All are on line 1 if it is JSON that YAML cannot read."""
    with suppress(DocumentError, StopIteration):
        return next(document for document in read_yaml(text) if document.value is not None)
    return Document()
