"""Decides what a deployment's catalog holds, and what has become of each schema in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spyreform.access import Access
from spyreform.api.schema import DeploymentVerdict, SchemaState
from spyreform.catalog import Catalog, Entry, SchemaVersion, next_entry
from spyreform.findings import FindingCode, error
from spyreform.report import PodReport, SchemaReport
from spyreform.verdict import Policy
from spyreform_operator.deployments.evaluations import Evaluations
from spyreform_operator.schemas.admission import Admission, AdmittedSpec, PendingSpec, RefusedSpec
from spyreform_operator.schemas.verdicts import next_verdict

CATALOG_FULL = error(
    FindingCode.CATALOG_FULL,
    "The deployment's catalog has no room for this schema.",
    "Delete schemas that are not used, or spread them over several deployments.",
)


@dataclass(frozen=True)
class SelectedSchema:
    admission: Admission
    verdict: DeploymentVerdict
    """The latest verdict before this reconcile."""
    inherited: SchemaVersion | None = None
    """For a schema that this deployment has not served: its last served version, if the spec differs."""
    may_break: bool = False


def next_catalog(
    catalog: Catalog,
    policy: Policy,
    selected: Mapping[str, SelectedSchema],
    reports: Sequence[PodReport | None],
    access: Access | None,
    evaluations: Evaluations,
) -> Catalog:
    """`reports` has one item for each ready replica."""
    entries = {}
    for key, schema in selected.items():
        stored = catalog.entries.get(key)
        if entry := _next_entry(stored, schema, [_report_on(key, catalog, pod) for pod in reports]):
            fields = {
                "serving_revision": schema.verdict.serving_revision,
                "may_break": schema.may_break,
                "evaluations": evaluations.runs(key, entry.versions, stored or entry, schema.verdict),
            }
            # An entry that stays the same object is quick to compare.
            is_current = all(getattr(entry, name) == value for name, value in fields.items())
            entries[key] = entry if is_current else entry.model_copy(update=fields)
    return catalog.updated(policy, entries, access)


def next_verdicts(
    catalog: Catalog,
    selected: Mapping[str, SelectedSchema],
    reports: Sequence[PodReport | None],
    evaluations: Evaluations,
) -> dict[str, DeploymentVerdict]:
    verdicts = {}
    for key, schema in selected.items():
        admission, entry = schema.admission, catalog.entries.get(key)
        if isinstance(admission, AdmittedSpec) and not (entry and entry.candidate.id == admission.version.id):
            admission = RefusedSpec([CATALOG_FULL])
        verdict = next_verdict(schema.verdict, admission, [_report_on(key, catalog, pod) for pod in reports])
        results = (entry and evaluations.results(key, entry, verdict)) or None
        # If the catalog was lost, a pending spec is not in it yet, and only status has its results.
        if results != verdict.evaluations and not isinstance(admission, PendingSpec):
            verdict = verdict.model_copy(update={"evaluations": results})
        verdicts[key] = verdict
    return verdicts


def _next_entry(
    stored: Entry | None, schema: SelectedSchema, reports: Sequence[SchemaReport | None]
) -> Entry | None:
    previous = stored or (Entry(candidate=schema.inherited) if schema.inherited else None)
    proven = previous is not None and previous.is_proven_by(reports)
    match schema.admission:
        case PendingSpec():
            return previous
        case AdmittedSpec(version):
            return next_entry(previous, version, previous_proven=proven)
        case RefusedSpec():
            # An unproven candidate is dropped with the spec that it came from.
            return previous and Entry(candidate=schema.inherited or previous.good_version(proven=proven))


def _report_on(key: str, catalog: Catalog, pod: PodReport | None) -> SchemaReport | None:
    if pod is None or pod.policy_id != catalog.policy_id:
        return None
    report, entry = pod.schemas.get(key), catalog.entries.get(key)
    if entry and entry.candidate.features and pod.catalog == catalog.digest:
        return _rejected_unless_seen(entry.candidate, report)
    return report


def _rejected_unless_seen(candidate: SchemaVersion, report: SchemaReport | None) -> SchemaReport:
    """A sidecar from before there were features never sees such a candidate, and so would never report it."""
    if report and report.candidate_id == candidate.id:
        return report
    return SchemaReport(
        candidate_id=candidate.id,
        state=SchemaState.REJECTED,
        findings=[candidate.too_new()],
        serving_revision=report and report.serving_revision,
        enforcement=report and report.enforcement,
    )
