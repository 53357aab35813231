"""Inside a pod: which schema comes next, what is served meanwhile, and when the pod is ready."""

import pytest

from spyreform.api.schema import Case, Evaluation
from spyreform.catalog import Catalog, Entry, EvaluationRun, SchemaVersion
from spyreform.constraint import Constraint
from spyreform.definition import Definition
from spyreform.findings import Finding
from spyreform.report import PodIdentity
from spyreform.verdict import EngineConstraint, Policy, Verdict
from spyreform_sidecar.readiness.crash_tracker import ANSWERS_TO_RESET, WINDOW_SECONDS, CrashTracker
from spyreform_sidecar.readiness.lifecycle import Startup, next_phase
from spyreform_sidecar.readiness.schedule import Schedule
from spyreform_sidecar.schema_table import SchemaTable


def entry(seconds, served=False):
    """Its text says how long it compiles. A negative time is how long it takes to be rejected."""
    constraint = Constraint(kind="regex", text=str(seconds))
    version = SchemaVersion.of(Definition(constraint=constraint))
    return Entry(candidate=version, serving_revision=constraint.revision if served else None)


def settle(schedule, entries, quota=None):
    """The keys in the order compiled, and in the order warmed."""
    schedule.load(Catalog().updated(Policy(max_compile_seconds=quota), entries))
    compiled, warmed = [], []
    while job := schedule.next_to_analyze():
        if not schedule.is_within_quota(job):
            schedule.refuse_over_quota(job)
            continue
        compiled.append(job.key)
        seconds = int(job.version.definition.constraint.text)
        verdict = Verdict(
            engine=EngineConstraint(kind="regex", text="a"), enforcement="Full", compile_seconds=seconds
        )
        refusal = Verdict(findings=[Finding(severity="error", code="slow", message="")])
        schedule.analyzed(job, verdict if seconds >= 0 else refusal, abs(seconds))
    while job := schedule.next_to_warm():
        warmed.append(job.key)
        schedule.warmed(job, 0)
    return compiled, warmed


def over_quota(schedule):
    reports = schedule.reports().items()
    return {key for key, each in reports if [finding.code for finding in each.findings] == ["compile_quota"]}


def test_both_queues_take_tenants_in_turn():
    entries = {f"big/{number}": entry(1) for number in range(50)} | {"small/a": entry(1), "small/b": entry(1)}

    for order in settle(Schedule(SchemaTable()), entries):
        assert {"small/a", "small/b"} <= set(order[:4])


def test_a_new_pod_spares_what_is_served_whatever_the_order():
    schedule = Schedule(SchemaTable())
    newcomers = {f"team/new-{number}": entry(4) for number in range(20)}

    settle(schedule, newcomers | {"team/old": entry(7, served=True), "other/new": entry(9)}, quota=10)

    assert over_quota(schedule) == set(newcomers)


def test_what_is_served_stays_when_the_quota_is_lowered():
    schedule = Schedule(SchemaTable())

    settle(schedule, {"team/a": entry(7, served=True), "team/b": entry(7, served=True)}, quota=1)

    assert [each.state for each in schedule.reports().values()] == ["Serving", "Serving"]


def test_rejected_schemas_use_up_the_quota_and_the_rest_are_not_compiled():
    schedule = Schedule(SchemaTable())

    compiled, _ = settle(schedule, {f"team/{number}": entry(-30) for number in range(200)}, quota=60)

    assert (len(compiled), len(over_quota(schedule))) == (3, 197)


def test_a_refused_schema_gets_in_when_there_is_room():
    old, new = {"team/old": entry(7, served=True)}, {"team/new": entry(7)}
    for entries, quota in ((new, 10), (old | new, 20)):
        schedule = Schedule(SchemaTable())
        settle(schedule, old | new, quota=10)
        assert over_quota(schedule) == {"team/new"}

        assert settle(schedule, entries, quota)[1] == ["team/new"]


def test_another_tenants_edit_compiles_nothing_again():
    schedule = Schedule(SchemaTable())
    settle(schedule, {"team/new": entry(20), "other/a": entry(1)}, quota=10)

    assert settle(schedule, {"team/new": entry(20), "other/a": entry(2)}, quota=10)[0] == ["other/a"]


def test_of_two_that_are_at_every_crash_the_one_that_answers_least_is_blamed():
    tracker = CrashTracker()

    causes = [tracker.record_crash({"busy": 5 * crash, "killer": crash}, now=crash) for crash in range(4)]

    assert causes == [None, None, "killer", None]


def test_a_schema_that_answers_between_crashes_is_never_blamed():
    tracker = CrashTracker()

    assert not any(tracker.record_crash({"busy": ANSWERS_TO_RESET * crash}, now=crash) for crash in range(10))


def test_crashes_that_are_far_apart_blame_nobody():
    tracker = CrashTracker()

    assert not any(tracker.record_crash({"quiet": 0}, now=2 * WINDOW_SECONDS * crash) for crash in range(10))


def test_mistakes_reject_a_new_revision_and_not_one_that_is_served():
    schedule = Schedule(SchemaTable())
    schedule.load(Catalog().updated(Policy(), {"a/old": entry(1, served=True), "b/new": entry(1)}))

    trials = [schedule.next_to_analyze(), schedule.next_to_analyze()]

    assert {each.key: schedule.policy_for(each).reject_mistakes for each in trials} == {
        "a/old": False,
        "b/new": True,
    }


def test_a_revision_that_is_served_gets_longer_to_compile_on_a_new_pod():
    schedule = Schedule(SchemaTable())
    schedule.load(Catalog().updated(Policy(), {"a/old": entry(1, served=True), "b/new": entry(1)}))

    trials = [schedule.next_to_analyze(), schedule.next_to_analyze()]

    assert {each.key: schedule.policy_for(each).compile_budget_seconds for each in trials} == {
        "a/old": 120,
        "b/new": 30,
    }


def test_a_version_that_needs_an_unknown_feature_is_never_compiled_and_the_last_good_one_serves():
    later = SchemaVersion.model_validate({"id": "later", "definition": {"rules": []}, "features": ["rules"]})
    good, table = entry(1).candidate, SchemaTable()
    entries = {"a/edited": Entry(candidate=later, last_good=good), "a/new": Entry(candidate=later)}

    assert settle(Schedule(table), entries) == (["a/edited"], ["a/edited"])
    assert (table.get("a", "edited").served.definition, table.get("a", "new").served) == (
        good.definition,
        None,
    )
    assert {(each.state, each.findings[0].code) for each in table} == {("Rejected", "missing_features")}


def edited(good, candidate):
    return good.model_copy(update={"candidate": candidate.candidate, "last_good": good.candidate})


def serving(schedule):
    """The state of `a/one`, and the revision that callers get."""
    report = schedule.reports()["a/one"]
    return report.state, report.serving_revision


GOOD = entry(1, served=True)


@pytest.mark.parametrize(
    ("edit", "state", "served"), [(entry(2), "Serving", entry(2)), (entry(-2), "Rejected", GOOD)]
)
def test_the_last_good_version_serves_until_an_edit_is_warm(edit, state, served):
    schedule = Schedule(SchemaTable())
    settle(schedule, {"a/one": GOOD})

    schedule.load(Catalog().updated(Policy(), {"a/one": edited(GOOD, edit)}))
    assert serving(schedule) == ("Warming", GOOD.serving_revision)

    settle(schedule, {"a/one": edited(GOOD, edit)})
    assert serving(schedule) == (state, served.candidate.definition.revision)


def test_a_new_engine_is_warmed_again_and_nothing_is_compiled_again():
    schedule, entries = Schedule(SchemaTable()), {"a/one": GOOD, "a/rejected": entry(-1)}
    settle(schedule, entries)

    schedule.engine_stopped()

    assert settle(schedule, entries) == ([], ["a/one"])


def test_a_schema_that_leaves_the_catalog_leaves_the_table_and_the_report():
    schedule = Schedule(table := SchemaTable())
    settle(schedule, {"a/one": GOOD})

    settle(schedule, {})

    assert (list(table), schedule.reports()) == ([], {})


IDENTITY = PodIdentity(engine="engine", instance="this")


def with_cases(served=False, **run):
    evaluation = Evaluation(cases=[Case(name="one", prompt="Go.", expect="3")])
    version = SchemaVersion.of(
        Definition(constraint=Constraint(kind="regex", text="3"), evaluation=evaluation)
    )
    return Entry(
        candidate=version,
        serving_revision=version.definition.revision if served else None,
        evaluations=[EvaluationRun(version=version.id, engine=IDENTITY.engine, **run)],
    )


@pytest.mark.parametrize(
    ("run", "state", "runs_them"),
    [
        ({}, "Warming", False),
        ({"runner": "another"}, "Warming", False),
        ({"runner": "this"}, "Warming", True),
        ({"passed": 1}, "Serving", False),
        ({"passed": 0}, "Rejected", False),
    ],
)
def test_the_catalog_says_who_runs_the_cases_and_how_they_went(run, state, runs_them):
    schedule = Schedule(SchemaTable(), IDENTITY)
    settle(schedule, {"a/one": with_cases()})

    settle(schedule, {"a/one": with_cases(**run)})

    assert (serving(schedule)[0], bool(schedule.to_evaluate())) == (state, runs_them)


LOST = entry(-1, served=True)
PHASES = {
    "warm": (GOOD, "Ready"),
    "a new schema is rejected": (entry(-1), "Ready"),
    "an edit is rejected": (edited(GOOD, entry(-2)), "Ready"),
    "a served schema is rejected": (LOST, "SchemaLost"),
    "that is allowed": (LOST.model_copy(update={"may_break": True}), "Ready"),
    "a new schema awaits its cases": (with_cases(), "Ready"),
    "a served schema awaits its cases": (with_cases(served=True), "Evaluating"),
    "a served schema has failed its cases": (with_cases(served=True, passed=0), "SchemaLost"),
}


@pytest.mark.parametrize("startup", Startup)
@pytest.mark.parametrize(("entry", "phase"), PHASES.values(), ids=PHASES)
def test_only_a_new_pod_waits_for_what_the_deployment_serves(entry, phase, startup):
    schedule = Schedule(SchemaTable(), IDENTITY)

    settle(schedule, {"a/one": entry})

    assert next_phase(schedule, startup)[0] == ("Ready" if startup is Startup.COMPLETE else phase)


@pytest.mark.parametrize("startup", Startup)
def test_every_pod_waits_for_the_catalog_and_for_its_jobs(startup):
    schedule = Schedule(SchemaTable())
    assert next_phase(schedule, startup)[0] == "WaitingForCatalog"

    schedule.load(Catalog().updated(Policy(), {"a/one": GOOD}))
    assert next_phase(schedule, startup)[0] == "Warming"
