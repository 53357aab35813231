"""The status that each kind gets from what a reconcile has found."""

from datetime import UTC, datetime, timedelta

import pytest

from spyreform.api.deployment import SchemaCounts, SpyreModelDeployment
from spyreform.api.schema import DeploymentVerdict, StructuredSchema
from spyreform.catalog import Catalog, SchemaVersion
from spyreform.constraint import Constraint
from spyreform.definition import Definition
from spyreform.findings import Finding
from spyreform.report import PodReport
from spyreform_operator.conditions import Reason, ready, timestamp
from spyreform_operator.deployments.availability import GRACE, is_down
from spyreform_operator.deployments.publisher import Publication
from spyreform_operator.deployments.replicas import Replica
from spyreform_operator.deployments.status import ReconcileState, deployment_status
from spyreform_operator.schemas.admission import AdmittedSpec, RefusedSpec
from spyreform_operator.schemas.status import schema_status
from tests.harness.manifests import deployment, schema

NOW = datetime(2026, 1, 1, tzinfo=UTC)
SCHEMA = StructuredSchema.model_validate(schema("one", regex="a"))
ADMITTED = AdmittedSpec(SchemaVersion.of(Definition(constraint=Constraint(kind="regex", text="a"))), [])
ERROR = Finding(severity="error", code="test", message="No.")
SERVING = ready(Reason.SERVING, "All is well.")


def verdict(state, name="d", **fields):
    return DeploymentVerdict(namespace="n", name=name, uid=name, state=state, **fields)


def true_conditions(status):
    return {each.type: each.reason for each in status.conditions if each.status == "True"}


KEPT = verdict("Rejected", serving_revision="r1", findings=[ERROR])
SCHEMA_CASES = [
    (RefusedSpec([ERROR]), [], "Stalled", "InvalidSchema", "No."),
    (RefusedSpec([ERROR], "r2"), [KEPT], "Stalled", "Incompatible", "No. Revision r1 is still serving."),
    (ADMITTED, [], "Reconciling", "NotSelected", "selects this schema"),
    (ADMITTED, [verdict("Warming", "c"), KEPT], "Stalled", "Rejected", "Rejected by n/d: No. Revision r1"),
    (ADMITTED, [verdict("Serving", "c"), verdict("Warming")], "Reconciling", "Warming", "replica of n/d."),
    (ADMITTED, [verdict("Serving", unavailable=True)], "Reconciling", "NoReadyReplica", "on n/d"),
    (ADMITTED, [verdict("Serving"), verdict("Serving", "c")], "Ready", "Serving", "served by n/c, n/d."),
    (ADMITTED, [verdict("Serving", enforcement="Partial")], "Ready", "Serving", "On n/d it is Partial"),
]


@pytest.mark.parametrize(("admission", "verdicts", "type", "reason", "cause"), SCHEMA_CASES)
def test_a_schema_is_as_far_as_its_worst_verdict(admission, verdicts, type, reason, cause):
    status = schema_status(SCHEMA, admission, verdicts, NOW)

    assert (true_conditions(status), status.revision) == ({type: reason}, admission.revision)
    assert cause in status.condition("Ready").message


def test_a_transition_time_changes_only_with_its_conditions_status():
    later = NOW + timedelta(hours=1)
    before = SCHEMA.model_copy(update={"status": schema_status(SCHEMA, ADMITTED, [], NOW)})

    after = schema_status(before, RefusedSpec([ERROR]), [], later)

    times = {each.type: each.last_transition_time for each in after.conditions}
    assert times == {"Ready": timestamp(NOW), "Stalled": timestamp(later)}


def owner(**spec):
    return SpyreModelDeployment.model_validate(deployment(**spec))


def replica(*, ready=True, reports=True, grammar_bytes=0):
    pod = {
        "metadata": {"name": "p", "creationTimestamp": NOW.isoformat()},
        "status": {"conditions": [{"type": "Ready", "status": str(ready)}]},
    }
    return Replica(
        pod, PodReport(phase="Ready", message="", grammar_bytes=grammar_bytes) if reports else None
    )


@pytest.mark.parametrize(
    ("spec", "replicas", "advice"),
    [
        ({}, [replica()], []),
        ({"replicas": 0}, [], []),
        ({}, [replica(ready=False)], ["Unavailable"]),
        ({}, [replica(reports=False)], ["SidecarUnreachable"]),
        ({}, [replica(grammar_bytes=2**40)], ["GrammarCacheFull"]),
        ({"schemas": {"namespaceSelector": {}}}, [replica()], ["NamespaceSelectorIgnored"]),
    ],
)
def test_advice_stands_beside_a_deployments_outcome(spec, replicas, advice):
    status = deployment_status(owner(**spec), SERVING, ReconcileState(replicas), NOW)

    assert list(true_conditions(status)) == ["Ready", *advice]


@pytest.mark.parametrize(("waited", "expected"), [(GRACE, False), (GRACE + timedelta(seconds=1), True)])
def test_a_deployment_is_down_once_it_has_been_unavailable_for_longer_than_the_grace(waited, expected):
    current = owner()
    for now in (NOW, NOW + waited):
        status = deployment_status(current, SERVING, ReconcileState([]), now)
        current = current.model_copy(update={"status": status})

    assert is_down(current) is expected


@pytest.mark.parametrize(("ready", "serving"), [(True, 1), (False, 0)])
def test_schemas_count_as_serving_only_while_a_replica_is_ready(ready, serving):
    verdicts = {state: verdict(state) for state in ("Serving", "Warming", "Rejected")}

    status = deployment_status(
        owner(),
        SERVING,
        ReconcileState([replica(ready=ready)], publication=Publication(Catalog(), verdicts)),
        NOW,
    )

    assert status.schemas == SchemaCounts(selected=3, serving=serving, rejected=1)
