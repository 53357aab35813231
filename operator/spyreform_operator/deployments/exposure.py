"""Keeps an HTTPRoute, Ingress or Route only while the spec asks for one and every pod identifies callers."""

from spyreform.api.deployment import SpyreModelDeployment
from spyreform_operator.builders.exposure import EXPOSING_RESOURCES
from spyreform_operator.builders.pod import identifies_callers
from spyreform_operator.cluster_cache import key_of, may_adopt, owns
from spyreform_operator.conditions import ActiveCondition, Reason, stalled
from spyreform_operator.deployments.children import ChildObjects
from spyreform_operator.kube.client import KubeApiError, KubeClient
from spyreform_operator.kube.pods import has_ended
from spyreform_operator.kube.resources import PODS, Key, Object, Resource
from spyreform_operator.labels import selector


class Exposure:
    """For one deployment. These kinds are read and not watched, because a cluster may lack them."""

    def __init__(self, client: KubeClient, children: ChildObjects) -> None:
        self.url: str | None = None
        self._client = client
        self._children = children
        self._may_exist = set(EXPOSING_RESOURCES)

    async def prune(self, owner: SpyreModelDeployment, keep: Object | None) -> None:
        for resource in self._may_exist - {Resource.of(keep) if keep else None}:
            if live := await self._existing(owner, resource):
                await self._client.delete(resource, Key.of(live), live["metadata"]["uid"])
            self._may_exist.remove(resource)
            self.url = None

    async def is_safe(self, owner: SpyreModelDeployment, route: Object) -> bool:
        """False while a new route would lead to a pod that lets anyone in against the spec."""
        if owner.spec.tenants.anonymous or await self._existing(owner, Resource.of(route)):
            return True
        # Not from the cache, which drops a terminating pod. A proxy may still route to one.
        pods, _ = await self._client.list(PODS, selector(owner.metadata.name), owner.metadata.namespace)
        return all(identifies_callers(pod) for pod in pods if not has_ended(pod))

    async def apply(self, owner: SpyreModelDeployment, route: Object) -> ActiveCondition | None:
        """Returns what keeps it from working, if anything does."""
        resource = Resource.of(route)
        self._may_exist.add(resource)
        try:
            problem = _rejection(await self._children.apply(route))
        except KubeApiError as error:
            if error.namespace_deleted or not (error.invalid or error.status in (403, 404)):
                raise
            absent = (
                f"This cluster has no {resource.api_version}. Install its CRDs, or expose in another way."
            )
            problem = absent if error.status == 404 else f"The API server refuses it: {error}"
        self.url = None if problem else f"https://{owner.spec.expose.host}/v1"
        if problem:
            return stalled(Reason.EXPOSE_FAILED, f"The {resource.kind} does not work. {problem}")
        return None

    async def _existing(self, owner: SpyreModelDeployment, resource: Resource) -> Object | None:
        live = await self._client.get(resource, key_of(owner))
        return live if live and (owns(owner, live) or may_adopt(owner, live)) else None


def _rejection(live: Object) -> str | None:
    """What a Gateway or a router reports as wrong with the object. An Ingress has no conditions."""
    status, generation = live.get("status", {}), live["metadata"].get("generation")
    for parent in (status.get("parents") or []) + (status.get("ingress") or []):
        for each in parent.get("conditions", []):
            about_admission = each["type"] in ("Accepted", "ResolvedRefs", "Admitted")
            current = each.get("observedGeneration", generation) == generation
            if about_admission and current and each["status"] == "False":
                return f"Its controller says {each.get('reason')}: {each.get('message') or 'see its status'}"
    return None
