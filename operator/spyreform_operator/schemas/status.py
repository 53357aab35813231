"""Decides a StructuredSchema's status."""

from collections.abc import Sequence
from datetime import datetime

from spyreform.api.schema import (
    DeploymentVerdict,
    Enforcement,
    SchemaState,
    StructuredSchema,
    StructuredSchemaStatus,
)
from spyreform.catalog import SchemaVersion
from spyreform.findings import Finding, FindingCode, errors_among
from spyreform.report import most_important
from spyreform_operator.conditions import (
    ActiveCondition,
    Reason,
    conditions,
    ready,
    reconciling,
    shorten,
    stalled,
)
from spyreform_operator.schemas.admission import AdmittedSpec, RefusedSpec

MAX_LISTED_DEPLOYMENTS = 32
MAX_CASES_IN_MESSAGE = 5


def schema_status(
    schema: StructuredSchema,
    admission: AdmittedSpec | RefusedSpec,
    verdicts: Sequence[DeploymentVerdict],
    now: datetime,
) -> StructuredSchemaStatus:
    verdicts = sorted(verdicts, key=lambda verdict: (verdict.namespace, verdict.name))
    generation = schema.metadata.generation
    outcome = _outcome(admission, verdicts)
    return StructuredSchemaStatus(
        observed_generation=generation,
        conditions=conditions(outcome, [], previous=schema.status, generation=generation, now=now),
        revision=admission.revision,
        findings=_bounded(admission.findings),
        deployments=[
            verdict.model_copy(update={"findings": _bounded(verdict.findings)})
            for verdict in verdicts[:MAX_LISTED_DEPLOYMENTS]
        ],
    )


def _outcome(admission: AdmittedSpec | RefusedSpec, verdicts: Sequence[DeploymentVerdict]) -> ActiveCondition:
    if isinstance(admission, RefusedSpec):
        reason = Reason.INCOMPATIBLE if admission.revision else Reason.INVALID_SCHEMA
        return stalled(reason, f"{admission.error}{_still_serving(verdicts)}")
    if not verdicts:
        return reconciling(
            Reason.NOT_SELECTED,
            "No SpyreModelDeployment selects this schema. Create one in this namespace, or check the labels"
            " that its spec.schemas asks of the schema and of this namespace.",
        )
    if rejected := [verdict for verdict in verdicts if verdict.state is SchemaState.REJECTED]:
        errors = errors_among(rejected[0].findings)
        more = f" Status lists {len(errors) - 1} more." if len(errors) > 1 else ""
        cause = "".join(_describe(each, admission.version, rejected[0]) for each in errors[:1])
        return stalled(
            Reason.REJECTED, f"Rejected by {_names(rejected)}: {cause}{more}{_still_serving(rejected)}"
        )
    if warming := [verdict for verdict in verdicts if verdict.state is SchemaState.WARMING]:
        steps = "warm and evaluated" if admission.version.definition.evaluation.cases else "warm"
        return reconciling(
            Reason.WARMING,
            f"Not yet {steps} on every ready replica of {_names(warming)}. If this lasts, see that"
            " deployment's status.",
        )
    if down := [verdict for verdict in verdicts if verdict.unavailable]:
        return no_ready_replica(down)
    message = f"Revision {admission.revision} is served by {_names(verdicts)}."
    if partial := [verdict for verdict in verdicts if verdict.enforcement is Enforcement.PARTIAL]:
        message += f" On {_names(partial)} it is Partial: some keywords are checked only after generation."
    return ready(Reason.SERVING, message)


def _describe(error: Finding, version: SchemaVersion, verdict: DeploymentVerdict) -> str:
    results = (each for each in verdict.evaluations or () if each.version == version.id and each.failed)
    result = next((each for each in results if not version.definition.passes_with(each.passed)), None)
    if error.code != FindingCode.EVALUATION_FAILED or result is None:
        return str(error)
    names = [each.name for each in result.failed[:MAX_CASES_IN_MESSAGE]]
    more = " and more" if result.cases - result.passed > len(names) else ""
    return f"{error.message} It failed {', '.join(names)}{more}. {error.fix}"


def no_ready_replica(verdicts: Sequence[DeploymentVerdict]) -> ActiveCondition:
    return reconciling(
        Reason.NO_READY_REPLICA, f"Nobody can call it on {_names(verdicts)}: no replica is ready."
    )


def _still_serving(verdicts: Sequence[DeploymentVerdict]) -> str:
    available = (verdict for verdict in verdicts if not verdict.unavailable)
    revisions = sorted({verdict.serving_revision for verdict in available if verdict.serving_revision})
    return f" Revision {', '.join(revisions)} is still serving." if revisions else ""


def _names(verdicts: Sequence[DeploymentVerdict]) -> str:
    return ", ".join(f"{verdict.namespace}/{verdict.name}" for verdict in verdicts)


def _bounded(findings: Sequence[Finding]) -> list[Finding]:
    """Findings quote the author's text, which must not make the object too large to store."""
    return [
        finding.model_copy(
            update={field: shorten(getattr(finding, field)) for field in ("pointer", "message", "fix")}
        )
        for finding in most_important(findings)
    ]
