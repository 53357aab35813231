"""Writes the objects that a SpyreModelDeployment owns, when they need it and only then."""

import json
from collections.abc import Sequence

from spyreform.api.deployment import SpyreModelDeployment
from spyreform.model import digest
from spyreform_operator.builders.metadata import owner_references
from spyreform_operator.cluster_cache import ClusterCache, may_adopt, owns
from spyreform_operator.kube.client import KubeClient
from spyreform_operator.kube.resources import DEPLOYMENTS, Key, Object, Resource


class NameConflictError(Exception):
    pass


class ChildObjects:
    """The objects that one deployment owns."""

    def __init__(self, client: KubeClient, cache: ClusterCache, owner: SpyreModelDeployment) -> None:
        self._client = client
        self._cache = cache
        self._owner = owner  # Only for its name and UID, which no edit changes.
        # The API server defaults and normalizes fields, so we compare with the result of the last apply.
        self._applied: dict[tuple[Resource, str], tuple[str, str]] = {}

    def cached(self, resource: Resource) -> list[Object]:
        nearby = self._cache.children[resource].within(self._owner.metadata.namespace)
        return [child for child in nearby if owns(self._owner, child)]

    async def adopt_restored(self) -> bool:
        """Takes over the objects that a restore has brought back. Returns whether the Deployment was one."""
        restored = [
            (resource, child)
            for resource, store in self._cache.children.items()
            for child in store.within(self._owner.metadata.namespace)
            if not owns(self._owner, child) and may_adopt(self._owner, child)
        ]
        adopted = [resource for resource, child in restored if await self._adopt(resource, child)]
        return DEPLOYMENTS in adopted

    async def find(self, resource: Resource, name: str) -> Object | None:
        """Raises NameConflictError if the name is taken by an object that is someone else's."""
        key = Key(self._owner.metadata.namespace, name)
        # Watches show only what has our label.
        store = self._cache.children.get(resource)
        live = (store and store.get(key)) or await self._client.get(resource, key)
        if live and not owns(self._owner, live):
            if may_adopt(self._owner, live):
                return await self._adopt(resource, live)
            raise NameConflictError(
                f"A {resource.kind} named {name} exists and is not this deployment's."
                " Delete it, or give the deployment another name."
            )
        return live

    async def apply(self, desired: Object) -> Object:
        resource, name = Resource.of(desired), desired["metadata"]["name"]
        live = await self.find(resource, name)
        if live and self._applied.get((resource, name)) == (_fingerprint(desired), _fingerprint(live)):
            return live
        live = self._observed(resource, await self._client.apply(resource, desired))
        self._applied[resource, name] = (_fingerprint(desired), _fingerprint(live))
        return live

    async def prune(self, resource: Resource, keep: Sequence[Object]) -> None:
        wanted = set(map(Key.of, keep))
        for child in self.cached(resource):
            if (key := Key.of(child)) not in wanted:
                await self._client.delete(resource, key, child["metadata"]["uid"])
                self._applied.pop((resource, key.name), None)

    async def _adopt(self, resource: Resource, child: Object) -> Object | None:
        adopted = await self._client.adopt(resource, child, owner_references(self._owner))
        return adopted and self._observed(resource, adopted)

    def _observed(self, resource: Resource, live: Object) -> Object:
        if store := self._cache.children.get(resource):
            store.observe(live)
        return live


def _fingerprint(body: Object) -> str:
    metadata = {field: body["metadata"].get(field) for field in ("uid", "labels", "annotations")}
    # The Deployment controller counts revisions there.
    metadata["annotations"] = {
        name: value
        for name, value in (metadata["annotations"] or {}).items()
        if not name.startswith("deployment.kubernetes.io/")
    }
    content = [metadata, body.get("spec"), body.get("data"), body.get("binaryData")]
    return digest(json.dumps(content, sort_keys=True).encode())
