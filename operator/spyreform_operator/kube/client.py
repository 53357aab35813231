"""The few calls that the operator makes, on plain dictionaries."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import aiohttp
from kubernetes.aio.client import ApiClient

from spyreform_operator.kube.resources import Key, Object, Resource

FIELD_MANAGER = "spyreform"
TIMEOUT_SECONDS = 30
PAGE_SIZE = 250

# With the charset, the library sends our bytes instead of encoding the body itself.
_APPLY = "application/apply-patch+yaml; charset=utf-8"
_SPECIAL_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_NAMESPACE_DELETED = re.compile('because it is being terminated$|^namespaces "[^"]+" not found$')


class KubeApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def invalid(self) -> bool:
        """Whether the object itself is at fault, so that sending it again cannot help."""
        # Server-side apply reports an unknown or mistyped field as an internal error.
        return self.status in (400, 422) or "failed to create typed patch object" in str(self)

    @property
    def namespace_deleted(self) -> bool:
        """Whether the namespace takes no new objects, so that whatever wanted one is about to go too."""
        return self.status in (403, 404) and bool(_NAMESPACE_DELETED.search(str(self)))


UNREACHABLE = (KubeApiError, aiohttp.ClientError, TimeoutError)


class KubeClient:
    def __init__(self, api: ApiClient, on_write: Callable[[Resource], None]) -> None:
        self._api: Any = api
        self._on_write = on_write

    async def get(self, resource: Resource, key: Key) -> Object | None:
        try:
            return await self._call("GET", resource.path(*key))
        except KubeApiError as error:
            if error.status == 404:
                return None
            raise

    async def list(
        self, resource: Resource, labels: str = "", namespace: str = "", fields: str = ""
    ) -> tuple[list[Object], int]:
        """Every object, and the resource version of the list."""
        items: list[Object] = []
        query = {"limit": str(PAGE_SIZE), "labelSelector": labels, "fieldSelector": fields}
        while True:
            page = await self._call("GET", resource.path(namespace), query)
            items += page["items"]
            if not (rest := page["metadata"].get("continue")):
                return items, int(page["metadata"]["resourceVersion"])
            query["continue"] = rest

    async def document(self, path: str) -> Object:
        """Gets JSON of any media type from a path that is not a resource's."""
        return await self._call("GET", path, accept="*/*")

    async def probe(self, resource: Resource, namespace: str) -> None:
        """Raises as `list` would, at the cost of one object at most."""
        await self._call("GET", resource.path(namespace), {"limit": "1"})

    async def apply(self, resource: Resource, body: Object) -> Object:
        self._on_write(resource)
        query = {"fieldManager": FIELD_MANAGER, "force": "true"}
        return await self._call("PATCH", resource.path(*Key.of(body)), query, _as_yaml(body), _APPLY)

    async def dry_run(self, resource: Resource, body: Object) -> Object:
        """What `apply` would make of the object."""
        query = {"fieldManager": FIELD_MANAGER, "force": "true", "dryRun": "All"}
        return await self._call("PATCH", resource.path(*Key.of(body)), query, _as_yaml(body), _APPLY)

    async def set_status(self, resource: Resource, key: Key, uid: str, status: Object) -> Object | None:
        """Returns None if the object with this UID is gone. An apply would write to its successor."""
        self._on_write(resource)
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/status", "value": status},
        ]
        path, query = f"{resource.path(*key)}/status", {"fieldManager": FIELD_MANAGER}
        write = self._call("PATCH", path, query, patch, "application/json-patch+json")
        return await self._unless_gone(write, resource, key, uid)

    async def merge(self, resource: Resource, key: Key, patch: Object) -> Object:
        self._on_write(resource)
        query = {"fieldManager": FIELD_MANAGER}
        return await self._call("PATCH", resource.path(*key), query, patch, "application/merge-patch+json")

    async def adopt(self, resource: Resource, body: Object, owners: Sequence[Object]) -> Object | None:
        """Sets the object's owners. Returns None if the garbage collector has deleted it first.

        It also resets the managed fields, or an apply could not remove a field that the restore has set too.
        """
        manager = {
            "manager": FIELD_MANAGER,
            "operation": "Apply",
            "apiVersion": resource.api_version,
            "fieldsType": "FieldsV1",
            # An empty record would hand every field to a manager named before-first-apply.
            "fieldsV1": {"f:metadata": {"f:labels": {}}},
        }
        key, uid = Key.of(body), body["metadata"]["uid"]
        metadata = {"uid": uid, "ownerReferences": owners, "managedFields": [manager]}
        return await self._unless_gone(self.merge(resource, key, {"metadata": metadata}), resource, key, uid)

    async def create(self, resource: Resource, body: Object) -> Object:
        self._on_write(resource)
        return await self._call("POST", resource.path(body["metadata"]["namespace"]), body=body)

    async def delete(self, resource: Resource, key: Key, uid: str) -> None:
        """Deletes this very object, and not a later one of the same name."""
        self._on_write(resource)
        options = {"preconditions": {"uid": uid}, "propagationPolicy": "Background"}
        try:
            await self._call("DELETE", resource.path(*key), body=options)
        except KubeApiError as error:
            if error.status not in (404, 409):
                raise

    async def _unless_gone(
        self, write: Awaitable[Object], resource: Resource, key: Key, uid: str
    ) -> Object | None:
        try:
            return await write
        except KubeApiError as error:
            if error.status not in (404, 409, 422):
                raise
            if (current := await self.get(resource, key)) and current["metadata"]["uid"] == uid:
                raise
            return None

    async def _call(
        self,
        method: str,
        path: str,
        query: dict[str, str] | None = None,
        body: object = None,
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> Object:
        request = await self._api.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Accept": accept, "Content-Type": content_type},
            body=body,
            auth_settings=["BearerToken"],
        )
        response = await self._api.call_api(*request, _request_timeout=TIMEOUT_SECONDS)
        content = await response.read()
        if response.status < 400:
            answer: Object = json.loads(content)
            return answer
        is_status = response.headers.get("Content-Type", "").startswith("application/json")
        message = json.loads(content).get("message", "") if is_status else response.reason
        raise KubeApiError(response.status, message)


def _as_yaml(body: Object) -> bytes:
    """JSON is nearly YAML, but the API server refuses its escapes for an emoji."""
    text = json.dumps(body, ensure_ascii=False)
    return _SPECIAL_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode(errors="replace")
