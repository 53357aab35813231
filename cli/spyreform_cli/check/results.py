"""What `check` has found out about each schema."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from spyreform.api.schema import Enforcement
from spyreform.findings import Finding, FindingCode, errors_among
from spyreform.verdict import EngineConstraint, Verdict
from spyreform_cli.definitions import LocatedFinding, locate
from spyreform_cli.manifests import SchemaManifest


class CheckOutcome(StrEnum):
    FULL = "Full"
    PARTIAL = "Partial"
    REJECTED = "Rejected"
    BREAKING = "Breaking"
    DELETED = "Deleted"


@dataclass(frozen=True)
class Result:
    manifest: SchemaManifest
    outcome: CheckOutcome
    findings: list[LocatedFinding]
    revision: str | None = None
    enforcement: Enforcement | None = None
    """None if a deployment would reject it."""
    engine: EngineConstraint | None = None
    compatible: bool | None = None
    """Whether the spec's `compatibility` admits the edit. None if there is nothing to compare with."""

    @property
    def errors(self) -> list[LocatedFinding]:
        return [located for located in self.findings if located.finding.severity == "error"]

    @property
    def accepted(self) -> bool:
        if self.outcome is CheckOutcome.DELETED:
            return not self.errors
        return self.outcome in (CheckOutcome.FULL, CheckOutcome.PARTIAL)

    @classmethod
    def from_verdicts(cls, manifest: SchemaManifest, revision: str, verdicts: Sequence[Verdict]) -> Self:
        """Of several deployments' verdicts, the worst counts."""
        distinct = dict.fromkeys(finding for verdict in verdicts for finding in verdict.findings)
        findings = [locate(manifest, finding) for finding in distinct]
        worst = min(verdicts, key=lambda verdict: (verdict.accepted, verdict.enforcement is Enforcement.FULL))
        outcome = CheckOutcome(worst.enforcement or CheckOutcome.REJECTED)
        return cls(manifest, outcome, findings, revision, worst.enforcement, worst.engine)

    @classmethod
    def deleted(cls, manifest: SchemaManifest, *, is_relied_on: bool) -> Self:
        finding = Finding(
            severity="error" if is_relied_on else "warning",
            code=FindingCode.SCHEMA_DELETED,
            message="It is no longer among the manifests. Once it is deleted, requests for it get 404.",
            fix="Keep it and set `deprecated`, and remove it in a later change." if is_relied_on else "",
        )
        return cls(manifest, CheckOutcome.DELETED, [LocatedFinding(finding, manifest.origin.line())])

    def compared(self, findings: Sequence[Finding]) -> Self:
        # The comparison also refuses an invalid schema, which the verdict has explained better.
        known = {(located.finding.code, located.finding.pointer) for located in self.findings}
        added = [locate(self.manifest, each) for each in findings if (each.code, each.pointer) not in known]
        compatible = not errors_among(findings)
        outcome = CheckOutcome.BREAKING if self.accepted and not compatible else self.outcome
        return replace(self, outcome=outcome, findings=added + self.findings, compatible=compatible)
