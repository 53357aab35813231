from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from spyreform.report import PodReport
from spyreform_operator.deployments.health import Workload, health, rollout_failure
from spyreform_operator.deployments.replicas import Replica

DONE = {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
CREATED = datetime(2026, 1, 1, tzinfo=UTC)
NO_CARD = {"conditions": [{"type": "PodScheduled", "status": "False", "message": "Insufficient spyre_pf."}]}
ROLLED_OUT = DONE | {"conditions": [{"type": "Progressing", "reason": "NewReplicaSetAvailable"}]}


def workload(pod_status, deployment_status, node="node", minutes=0, unavailable_minutes=0):
    pod = {
        "metadata": {"namespace": "n", "name": "p", "creationTimestamp": CREATED.isoformat()},
        "spec": {"nodeName": node, "schedulerName": "spyre-scheduler"},
        "status": pod_status,
    }
    deployment = {"metadata": {"generation": 1}, "spec": {"replicas": 1}, "status": deployment_status}
    now = CREATED + timedelta(minutes=minutes)
    return Workload(deployment, [Replica(pod, None)], now, timedelta(minutes=unavailable_minutes))


def outcome(*arguments, **options):
    return health(workload(*arguments, **options))


def waiting(reason, **more):
    return {
        "containerStatuses": [
            {"name": "engine", "restartCount": 0, "state": {"waiting": {"reason": reason}}, **more}
        ]
    }


def test_all_replicas_up_to_date_and_ready_is_ready():
    assert outcome(READY, DONE).type == "Ready"


@pytest.mark.parametrize("lag", [{"observedGeneration": 0}, {"replicas": 2}, {"availableReplicas": 0}])
def test_a_rollout_is_not_over_until_the_deployment_says_so(lag):
    assert outcome(READY, DONE | lag).reason == "RollingOut"


def test_a_stale_deployment_status_does_not_hide_an_unready_pod():
    assert outcome(waiting("PodInitializing"), DONE).reason == "StartingPods"


def test_a_deployment_that_wants_no_replica_is_ready():
    scaled_down = {
        "metadata": {"generation": 1},
        "spec": {"replicas": 0},
        "status": {"observedGeneration": 1},
    }

    result = health(Workload(scaled_down, [], CREATED))

    assert (result.type, result.reason) == ("Ready", "ScaledToZero")


@pytest.mark.parametrize(
    ("phase", "type"),
    [
        ("StartingEngine", "Reconciling"),
        ("Warming", "Reconciling"),
        ("WrongModel", "Stalled"),
        ("SchemaLost", "Stalled"),
    ],
)
def test_a_sidecars_phase_is_the_reason_and_a_failed_one_stalls(phase, type):
    pods = workload(READY, DONE)
    reporting = replace(pods.replicas[0], report=PodReport(phase=phase, message="Why."))

    result = health(replace(pods, replicas=[reporting]))

    assert (result.type, result.reason, result.message) == (type, phase, "Pod p: Why.")


@pytest.mark.parametrize(("observed", "reason"), [(1, "PodsRefused"), (0, "RollingOut")])
def test_refused_pods_count_only_for_the_current_spec(observed, reason):
    refusal = {"type": "ReplicaFailure", "status": "True", "message": "Over quota."}

    assert outcome(READY, {"observedGeneration": observed, "conditions": [refusal]}).reason == reason


def test_a_missing_card_and_a_missing_scheduler_are_told_apart():
    assert "Insufficient spyre_pf" in outcome(NO_CARD, {}, node="").message
    assert "waiting for spyre-scheduler" in outcome({}, {}, node="").message


def test_a_crashing_engine_is_quoted():
    ended = {"terminated": {"message": "Traceback\nValueError: no such model\n"}}

    message = outcome(waiting("CrashLoopBackOff", lastState=ended), {}).message

    assert message == "Pod p, container engine: CrashLoopBackOff: ValueError: no such model"


def test_past_the_deadline_the_same_cause_is_a_stall():
    late = DONE | {"conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]}

    result = outcome(waiting("ImagePullBackOff"), late)

    assert (result.type, result.reason) == ("Stalled", "ContainerFailing")


@pytest.mark.parametrize(
    ("times", "type"),
    [
        ({"minutes": 29}, "Reconciling"),
        ({"minutes": 31}, "Stalled"),
        ({"unavailable_minutes": 31}, "Stalled"),
    ],
)
def test_after_a_rollout_a_wait_longer_than_a_start_is_a_stall_with_the_pods_cause(times, type):
    result = outcome(NO_CARD, ROLLED_OUT, node="", **times)

    assert (result.type, result.reason) == (type, "Unschedulable")
    assert "Insufficient spyre_pf" in result.message


@pytest.mark.parametrize(
    ("pod_status", "minutes", "reason"),
    [
        (waiting("PodInitializing"), 25, None),
        (waiting("PodInitializing"), 31, "StartingPods"),
        (waiting("CrashLoopBackOff", restartCount=1), 1, None),
        (waiting("CrashLoopBackOff", restartCount=2), 1, "ContainerFailing"),
        (waiting("ImagePullBackOff"), 6, "ContainerFailing"),
        (NO_CARD, 4, None),
        (NO_CARD, 6, "Unschedulable"),
    ],
)
def test_a_rollout_is_given_up_once_waiting_cannot_help(pod_status, minutes, reason):
    pods = workload(pod_status, {}, node="" if pod_status is NO_CARD else "node", minutes=minutes)

    failure = rollout_failure(pods, drain=timedelta(minutes=2))

    assert (failure and failure.reason) == reason
