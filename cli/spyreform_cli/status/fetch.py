"""Fetches the resources that were asked for and, for a name, what belongs to them."""

from collections.abc import Sequence
from difflib import get_close_matches

from spyreform.api.deployment import SpyreModelDeployment
from spyreform.api.schema import StructuredSchema
from spyreform_cli.errors import CliError
from spyreform_cli.status.cluster import ClusterReader
from spyreform_cli.status.summaries import DeploymentSummary, StatusSummary
from spyreform_cli.status.summarize import summarize_deployment, summarize_schema
from spyreform_operator.kube.resources import (
    CONTROLLER_REVISIONS,
    MODEL_DEPLOYMENTS,
    PODS,
    SCHEMAS,
    Object,
    Resource,
)
from spyreform_operator.labels import selector
from spyreform_operator.schemas.history import SCHEMA_LABEL, RevisionRecord


async def fetch_summaries(
    cluster: ClusterReader, kinds: Sequence[Resource], namespace: str, name: str
) -> StatusSummary:
    """An empty namespace or name means any."""
    bodies = {kind: await cluster.find(kind, namespace, name) for kind in kinds}
    if len(cluster.forbidden) == len(kinds):
        raise CliError(" ".join(cluster.forbidden.values()))
    if name and not any(bodies.values()):
        raise CliError(await _not_found(cluster, kinds, namespace, name))
    deployments = map(SpyreModelDeployment.model_validate, bodies.get(MODEL_DEPLOYMENTS, []))
    schemas = [StructuredSchema.model_validate(each) for each in bodies.get(SCHEMAS, [])]
    unready = await _unready_deployments(cluster, schemas)
    return StatusSummary(
        deployments=[
            await _deployment(cluster, each) if name else summarize_deployment(each) for each in deployments
        ],
        schemas=[
            summarize_schema(each, await _revisions(cluster, each) if name else (), unready)
            for each in schemas
        ],
        forbidden=list(cluster.forbidden.values()),
    )


async def _revisions(cluster: ClusterReader, schema: StructuredSchema) -> list[Object]:
    bodies = await cluster.find(CONTROLLER_REVISIONS, schema.metadata.namespace, labels=SCHEMA_LABEL)
    return [body for body in bodies if RevisionRecord.of(body).belongs_to(schema)]


async def _unready_deployments(cluster: ClusterReader, schemas: Sequence[StructuredSchema]) -> set[str]:
    """The UIDs of the schemas' deployments that have no ready replica, as far as the user may read them."""
    namespaces = {verdict.namespace for schema in schemas for verdict in schema.status.deployments}
    bodies = [
        body
        for each in sorted(namespaces)
        for body in await cluster.find(MODEL_DEPLOYMENTS, each, noted=False)
    ]
    return {body["metadata"]["uid"] for body in bodies if not body["status"].get("readyReplicas")}


async def _deployment(cluster: ClusterReader, deployment: SpyreModelDeployment) -> DeploymentSummary:
    metadata = deployment.metadata
    pods = await cluster.find(PODS, metadata.namespace, labels=selector(metadata.name))
    schemas = await cluster.find(
        SCHEMAS, "" if deployment.spec.schemas.namespace_selector else metadata.namespace
    )
    return summarize_deployment(deployment, pods, [StructuredSchema.model_validate(each) for each in schemas])


async def _not_found(cluster: ClusterReader, kinds: Sequence[Resource], namespace: str, name: str) -> str:
    names = [body["metadata"]["name"] for kind in kinds for body in await cluster.find(kind, namespace)]
    place = f"the namespace {namespace}" if namespace else "any namespace"
    message = f"There is no {' or '.join(kind.kind for kind in kinds)} named {name} in {place}."
    hints = [f"Did you mean {near}?" for near in get_close_matches(name, names, n=1)]
    return " ".join([message, *hints, *cluster.forbidden.values()])
