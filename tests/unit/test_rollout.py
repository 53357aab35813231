"""The steps of a rollout: the preflight, what waits for new pods, and the way back."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from spyreform.api.deployment import SpyreModelDeployment
from spyreform.preflight import Expectation, PreflightRequest, PreflightResult
from spyreform.report import PodReport
from spyreform.verdict import Policy
from spyreform_operator.builders.preflight import preflight_job
from spyreform_operator.builders.rendering import FailedRollout, Rendering, spec_digest
from spyreform_operator.deployments.health import Workload
from spyreform_operator.deployments.preflight import MAX_PASSED_JOBS, JobState, PreflightPassed, next_step
from spyreform_operator.deployments.replicas import Replica
from spyreform_operator.deployments.rollout import next_rendering, observe_rollout
from spyreform_operator.deployments.transition import Transition
from tests.harness.manifests import deployment

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def owner(**spec):
    return SpyreModelDeployment.model_validate(deployment(**{"tenants": {"anonymous": True}} | spec))


def rendering(owner, **state):
    return Rendering.fresh(owner, "example.com/spyreform:1").model_copy(update=state)


def replica(rendering, *, ready=True, phase="Ready"):
    pod = {
        "metadata": rendering.template["metadata"] | {"name": "p", "creationTimestamp": NOW.isoformat()},
        "spec": rendering.template["spec"] | {"nodeName": "node"},
        "status": {"conditions": [{"type": "Ready", "status": str(ready)}]},
    }
    return Replica(pod, PodReport(phase=phase, message=""))


OLD, UPGRADED = owner(), owner(engine={"image": "example.com/new:1"})
KEYED = owner(tenants={"keysSecretName": "keys"})
TOKENS = owner(tenants={"serviceAccounts": {"audience": "granite"}})
PROVEN = rendering(OLD, proven=True)
ROLLING = rendering(UPGRADED, fallback=PROVEN)


def request(**versions):
    schemas = {key: Expectation(version_id=each, enforcement="Full") for key, each in versions.items()}
    return PreflightRequest(pins=OLD.spec.engine.versions, policy=Policy(), schemas=schemas)


def job(asked, *, pods=(), condition=None, problem=None):
    status = {"conditions": [{"type": condition, "status": "True"}] if condition else []}
    return JobState(preflight_job(UPGRADED, PROVEN, ROLLING, asked) | {"status": status}, pods, problem)


def ended_pod(message, exit_code=0):
    container = {"name": "preflight", "state": {"terminated": {"exitCode": exit_code, "message": message}}}
    return {"status": {"phase": "Failed" if exit_code else "Succeeded", "containerStatuses": [container]}}


def answered(asked, **result):
    return job(asked, pods=[ended_pod(PreflightResult(**result).encode())], condition="Complete")


WANTED = request(a="1", b="1")
GOES_ON = {
    "no Job yet": ([], WANTED),
    "all passed": ([answered(WANTED)], PreflightPassed()),
    "one is new": ([answered(request(a="1"))], request(b="1")),
    "two Jobs cover all": ([answered(request(a="1")), answered(request(b="1"))], PreflightPassed()),
    "the broken one was edited": ([answered(request(a="1", b="0"), broken={"b": "x"})], request(b="1")),
    "the broken one is gone": (
        [answered(request(a="1", b="1", c="1"), broken={"c": "x"})],
        PreflightPassed(),
    ),
    "not all broken ones were listed": (
        [answered(request(a="1", c="1"), broken={"c": "x"}, unlisted=1)],
        WANTED,
    ),
    "edits never stop": (
        [answered(request(a=f"old-{n}")) for n in range(MAX_PASSED_JOBS)],
        PreflightPassed(),
    ),
}
HOLDS = {
    "running": (job(WANTED), "Preflight", "is trying"),
    "its pod lags": (job(WANTED, pods=[{"status": {}}], condition="Complete"), "Preflight", "is trying"),
    "no pod": (job(WANTED, problem="Over quota."), "PreflightFailed", "cannot start: Over quota."),
    "crashed": (
        job(WANTED, pods=[ended_pod("a\nBoom.", 1)], condition="Failed"),
        "PreflightFailed",
        ": Boom.",
    ),
    "pod lost": (job(WANTED, condition="Complete"), "PreflightFailed", "its pod is gone"),
    "bad image": (answered(WANTED, problem="No vLLM."), "UpgradeBlocked", "would fail: No vLLM."),
    "broken": (answered(WANTED, broken={"b": "breaks"}, unlisted=2), "UpgradeBlocked", "break 3 of"),
}


@pytest.mark.parametrize(("jobs", "expected"), GOES_ON.values(), ids=GOES_ON)
def test_a_preflight_asks_about_what_is_unchecked_until_it_has_passed(jobs, expected):
    assert next_step(WANTED, jobs) == expected


def test_a_preflight_runs_also_with_no_schema():
    assert next_step(request(), []) == request()


@pytest.mark.parametrize(("job", "reason", "cause"), HOLDS.values(), ids=HOLDS)
def test_a_job_that_has_not_passed_holds_the_upgrade(job, reason, cause):
    step = next_step(WANTED, [job])

    assert step.reason == reason
    assert cause in step.message


TRANSITIONS = {
    "new": (OLD, None, [], Transition()),
    "settled": (OLD, PROVEN, [PROVEN], Transition()),
    "an image is held back": (UPGRADED, PROVEN, [PROVEN], Transition(has_old_pods=True)),
    "what is held back changes no verdict": (
        owner(rollout={"drainSeconds": 5}),
        PROVEN,
        [PROVEN],
        Transition(),
    ),
    "it may yet roll back": (UPGRADED, ROLLING, [ROLLING], Transition(has_old_pods=True)),
    "an old pod is left": (UPGRADED, rendering(UPGRADED), [PROVEN], Transition(has_old_pods=True)),
    "neither keys nor anonymous callers": (
        owner(tenants={}),
        PROVEN,
        [PROVEN],
        Transition(lacks_identity=True),
    ),
    "keys are held back": (KEYED, PROVEN, [], Transition(lacks_identity=True)),
    "a pod has no keys": (
        KEYED,
        rendering(KEYED),
        [PROVEN],
        Transition(lacks_identity=True, has_old_pods=True),
    ),
    "tokens are held back": (TOKENS, PROVEN, [], Transition(lacks_identity=True)),
    "all take tokens": (TOKENS, rendering(TOKENS), [rendering(TOKENS)], Transition(takes_tokens=True)),
    "keys replace tokens": (
        KEYED,
        rendering(KEYED),
        [rendering(TOKENS)],
        Transition(takes_tokens=True, has_old_pods=True),
    ),
    "all have keys": (KEYED, rendering(KEYED), [rendering(KEYED)], Transition()),
}


@pytest.mark.parametrize(("owner", "stored", "pods", "expected"), TRANSITIONS.values(), ids=TRANSITIONS)
def test_what_waits_for_new_pods(owner, stored, pods, expected):
    transition = Transition.of(owner.spec, stored, [replica(each) for each in pods])

    assert replace(transition, engines=frozenset()) == expected


@pytest.mark.parametrize(
    ("has_old_pods", "was_off", "is_off"), [(False, False, True), (True, False, False), (True, True, True)]
)
def test_fallback_is_not_turned_off_on_old_pods(has_old_pods, was_off, is_off):
    wanted, current = Policy(disable_fallback=True), Policy(disable_fallback=was_off)

    assert Transition(has_old_pods=has_old_pods).policy(wanted, current).disable_fallback is is_off


def observed(stored, owner=UPGRADED, **pod):
    live = {"metadata": {"generation": 1}, "spec": {"replicas": 1}}
    return observe_rollout(stored, owner, Workload(live, [replica(stored, **pod)], NOW))


def test_a_ready_pod_proves_its_template_and_a_starting_one_changes_nothing():
    assert observed(ROLLING) == rendering(UPGRADED, proven=True)
    assert observed(ROLLING, ready=False, phase="StartingEngine") == ROLLING


@pytest.mark.parametrize("stored", [PROVEN, rendering(UPGRADED)], ids=["proven", "nothing to go back to"])
def test_a_failed_pod_rolls_back_only_an_unproven_template_with_a_fallback(stored):
    assert observed(stored, ready=False, phase="WrongModel") == stored


@pytest.mark.parametrize(("owner", "blamed"), [(UPGRADED, spec_digest(UPGRADED.spec)), (KEYED, "")])
def test_a_rollback_blames_the_spec_unless_it_has_been_edited_since(owner, blamed):
    back = observed(ROLLING, owner, ready=False, phase="WrongModel")

    assert (back.template, back.failed.spec_digest) == (PROVEN.template, blamed)


def chosen(owner, stored, sidecar_image="example.com/spyreform:1"):
    return next_rendering(owner.spec, stored, Rendering.fresh(owner, sidecar_image))


ROLLED_BACK = rendering(
    OLD, proven=True, failed=FailedRollout(spec_digest=spec_digest(UPGRADED.spec), cause="Boom.")
)
ALIASED = owner(model={"name": "other", "aliases": [OLD.spec.model.name]})
RENDERINGS = {
    "the first": (OLD, None, rendering(OLD)),
    "an edit that shapes no pod": (owner(replicas=3), PROVEN, PROVEN),
    "an upgrade": (UPGRADED, PROVEN, ROLLING),
    "an upgrade under way": (UPGRADED, ROLLING, ROLLING),
    "an edit during an upgrade": (KEYED, ROLLING, rendering(KEYED, fallback=PROVEN)),
    "an edit before any pod was ready": (UPGRADED, rendering(OLD), rendering(UPGRADED)),
    "a revert during an upgrade": (OLD, ROLLING, PROVEN),
    "a revert after a rollback": (OLD, ROLLED_BACK, PROVEN),
    "another edit after a rollback": (KEYED, ROLLED_BACK, rendering(KEYED, fallback=PROVEN)),
    "other inputs for the same template": (OLD, rendering(OLD, proven=True, inputs={}), PROVEN),
    "a rename that keeps the old name": (ALIASED, PROVEN, rendering(ALIASED, fallback=PROVEN)),
}


@pytest.mark.parametrize(("owner", "stored", "expected"), RENDERINGS.values(), ids=RENDERINGS)
def test_the_rendering_that_a_spec_calls_for(owner, stored, expected):
    assert chosen(owner, stored) == expected


@pytest.mark.parametrize("stored", [PROVEN, ROLLING], ids=["kept", "gone back to"])
def test_a_newer_operator_renders_no_stored_template_again(stored):
    assert chosen(OLD, stored, "example.com/spyreform:2") == PROVEN


@pytest.mark.parametrize(
    ("owner", "stored", "reason", "cause"),
    [
        (UPGRADED, ROLLED_BACK, "RolledBack", "Boom."),
        (owner(model={"name": "other"}), PROVEN, "UpgradeBlocked", f"Callers of {OLD.spec.model.name} "),
    ],
)
def test_a_spec_that_has_failed_or_drops_the_models_name_is_held_back(owner, stored, reason, cause):
    held = chosen(owner, stored)

    assert (held.type, held.reason) == ("Stalled", reason)
    assert cause in held.message
