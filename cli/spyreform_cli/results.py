"""The verdicts on one manifest, with each finding traced to its line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from spyreform.api.schema import Enforcement
from spyreform.definition import Definition
from spyreform.documents import DocumentError
from spyreform.evaluation import CaseError
from spyreform.findings import ConstraintError, Finding, FindingCode
from spyreform.pointers import child
from spyreform.rules import RuleError
from spyreform.verdict import EngineConstraint, Verdict
from spyreform_cli.manifests import CONSTRAINT_FIELDS, SchemaManifest, positions

_EXAMPLE = re.compile(r"examples\.(valid|invalid)\[([0-9]+)\]")
_RULE = re.compile(r"(?:^The|breaking: the) rule '([^']+)'")


class LocatedFinding(NamedTuple):
    finding: Finding
    line: int


@dataclass(frozen=True)
class Result:
    manifest: SchemaManifest
    findings: list[LocatedFinding]
    revision: str | None = None
    enforcement: Enforcement | None = None
    """None if a deployment would reject it."""
    engine: EngineConstraint | None = None
    compatible: bool | None = None
    """Whether the spec's `compatibility` admits the edit. None if there is nothing to compare with."""

    @property
    def accepted(self) -> bool:
        return self.enforcement is not None and self.compatible is not False

    @property
    def has_failed(self) -> bool:
        return any(located.finding.severity == "error" for located in self.findings)

    @property
    def messages(self) -> list[str]:
        """Each finding, after its file and line."""
        return [f"{self.manifest.origin.file}:{line}: {finding}" for finding, line in self.findings]

    @classmethod
    def from_verdicts(cls, manifest: SchemaManifest, revision: str, verdicts: Sequence[Verdict]) -> Self:
        """Of several deployments' verdicts, the worst counts."""
        distinct = dict.fromkeys(finding for verdict in verdicts for finding in verdict.findings)
        findings = [LocatedFinding(finding, _line(manifest, finding)) for finding in distinct]
        worst = min(verdicts, key=lambda verdict: (verdict.accepted, verdict.enforcement is Enforcement.FULL))
        return cls(manifest, findings, revision, worst.enforcement, worst.engine)

    @classmethod
    def deleted(cls, manifest: SchemaManifest, *, is_relied_on: bool) -> Self:
        finding = Finding(
            severity="error" if is_relied_on else "warning",
            code=FindingCode.SCHEMA_DELETED,
            message="It is no longer among the manifests. Once it is deleted, requests for it get 404.",
            fix="Keep it and set `deprecated`, and remove it in a later change." if is_relied_on else "",
        )
        return cls(manifest, [LocatedFinding(finding, manifest.origin.line())])

    def compared(self, findings: Sequence[Finding]) -> Self:
        known = {located.finding for located in self.findings}
        added = [LocatedFinding(each, _line(self.manifest, each)) for each in findings if each not in known]
        compatible = not any(finding.severity == "error" for finding in findings)
        return replace(self, findings=added + self.findings, compatible=compatible)


def read_definition(manifest: SchemaManifest) -> Definition | Result:
    """The manifest's definition, or the result that says why it has none."""
    if manifest.resource is None:
        findings = [
            LocatedFinding(
                Finding(severity="error", code=code, message=message, fix=fix), manifest.origin.line(pointer)
            )
            for pointer, message, fix, code in manifest.field_errors
        ]
        return Result(manifest, findings)
    try:
        return Definition.from_spec(manifest.resource.spec)
    except CaseError as error:
        return Result(manifest, [LocatedFinding(error.finding, case_line(manifest, error))])
    except RuleError as error:
        return Result(manifest, [LocatedFinding(error.finding, _rule_line(manifest, error))])
    except ConstraintError as error:
        inner = error.line if isinstance(error, DocumentError) else None
        return Result(manifest, [LocatedFinding(error.finding, _constraint_line(manifest, inner))])


def case_line(manifest: SchemaManifest, error: CaseError) -> int:
    cases = manifest.resource.spec.evaluation.cases if manifest.resource else []
    # By identity, since a repeated case equals the first.
    index = next(index for index, case in enumerate(cases) if case is error.case)
    return manifest.origin.line(f"/spec/evaluation/cases/{index}{error.field}")


class Report(NamedTuple):
    schemas: list[Result]
    deleted: list[Result] | None
    """None if there was no baseline."""

    @property
    def failures(self) -> int:
        rejected = sum(not each.accepted for each in self.schemas)
        return rejected + sum(each.has_failed for each in self.deleted or ())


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
        manifest, positions(text).line(finding.pointer) if text and finding.pointer else None
    )


def _rule_line(manifest: SchemaManifest, error: RuleError) -> int:
    pointer = f"/spec/validations/{error.index}/rule"
    first = manifest.origin.block_line(pointer)
    return first + error.line - 1 if first else manifest.origin.line(pointer)


def _constraint_line(manifest: SchemaManifest, inner: int | None) -> int:
    """Only a `|` block keeps its lines as they are in the file."""
    spec = manifest.resource.spec.to_wire() if manifest.resource else {}
    pointer = next((f"/spec/{name}" for name in CONSTRAINT_FIELDS if name in spec), "/spec")
    first = manifest.origin.block_line(pointer)
    return first + inner - 1 if first and inner else manifest.origin.line(pointer)
