"""Decides a SpyreModelDeployment's status."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from spyreform.api.deployment import (
    SchemaCounts,
    SpyreModelDeployment,
    SpyreModelDeploymentSpec,
    SpyreModelDeploymentStatus,
)
from spyreform.api.schema import DeploymentVerdict, SchemaState
from spyreform.verdict import Policy
from spyreform_operator.builders.pod import backend_of, verifies_model
from spyreform_operator.builders.rendering import Rendering
from spyreform_operator.conditions import ActiveCondition, Reason, conditions
from spyreform_operator.deployments.availability import unavailable
from spyreform_operator.deployments.endpoint import cluster_url
from spyreform_operator.deployments.health import unreachable_sidecars
from spyreform_operator.deployments.publisher import Publication
from spyreform_operator.deployments.replicas import Replica
from spyreform_operator.kube.resources import Object
from spyreform_operator.labels import selector


@dataclass
class ReconcileState:
    """What one reconcile has learned. Status is written from it however far that got."""

    replicas: Sequence[Replica]
    deployment: Object = field(default_factory=dict)
    publication: Publication | None = None
    """None until the catalog has been written."""
    jobs: Sequence[Object] = ()
    outdated: Rendering | None = None
    """The rendering that is kept, if this operator would render another."""
    serving: Rendering | None = None
    """The last rendering that had a ready pod, or else the one that is rolling out."""
    health: ActiveCondition | None = None
    """The state of the running pods, which is known even while an edit is held back."""
    external_url: str | None = None
    is_public: bool = False
    may_have_tenants: bool = False


def deployment_status(
    owner: SpyreModelDeployment, outcome: ActiveCondition, state: ReconcileState, now: datetime
) -> SpyreModelDeploymentStatus:
    metadata, previous, published = owner.metadata, owner.status, state.publication
    advice, ready = _advice(owner.spec, state), sum(replica.ready for replica in state.replicas)
    if owner.spec.replicas and not ready:
        advice.append(unavailable(owner, state.health.message if state.health else "", now))
    # The newest pod, as that is the one that shows what an edit did.
    by_age = sorted(state.replicas, key=lambda replica: replica.pod["metadata"]["creationTimestamp"])
    found = [replica.report.versions for replica in by_age if replica.report and replica.report.versions]
    return SpyreModelDeploymentStatus(
        observed_generation=metadata.generation,
        conditions=conditions(outcome, advice, previous=previous, generation=metadata.generation, now=now),
        replicas=len(state.replicas),
        ready_replicas=ready,
        updated_replicas=state.deployment.get("status", {}).get("updatedReplicas", 0),
        selector=selector(metadata.name),
        url=cluster_url(owner),
        external_url=state.external_url,
        model=state.serving.served_name if state.serving else previous.model,
        backend=backend_of(state.serving.template) if state.serving else previous.backend,
        disable_fallback=(published.catalog.policy if published else previous).disable_fallback,
        versions=found[-1] if found else previous.versions,
        schemas=_counts(published.verdicts.values(), ready) if published else previous.schemas,
    )


def _advice(spec: SpyreModelDeploymentSpec, state: ReconcileState) -> list[ActiveCondition]:
    advice = unreachable_sidecars(state.replicas)
    if state.publication and (keys := state.publication.signing_keys) and keys.type != "Stalled":
        advice.append(keys)
    if state.outdated:
        advice.append(_update_available(state.outdated))
    if spec.schemas.namespace_selector is not None and not state.may_have_tenants:
        message = (
            "No other namespace's schemas are taken in: the chart's multiTenantNamespaces lacks this one."
        )
        advice.append(ActiveCondition("NamespaceSelectorIgnored", Reason.NOT_MULTI_TENANT, message))
    needed = max((each.report.grammar_bytes for each in state.replicas if each.report), default=0)
    if needed > Policy.from_spec(spec).grammar_cache_bytes:
        message = (
            "The schemas do not fit the engine's grammar cache, so some compile again when they are called."
            " Raise structuredOutputs.grammarCacheMegabytes, or spread them over several deployments."
        )
        advice.append(ActiveCondition("GrammarCacheFull", Reason.CACHE_TOO_SMALL, message))
    return advice


def _update_available(kept: Rendering) -> ActiveCondition:
    cause = "This operator would render the pods differently."
    if not verifies_model(kept.template):
        cause = (
            "The pods pass the model as a positional argument, which Red Hat's entrypoint ignores, and their"
            " sidecar does not check which model is loaded. They may be serving vLLM's default model."
        )
    message = (
        f"{cause} They are kept until a field that shapes them changes. To restart them now, change an"
        " annotation under spec.podTemplate.metadata."
    )
    return ActiveCondition("UpdateAvailable", Reason.TEMPLATE_OUTDATED, message)


def _counts(verdicts: Iterable[DeploymentVerdict], ready_replicas: int) -> SchemaCounts:
    states = Counter(verdict.state for verdict in verdicts)
    return SchemaCounts(
        selected=states.total(),
        serving=states[SchemaState.SERVING] if ready_replicas else 0,
        rejected=states[SchemaState.REJECTED],
    )
