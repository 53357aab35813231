"""Brings one SpyreModelDeployment's catalog and workload in line with its spec."""

from datetime import UTC, datetime

from spyreform.api.deployment import SpyreModelDeployment
from spyreform_operator.builders import workload
from spyreform_operator.builders.exposure import exposure
from spyreform_operator.builders.rendering import Rendering
from spyreform_operator.conditions import ActiveCondition, Reason, reconciling, stalled
from spyreform_operator.context import ReconcileContext
from spyreform_operator.deployments.availability import unavailable_for
from spyreform_operator.deployments.children import ChildObjects, NameConflictError
from spyreform_operator.deployments.exposure import Exposure
from spyreform_operator.deployments.health import Workload, health
from spyreform_operator.deployments.publisher import CatalogPublisher, Publication
from spyreform_operator.deployments.replicas import poll_replicas
from spyreform_operator.deployments.rollout import RolloutPlanner, observe_rollout
from spyreform_operator.deployments.status import ReconcileState, deployment_status
from spyreform_operator.deployments.transition import Transition
from spyreform_operator.kube.client import KubeApiError
from spyreform_operator.kube.resources import DEPLOYMENTS, DISRUPTION_BUDGETS, JOBS, NETWORK_POLICIES

# Sidecars cannot call us, so we poll them: quickly while a schema is warming.
WARMING_POLL_SECONDS = 0.25
STARTING_POLL_SECONDS = 2.0
SETTLED_POLL_SECONDS = 60.0


class DeploymentReconciler:
    """One for each deployment. What it remembers only saves work: a new one reaches the same result."""

    def __init__(self, context: ReconcileContext, owner: SpyreModelDeployment) -> None:
        self._context = context
        self._children = ChildObjects(context.client, context.cache, owner)
        self._publisher = CatalogPublisher(context, self._children)
        self._exposure = Exposure(context.client, self._children)
        self._status_writer = context.deployment_status_writer

    async def reconcile(self, owner: SpyreModelDeployment) -> float:
        context = self._context
        replicas = await poll_replicas(context.client, context.session, context.cache.pods_of(owner))
        state = ReconcileState(replicas, may_have_tenants=context.cache.may_have_tenants(owner))
        try:
            outcome = await self._converge(owner, state)
        except NameConflictError as error:
            outcome = stalled(Reason.NAME_CONFLICT, str(error))
        except KubeApiError as error:
            if error.namespace_deleted:
                return SETTLED_POLL_SECONDS
            if not error.invalid:
                await self._report(owner, reconciling(Reason.APPLY_FAILED, f"Retrying: {error}"), state)
                raise
            outcome = _refused(error)
        await self._report(owner, outcome, state)
        return self._poll_interval(outcome, state)

    async def _converge(self, owner: SpyreModelDeployment, state: ReconcileState) -> ActiveCondition:
        adopted = await self._children.adopt_restored()
        state.deployment = next(iter(self._children.cached(DEPLOYMENTS)), {})
        routed = state.deployment.get("status", {}).get("availableReplicas", 0) > 0
        holders = [state.deployment, *self._children.cached(DISRUPTION_BUDGETS)]
        stored = next(filter(None, map(Rendering.stored, holders)), None)
        if stored and adopted:
            # A later apply can remove only the fields that we have applied, so claim the restored ones.
            state.deployment = await self._children.apply(workload.deployment(owner, stored))
        stored = stored and observe_rollout(stored, owner, _workload(owner, stored, state))
        transition = Transition.of(owner.spec, stored, state.replicas)

        # The catalog comes first: a new pod must find it, and a refused spec must not hold schemas up.
        publication = await self._publisher.publish(owner, state.replicas, transition, routed=routed)
        state.publication, blocked = publication, publication.blocked
        route = None if transition.lacks_identity else exposure(owner)
        # Before the pods are changed, since the new ones may let anyone in.
        await self._exposure.prune(owner, keep=route)
        state.is_public = route is not None and await self._exposure.is_safe(owner, route)
        outcome = await self._run_workload(owner, stored, publication, state)
        if route and state.is_public and state.deployment:
            unexposed = await self._exposure.apply(owner, route)
            blocked = blocked or unexposed
        return outcome if outcome.type == "Stalled" else blocked or outcome

    async def _run_workload(
        self,
        owner: SpyreModelDeployment,
        stored: Rendering | None,
        publication: Publication,
        state: ReconcileState,
    ) -> ActiveCondition:
        # A name conflict must stop the reconcile before any other part of the workload is written.
        await self._children.find(DEPLOYMENTS, owner.metadata.name)
        planner = RolloutPlanner(self._context, self._children, owner, publication, state)
        try:
            choice = await planner.choose(stored)
            if isinstance(choice, Rendering):
                await self._apply(owner, choice, state)
        except KubeApiError as error:
            if not error.invalid:
                raise
            choice = _refused(error)
        # While an edit is held back, the pods as they were still scale, and drift is still corrected.
        if stored and isinstance(choice, ActiveCondition):
            await self._apply(owner, stored, state)
        await self._children.prune(JOBS, keep=state.jobs)
        if isinstance(choice, ActiveCondition):
            state.health = health(_workload(owner, stored, state)) if stored else None
            return choice

        if stored and stored.template_digest != choice.template_digest:
            await self._announce_restart(owner, stored.fields_changed_by(owner.spec))
        state.health = health(_workload(owner, choice, state))
        return state.health

    async def _apply(self, owner: SpyreModelDeployment, rendering: Rendering, state: ReconcileState) -> None:
        await self._restrict_network(owner, is_public=state.is_public)
        await self._children.apply(workload.service(owner))
        await self._children.find(DISRUPTION_BUDGETS, owner.metadata.name)
        state.deployment = await self._children.apply(workload.deployment(owner, rendering))
        # Last, so that its copy of the rendering is one that the API server has taken.
        await self._children.apply(workload.disruption_budget(owner, rendering))
        state.serving = rendering.last_proven or rendering

    async def _restrict_network(self, owner: SpyreModelDeployment, *, is_public: bool) -> None:
        if peers := self._context.settings.network_peers:
            access = self._publisher.catalog.access
            serves_others = access is not None and len(access.namespaces) > 1
            has_tenants = serves_others or self._context.cache.may_have_tenants(owner)
            policy = workload.network_policy(owner, peers, has_tenants=has_tenants, is_public=is_public)
            await self._children.apply(policy)
        else:
            await self._children.prune(NETWORK_POLICIES, keep=[])

    async def _announce_restart(self, owner: SpyreModelDeployment, changed: list[str]) -> None:
        fields = ", ".join(f"spec.{each}" for each in changed)
        message = f"Replacing the pods because of a change to {fields}."
        if owner.spec.replicas == 1 and owner.spec.rollout.max_unavailable not in (0, "0%"):
            message += (
                " With one replica this is an outage. With a spare card, rollout {maxSurge: 1,"
                " maxUnavailable: 0} avoids it."
            )
        await self._status_writer.record_event(owner.metadata, "Normal", "Restarting", message)

    async def _report(
        self, owner: SpyreModelDeployment, outcome: ActiveCondition, state: ReconcileState
    ) -> None:
        state.external_url = self._exposure.url
        status = deployment_status(owner, outcome, state, datetime.now(UTC))
        await self._status_writer.write(owner.metadata, owner.status, status)

    def _poll_interval(self, outcome: ActiveCondition, state: ReconcileState) -> float:
        replicas = state.replicas
        if any(
            each.ready and each.report and self._publisher.is_catching_up(each.report) for each in replicas
        ):
            return WARMING_POLL_SECONDS
        # No watch tells us of an Event, or when someone else's object gives up its name.
        unwatched = (Reason.NAME_CONFLICT, Reason.PREFLIGHT_FAILED)
        waiting = outcome.reason in unwatched or any(
            each and each.type == "Reconciling" for each in (outcome, state.health)
        )
        if waiting or not all(each.ready and each.report for each in replicas):
            return STARTING_POLL_SECONDS
        return SETTLED_POLL_SECONDS


def _workload(owner: SpyreModelDeployment, rendering: Rendering, state: ReconcileState) -> Workload:
    now = datetime.now(UTC)
    current = [each for each in state.replicas if each.template_digest == rendering.template_digest]
    return Workload(state.deployment, current, now, unavailable_for(owner, now))


def _refused(error: KubeApiError) -> ActiveCondition:
    return stalled(Reason.INVALID_SPEC, f"The API server refuses what this spec renders: {error}")
