"""The cached objects of the cluster, and which of them belong together."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from spyreform.api.deployment import SpyreModelDeployment
from spyreform.api.schema import StructuredSchema
from spyreform_operator.builders.pod import takes_tokens
from spyreform_operator.kube import resources
from spyreform_operator.kube.pods import has_ended
from spyreform_operator.kube.resources import Key, Object
from spyreform_operator.kube.store import Store
from spyreform_operator.labels import DEPLOYMENT_LABEL, MANAGER, MANAGER_LABEL, selector_labels

CHILD_RESOURCES = (
    resources.CONFIG_MAPS,
    resources.DEPLOYMENTS,
    resources.DISRUPTION_BUDGETS,
    resources.JOBS,
    resources.NETWORK_POLICIES,
    resources.SERVICES,
)


class CachedNamespace(NamedTuple):
    name: str
    uid: str
    labels: dict[str, str]
    created: int
    """In Unix time."""

    @classmethod
    def of(cls, body: Object) -> "CachedNamespace":
        metadata = body["metadata"]
        created = datetime.fromisoformat(metadata["creationTimestamp"])
        return cls(metadata["name"], metadata["uid"], metadata.get("labels", {}), int(created.timestamp()))


class ClusterCache:
    def __init__(self, multi_tenant_namespaces: Collection[str], watched: Collection[str]) -> None:
        self._watched = watched
        self._multi_tenant = multi_tenant_namespaces
        self.namespaces = Store(resources.NAMESPACES, CachedNamespace.of)
        self.schemas = Store(resources.SCHEMAS, StructuredSchema.model_validate)
        self.deployments = Store(resources.MODEL_DEPLOYMENTS, SpyreModelDeployment.model_validate)
        self.pods = Store(resources.PODS, _trimmed, DEPLOYMENT_LABEL)
        self.children = {
            resource: Store(resource, _trimmed, DEPLOYMENT_LABEL) for resource in CHILD_RESOURCES
        }

    @property
    def stores(self) -> list[Store[Any]]:
        stores: list[Store[Any]] = [self.schemas, self.deployments, self.pods, *self.children.values()]
        # Without tenants, the operator has no right to list namespaces.
        return [self.namespaces, *stores] if self._multi_tenant else stores

    def may_have_tenants(self, deployment: SpyreModelDeployment) -> bool:
        return deployment.metadata.namespace in self._multi_tenant

    def with_tenants(self) -> list[SpyreModelDeployment]:
        """The deployments that take schemas from other namespaces."""
        allowed = (each for namespace in self._multi_tenant for each in self.deployments.within(namespace))
        return [each for each in allowed if each.spec.schemas.namespace_selector is not None]

    def with_tokens(self) -> list[SpyreModelDeployment]:
        """The deployments that ask for service account tokens, or still have a pod that takes them."""
        return [
            each
            for each in self.deployments
            if each.spec.tenants.service_accounts or any(map(takes_tokens, self.pods_of(each)))
        ]

    def tenants_of(self, deployment: SpyreModelDeployment) -> dict[str, str]:
        """The UID of each namespace that it serves. Its own gets none, as it cannot outlive that one."""
        selected = {each.name: each.uid for each in self.namespaces if self._reaches(deployment, each.name)}
        return selected | {deployment.metadata.namespace: ""}

    def is_cut_off(self, deployment: SpyreModelDeployment, namespace: str) -> bool:
        """Whether the spec selects this namespace, and only the chart's values exclude it."""
        if namespace == deployment.metadata.namespace or deployment.spec.schemas.namespace_selector is None:
            return False
        unwatched = bool(self._watched) and namespace not in self._watched
        return not self.may_have_tenants(deployment) or (unwatched and self._reaches(deployment, namespace))

    def schemas_of(self, deployment: SpyreModelDeployment) -> list[StructuredSchema]:
        namespaces = [each for each in self.schemas.namespaces if self._reaches(deployment, each)]
        nearby = (schema for namespace in namespaces for schema in self.schemas.within(namespace))
        return [schema for schema in nearby if _selects(deployment, schema)]

    def deployments_of(self, schema: StructuredSchema) -> list[SpyreModelDeployment]:
        namespace = schema.metadata.namespace
        nearby = (each for home in {namespace, *self._multi_tenant} for each in self.deployments.within(home))
        return [each for each in nearby if self._reaches(each, namespace) and _selects(each, schema)]

    def pods_of(self, deployment: SpyreModelDeployment) -> list[Object]:
        """The pods that run or are about to, sorted by name. Evicted pods, which linger, are left out."""
        labels = selector_labels(deployment.metadata.name).items()
        nearby = self.pods.within(deployment.metadata.namespace)
        ours = (pod for pod in nearby if labels <= pod["metadata"]["labels"].items())
        return sorted((pod for pod in ours if not has_ended(pod)), key=Key.of)

    def pods_of_job(self, job: Object) -> list[Object]:
        nearby = self.pods.within(job["metadata"]["namespace"])
        return sorted((pod for pod in nearby if job["metadata"]["uid"] in _owner_uids(pod)), key=Key.of)

    def _reaches(self, deployment: SpyreModelDeployment, namespace: str) -> bool:
        if namespace == deployment.metadata.namespace:
            return True
        selector, found = deployment.spec.schemas.namespace_selector, self.namespaces.get(Key("", namespace))
        if selector is None or found is None:
            return False
        return self.may_have_tenants(deployment) and selector.matches(found.labels)


def key_of(resource: StructuredSchema | SpyreModelDeployment) -> Key:
    return Key(resource.metadata.namespace, resource.metadata.name)


def owner_key(body: Object) -> Key:
    return Key(body["metadata"]["namespace"], body["metadata"].get("labels", {}).get(DEPLOYMENT_LABEL, ""))


def owns(deployment: SpyreModelDeployment, child: Object) -> bool:
    return deployment.metadata.uid in _owner_uids(child)


def may_adopt(deployment: SpyreModelDeployment, child: Object) -> bool:
    """Whether it was made for a deployment of this name, and a restore has stripped or outdated its owner."""
    metadata, name = child["metadata"], deployment.metadata.name
    labels = metadata.get("labels", {})
    owners = {(each["kind"], each["name"]) for each in metadata.get("ownerReferences", [])}
    is_ours = (labels.get(DEPLOYMENT_LABEL), labels.get(MANAGER_LABEL)) == (name, MANAGER)
    return (
        is_ours
        and owners <= {(resources.MODEL_DEPLOYMENTS.kind, name)}
        and "deletionTimestamp" not in metadata
    )


def _owner_uids(body: Object) -> list[str]:
    return [owner["uid"] for owner in body["metadata"].get("ownerReferences", [])]


def _selects(deployment: SpyreModelDeployment, schema: StructuredSchema) -> bool:
    return deployment.spec.schemas.selector.matches(schema.metadata.labels)


def _trimmed(body: Object) -> Object:
    """Drops managedFields, and the fields that a watch gives and a list does not, so that both agree."""
    metadata = {field: value for field, value in body["metadata"].items() if field != "managedFields"}
    return {field: value for field, value in body.items() if field not in ("apiVersion", "kind")} | {
        "metadata": metadata
    }
