"""Decides which pod template runs: the kept one, a new one that has been tried, or the last good one."""

from dataclasses import dataclass, replace
from datetime import timedelta

from spyreform.api.deployment import SpyreModelDeployment, SpyreModelDeploymentSpec
from spyreform.engine.support import refusal
from spyreform.preflight import PreflightRequest
from spyreform_operator.builders import workload
from spyreform_operator.builders.overlay import OverlayError
from spyreform_operator.builders.preflight import preflight_job, tries_settings
from spyreform_operator.builders.rendering import FailedRollout, Rendering, spec_digest
from spyreform_operator.conditions import ActiveCondition, Reason, stalled
from spyreform_operator.context import ReconcileContext
from spyreform_operator.deployments.children import ChildObjects
from spyreform_operator.deployments.health import Workload, rollout_failure
from spyreform_operator.deployments.preflight import (
    PODS_KEPT,
    JobState,
    PreflightPassed,
    in_progress,
    next_step,
    preflight_request,
)
from spyreform_operator.deployments.publisher import Publication
from spyreform_operator.deployments.status import ReconcileState
from spyreform_operator.kube.events import last_warning, sandbox_problem
from spyreform_operator.kube.resources import DEPLOYMENTS, JOBS, Object


def observe_rollout(stored: Rendering, owner: SpyreModelDeployment, pods: Workload) -> Rendering:
    """Marks the stored rendering as proven once a pod is ready, or rolls back if its pods have failed."""
    if stored.proven:
        return stored
    if any(replica.ready for replica in pods.replicas):
        return stored.model_copy(update={"proven": True, "fallback": None})
    drain = timedelta(seconds=owner.spec.rollout.drain_seconds)
    if not stored.fallback or not pods.deployment or not (failure := rollout_failure(pods, drain)):
        return stored
    # A spec that has moved on since is not the one that failed.
    tried = "" if stored.fields_changed_by(owner.spec) else spec_digest(owner.spec)
    failed = FailedRollout(spec_digest=tried, cause=f"{failure.reason}: {failure.message}")
    return stored.fallback.model_copy(update={"failed": failed})


def next_rendering(
    spec: SpyreModelDeploymentSpec, stored: Rendering | None, fresh: Rendering
) -> Rendering | ActiveCondition:
    """The rendering that the spec calls for, or what holds it back. `fresh` is this operator's own."""
    if stored is None:
        return fresh
    if not stored.fields_changed_by(spec):
        return stored.model_copy(update={"failed": None})
    proven = stored.last_proven
    if proven and not proven.fields_changed_by(spec):
        return proven
    if fresh.template_digest == stored.template_digest:
        return stored.model_copy(update={"inputs": fresh.inputs, "failed": None})
    if stored.failed and stored.failed.spec_digest == spec_digest(spec):
        message = (
            "The new pods failed, so the last ones that were ready are back. The next edit tries again."
            f" {stored.failed.cause}"
        )
        return stalled(Reason.ROLLED_BACK, message)
    if proven and proven.served_name not in (spec.model.name, *spec.model.aliases):
        message = (
            f"{PODS_KEPT} Callers of {proven.served_name} would get 404. Correct model.name, or list the old"
            " name in model.aliases until they have moved."
        )
        return stalled(Reason.UPGRADE_BLOCKED, message)
    return fresh.model_copy(update={"fallback": proven})


@dataclass(frozen=True)
class RolloutPlanner:
    """Chooses the template for one reconcile, and starts the preflight Jobs that it needs."""

    context: ReconcileContext
    children: ChildObjects
    owner: SpyreModelDeployment
    publication: Publication
    state: ReconcileState

    async def choose(self, stored: Rendering | None) -> Rendering | ActiveCondition:
        """`next_rendering`, once the spec is supported and the API server and a preflight have passed it."""
        spec = self.owner.spec
        try:
            fresh = Rendering.fresh(self.owner, self.context.settings.sidecar_image)
        except OverlayError as error:
            return stalled(Reason.INVALID_SPEC, str(error))
        if stored and not stored.fields_changed_by(spec) and stored.template_digest != fresh.template_digest:
            self.state.outdated = stored
        if refused := refusal(spec):
            return stalled(refused.reason, refused.message)
        keys = self.publication.signing_keys
        # Without signing keys, new pods would turn every token away.
        if spec.tenants.service_accounts and keys and keys.type == "Stalled":
            return keys
        if isinstance(choice := next_rendering(spec, stored, fresh), ActiveCondition):
            return choice
        if dropped := await self._dropped_claim(choice):
            return dropped
        # Going back to what has served needs no preflight, and must not wait for one.
        if stored and choice.template_digest != stored.template_digest and not choice.proven:
            return await self._preflight(stored, choice) or choice
        return choice

    async def _dropped_claim(self, rendering: Rendering) -> ActiveCondition | None:
        """An API server without DRA drops the field without a word, and the pod would start with no card."""

        def has_claims(deployment: Object) -> bool:
            return bool(deployment) and "resourceClaims" in deployment["spec"]["template"]["spec"]

        wanted = workload.deployment(self.owner, rendering)
        if not has_claims(wanted) or has_claims(self.state.deployment):
            return None
        if has_claims(await self.context.client.dry_run(DEPLOYMENTS, wanted)):
            return None
        return stalled(
            Reason.CLAIM_DROPPED,
            "The API server drops resourceClaims, so the pods would have no card. DRA needs Kubernetes 1.34."
            " Remove spyre.resourceClaimTemplateName to use the device plugin.",
        )

    async def _preflight(self, stored: Rendering, fresh: Rendering) -> ActiveCondition | None:
        owner, state = self.owner, self.state
        if not owner.spec.rollout.preflight:
            return None
        wanted = preflight_request(owner, self.publication.catalog, self.publication.verdicts)
        state.jobs = [job for job in self.children.cached(JOBS) if tries_settings(job, fresh, wanted)]
        match step := next_step(wanted, [await self._job_state(job) for job in state.jobs]):
            case PreflightPassed():
                return None
            case ActiveCondition(reason=Reason.PREFLIGHT_FAILED) if owner.spec.sidecar.image:
                hint = "sidecar.image must not be older than the operator."
                return replace(step, message=f"{step.message} {hint}")
            case ActiveCondition():
                return step
            case PreflightRequest():
                # So that a refused field is named in the Deployment, where its author put it.
                await self.context.client.dry_run(DEPLOYMENTS, workload.deployment(owner, fresh))
                job = await self.children.apply(preflight_job(owner, stored, fresh, step))
                state.jobs = [*state.jobs, job]
                return in_progress(job)

    async def _job_state(self, job: Object) -> JobState:
        client, pods = self.context.client, self.context.cache.pods_of_job(job)
        if not pods:
            return JobState(job, pods, await last_warning(client, job))
        problems = [await sandbox_problem(client, pod) for pod in pods]
        return JobState(job, pods, next(filter(None, problems), None))
