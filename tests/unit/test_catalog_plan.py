"""What a deployment's catalog holds of a schema next."""

import random

import pytest

from spyreform.api.schema import Case, DeploymentVerdict, Evaluation, EvaluationResult
from spyreform.catalog import MAX_TENANT_BYTES_IN_SHARD, Catalog, Entry, EvaluationRun, SchemaVersion
from spyreform.constraint import Constraint
from spyreform.definition import Definition
from spyreform.findings import Finding
from spyreform.report import PodIdentity, PodReport, SchemaReport
from spyreform.verdict import Policy
from spyreform_operator.deployments.catalog_plan import (
    CATALOG_FULL,
    SelectedSchema,
    next_catalog,
    next_verdicts,
)
from spyreform_operator.deployments.evaluations import Evaluations
from spyreform_operator.schemas.admission import AdmittedSpec, PendingSpec, RefusedSpec

KEY = "n/one"
NO_PODS = Evaluations([], frozenset())
WARMING = DeploymentVerdict(namespace="n", name="d", uid="u", state="Warming")
VERSIONS = {
    name: SchemaVersion(id=name, definition=Definition(constraint=Constraint(kind="regex", text=name)))
    for name in "abc"
}
ADMISSIONS = {
    "pending": PendingSpec(),
    "refused": RefusedSpec([Finding(severity="error", code="test", message="No.")]),
    **{name: AdmittedSpec(version, []) for name, version in VERSIONS.items()},
}


def catalog_of(names):
    """The candidate, and then the last good version."""
    versions = dict(zip(("candidate", "last_good"), map(VERSIONS.get, names), strict=False))
    return Catalog().updated(Policy(), {KEY: Entry(**versions)} if names else {})


def pod_serving(name, policy_id):
    schemas = {KEY: SchemaReport(candidate_id=name, state="Serving", serving_revision=name)}
    return PodReport(phase="Ready", message="", policy_id=policy_id, schemas=schemas)


@pytest.mark.parametrize(
    ("stored", "pods", "admission", "inherited", "expected"),
    [
        ("", "", "a", None, "a"),
        ("", "", "pending", None, ""),
        ("", "", "refused", None, ""),
        # An edit keeps the last good version until every pod serves a later one.
        ("a", "aa", "b", None, "ba"),
        ("ba", "", "b", None, "ba"),
        ("ba", "ab", "b", None, "ba"),
        ("ba", "bb", "b", None, "b"),
        ("ba", "ab", "c", None, "ca"),
        ("ba", "bb", "c", None, "cb"),
        ("ba", "bb", "pending", None, "ba"),
        ("ba", "ab", "refused", None, "a"),
        ("ba", "bb", "refused", None, "b"),
        # A schema's history gives the last good version where the catalog has none.
        ("", "", "b", "a", "ba"),
        ("", "", "pending", "a", "a"),
        ("", "", "refused", "a", "a"),
        ("b", "", "refused", "a", "a"),
    ],
)
def test_the_versions_that_pods_are_given(stored, pods, admission, inherited, expected):
    catalog = catalog_of(stored)
    selected = {KEY: SelectedSchema(ADMISSIONS[admission], WARMING, VERSIONS.get(inherited))}

    planned = next_catalog(
        catalog, Policy(), selected, [pod_serving(each, catalog.policy_id) for each in pods], None, NO_PODS
    )

    assert planned.entries == catalog_of(expected).entries


def test_a_schema_that_is_no_longer_selected_goes():
    assert next_catalog(catalog_of("a"), Policy(), {}, [], None, NO_PODS).entries == {}


def test_an_entry_tells_new_pods_what_is_served_and_whether_it_may_break():
    serving = WARMING.model_copy(update={"serving_revision": "r"})
    selected = {KEY: SelectedSchema(PendingSpec(), serving, may_break=True)}

    entry = next_catalog(catalog_of("a"), Policy(), selected, [], None, NO_PODS).entries[KEY]

    assert (entry.serving_revision, entry.may_break) == ("r", True)


@pytest.mark.parametrize(
    ("stored", "has_the_policy", "state", "findings"),
    [
        ("b", True, "Serving", []),
        ("b", False, "Warming", []),
        ("a", True, "Rejected", [CATALOG_FULL]),
        ("", True, "Rejected", [CATALOG_FULL]),
    ],
)
def test_a_report_counts_if_the_catalog_has_the_spec_and_the_pod_the_policy(
    stored, has_the_policy, state, findings
):
    catalog = catalog_of(stored)
    pod = pod_serving("b", catalog.policy_id if has_the_policy else "earlier")

    verdict = next_verdicts(catalog, {KEY: SelectedSchema(ADMISSIONS["b"], WARMING)}, [pod], NO_PODS)[KEY]

    assert (verdict.state, verdict.findings) == (state, findings)


def test_an_edit_that_does_not_fit_holds_up_no_rollout():
    def version(regex):
        evaluation = Evaluation(cases=[Case(name="one", prompt="Go.", expect="a")])
        constraint = Constraint(kind="regex", text=regex)
        return SchemaVersion.of(Definition(constraint=constraint, evaluation=evaluation))

    served, large = version("a"), version(random.Random(1).randbytes(MAX_TENANT_BYTES_IN_SHARD).hex())
    catalog = Catalog().updated(Policy(), {KEY: Entry(candidate=served)})
    waiting = SchemaReport(candidate_id=served.id, state="Warming", awaiting_evaluation=[served.id])
    identity = PodIdentity(engine="new", instance="pod")
    pod = PodReport(phase="Evaluating", message="", identity=identity, schemas={KEY: waiting})
    selected = {KEY: SelectedSchema(AdmittedSpec(large, []), WARMING, may_break=True)}

    entry = next_catalog(catalog, Policy(), selected, [], None, Evaluations([pod], {"new"})).entries[KEY]

    assert entry.versions == [served]
    assert (entry.evaluation(served.id, "new").runner, entry.may_break) == ("pod", True)


WITH_CASES = SchemaVersion.of(
    Definition(
        constraint=Constraint(kind="regex", text="a"),
        evaluation=Evaluation(cases=[Case(name="one", prompt="Go.", expect="a")]),
    )
)


def pod_evaluating(instance, engine="e", passed=None):
    result = {"version": WITH_CASES.id, "engine": engine, "cases": 1, "passed": passed}
    report = SchemaReport(
        candidate_id=WITH_CASES.id,
        state="Warming",
        awaiting_evaluation=[WITH_CASES.id],
        evaluations=None if passed is None else [EvaluationResult(**result)],
    )
    identity = PodIdentity(engine=engine, instance=instance)
    return PodReport(phase="Evaluating", message="", identity=identity, schemas={KEY: report})


RUNS = {
    "no pod waits": ({}, [], []),
    "one pod is chosen": ({}, [pod_evaluating("p"), pod_evaluating("q")], [("p", None)]),
    "it stays chosen": ({"runner": "q"}, [pod_evaluating("p"), pod_evaluating("q")], [("q", None)]),
    "it has gone": ({"runner": "q"}, [pod_evaluating("p")], [("p", None)]),
    "a pod has another engine": ({}, [pod_evaluating("p", engine="old")], []),
    "it has a result": ({"runner": "p"}, [pod_evaluating("p", passed=0)], [(None, 0)]),
    "the first result stands": ({"passed": 1}, [pod_evaluating("p", passed=0)], [(None, 1)]),
}


@pytest.mark.parametrize(("stored", "pods", "expected"), RUNS.values(), ids=RUNS)
def test_one_pod_runs_the_cases_for_all(stored, pods, expected):
    run = EvaluationRun(version=WITH_CASES.id, engine="e", **stored)
    catalog = Catalog().updated(Policy(), {KEY: Entry(candidate=WITH_CASES, evaluations=[run])})
    selected = {KEY: SelectedSchema(AdmittedSpec(WITH_CASES, []), WARMING)}

    planned = next_catalog(catalog, Policy(), selected, [], None, Evaluations(pods, {"e"}))

    assert [(each.runner, each.passed) for each in planned.entries[KEY].evaluations] == expected
