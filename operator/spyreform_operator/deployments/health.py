"""Whether a deployment's pods are ready, and if not, why. The first check that fails gives the reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from spyreform.report import ADMIN_PORT, Phase
from spyreform_operator.builders.workload import PROGRESS_DEADLINE_SECONDS
from spyreform_operator.conditions import ActiveCondition, Reason, ready, reconciling, stalled
from spyreform_operator.deployments.replicas import Replica
from spyreform_operator.kube.pods import condition_of, container_problem, restart_count
from spyreform_operator.kube.resources import Object

FAILED_PHASES = (
    Phase.VERSION_MISMATCH,
    Phase.COMPILER_FAILED,
    Phase.UNSUPPORTED_SHAPE,
    Phase.WRONG_MODEL,
    Phase.BACKEND_BROKEN,
    Phase.SCHEMA_LOST,
)
START_DEADLINE = timedelta(seconds=PROGRESS_DEADLINE_SECONDS)
# These clear once the old pod has freed its card or quota, or a registry answers again.
_TRANSIENT = (Reason.UNSCHEDULABLE, Reason.PODS_REFUSED, Reason.CONTAINER_FAILING, Phase.COMPILER_FAILED)
RECOVERY_GRACE = timedelta(minutes=3)
CRASHES_TO_GIVE_UP = 2


@dataclass(frozen=True)
class Workload:
    deployment: Object
    replicas: Sequence[Replica]
    """Only the pods of the current template, because the old ones are about to go."""
    now: datetime
    unavailable_for: timedelta = timedelta()

    def count(self, field: str) -> int:
        return int(self.deployment.get("status", {}).get(field, 0))

    @property
    def wanted(self) -> int:
        return int(self.deployment["spec"]["replicas"])

    @property
    def observed(self) -> bool:
        return bool(self.count("observedGeneration") >= self.deployment["metadata"]["generation"])

    @property
    def unready(self) -> list[Replica]:
        return [replica for replica in self.replicas if not replica.ready]

    @property
    def waiting_for(self) -> timedelta:
        """The longest time for which a pod has been unready, or pods have been refused."""
        refused = condition_of(self.deployment, "ReplicaFailure").get("lastTransitionTime")
        since = [each.unready_since for each in self.unready] + (
            [datetime.fromisoformat(refused)] if refused else []
        )
        return self.now - min(since, default=self.now)


def health(workload: Workload) -> ActiveCondition:
    for check in (_failed_phase, _refused_pods, _unscheduled, _failing_container, _starting, _rolling_out):
        if outcome := check(workload):
            return _past_deadline(workload, outcome) or outcome
    if workload.wanted == 0:
        return ready(Reason.SCALED_TO_ZERO, "No replicas are wanted, so nothing is served.")
    return ready(Reason.SERVING, f"{workload.wanted} of {workload.wanted} replicas are ready.")


def rollout_failure(workload: Workload, drain: timedelta) -> ActiveCondition | None:
    """Why the current template is not worth waiting for."""
    outcome = health(workload)
    crashes = max((restart_count(replica.pod) for replica in workload.unready), default=0)
    if outcome.reason in _TRANSIENT:
        has_failed = crashes >= CRASHES_TO_GIVE_UP or workload.waiting_for > drain + RECOVERY_GRACE
    else:
        has_failed = outcome.type == "Stalled"
    return outcome if has_failed else None


def _failed_phase(workload: Workload) -> ActiveCondition | None:
    for replica in workload.replicas:
        if replica.report and replica.report.phase in FAILED_PHASES:
            return stalled(replica.report.phase, f"Pod {replica.key.name}: {replica.report.message}")
    return None


def _refused_pods(workload: Workload) -> ActiveCondition | None:
    failure = condition_of(workload.deployment, "ReplicaFailure")
    if workload.observed and failure.get("status") == "True":
        return reconciling(Reason.PODS_REFUSED, f"The cluster refuses the pods: {failure.get('message')}")
    return None


def _unscheduled(workload: Workload) -> ActiveCondition | None:
    for replica in workload.unready:
        if replica.pod["spec"].get("nodeName"):
            continue
        scheduler = replica.pod["spec"].get("schedulerName")
        if message := condition_of(replica.pod, "PodScheduled").get("message"):
            return reconciling(Reason.UNSCHEDULABLE, f"Pod {replica.key.name} has no node: {message}")
        return reconciling(
            Reason.STARTING_PODS,
            f"Pod {replica.key.name} is waiting for {scheduler}. If this lasts, check that this scheduler"
            " runs, or set spyre.schedulerName.",
        )
    return None


def _failing_container(workload: Workload) -> ActiveCondition | None:
    for replica in workload.unready:
        if problem := replica.sandbox_problem or container_problem(replica.pod):
            return reconciling(Reason.CONTAINER_FAILING, problem)
    return None


def _starting(workload: Workload) -> ActiveCondition | None:
    for replica in workload.replicas:
        report, name = replica.report, replica.key.name
        if report and report.phase is not Phase.READY:
            return reconciling(report.phase, f"Pod {name}: {report.message}")
        if not replica.ready:
            return reconciling(Reason.STARTING_PODS, f"Pod {name} is starting.")
    return None


def _rolling_out(workload: Workload) -> ActiveCondition | None:
    counts = [workload.count(field) for field in ("replicas", "updatedReplicas", "availableReplicas")]
    if workload.observed and all(count == workload.wanted for count in (*counts, len(workload.replicas))):
        return None
    done = sum(replica.ready for replica in workload.replicas)
    return reconciling(Reason.ROLLING_OUT, f"{done} of {workload.wanted} replicas are up to date and ready.")


def _past_deadline(workload: Workload, outcome: ActiveCondition) -> ActiveCondition | None:
    progress = condition_of(workload.deployment, "Progressing")
    if workload.observed and progress.get("reason") == "ProgressDeadlineExceeded":
        return stalled(outcome.reason, f"The rollout has passed its deadline. {outcome.message}")
    # Kubernetes keeps that deadline only while a rollout lasts.
    rolled_out = progress.get("reason") == "NewReplicaSetAvailable"
    if max(workload.waiting_for, workload.unavailable_for if rolled_out else timedelta()) > START_DEADLINE:
        return stalled(outcome.reason, f"This has lasted longer than a start takes. {outcome.message}")
    return None


def unreachable_sidecars(replicas: Sequence[Replica]) -> list[ActiveCondition]:
    """Advice, not a failure: such a pod serves, but its schemas cannot turn Ready."""
    return [
        ActiveCondition(
            "SidecarUnreachable",
            Reason.NO_REPORT,
            f"Pod {replica.key.name} is ready but gives no report, so schemas cannot turn Ready. Let the"
            f" operator reach port {ADMIN_PORT} of the pods.",
        )
        for replica in replicas
        if replica.ready and replica.report is None
    ][:1]
