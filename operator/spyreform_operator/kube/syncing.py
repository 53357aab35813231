"""Lists and watches into the stores, starts again after any outage, and reports the outage meanwhile."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from spyreform_operator.kube.client import UNREACHABLE, KubeApiError, KubeClient
from spyreform_operator.kube.resources import NAMESPACES, SCHEMAS
from spyreform_operator.kube.store import Store
from spyreform_operator.kube.watching import watching

logger = logging.getLogger(__name__)

RETRY_SECONDS = 2
HEARTBEAT_SECONDS = 5
RELIST_SECONDS = 300


class OutageError(Exception):
    pass


class Syncer:
    def __init__(
        self,
        client: KubeClient,
        stores: Sequence[Store[Any]],
        namespaces: Sequence[str],
        on_listed: Callable[[], None],
    ) -> None:
        """No namespaces means all. `on_listed` is called at the start, and after each outage."""
        self.problem: str | None = "The cluster's objects have not been listed yet."
        self._forbidden: set[str] = set()
        """Watched namespaces in which the operator has no rights, as when they have been deleted."""
        self._client = client
        self._stores = stores
        self._namespaces = namespaces
        self._on_listed = on_listed
        self._relist_at = 0.0
        self._watches_failed = False

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._list_and_watch()
            except (OutageError, *UNREACHABLE) as error:
                problem = f"The cluster's objects cannot be read: {str(error) or type(error).__name__}"
                if problem != self.problem:
                    logger.warning(problem)
                self.problem = problem
                await asyncio.sleep(RETRY_SECONDS)

    async def _list_and_watch(self) -> None:
        """Returns when the namespaces that can be watched are no longer the same."""
        self._forbidden = await self._list_all()
        for namespace in sorted(self._forbidden):
            logger.warning("Cannot list a watched namespace", extra={"namespace": namespace})
        # If it was a watch that failed, the outage is over only once the watches have lasted a heartbeat.
        if not self._watches_failed:
            self.problem = None
        self._on_listed()
        allowed = [each for each in self._namespaces if each not in self._forbidden]
        failures: asyncio.Queue[BaseException] = asyncio.Queue()
        async with watching(
            self._stores, allowed, on_relist=self._relist_soon, on_failure=failures.put_nowait
        ):
            while True:
                with contextlib.suppress(TimeoutError):
                    failure = await asyncio.wait_for(failures.get(), HEARTBEAT_SECONDS)
                    self._watches_failed = True
                    raise OutageError(f"A watch has failed with {failure!r}")
                self.problem, self._watches_failed = None, False
                if await self._heartbeat(allowed):
                    return

    async def _heartbeat(self, allowed: Sequence[str]) -> bool:
        """Proves that new requests work. Returns whether other namespaces are forbidden than before."""
        if time.monotonic() >= self._relist_at:
            return await self._list_all() != self._forbidden
        await self._client.probe(SCHEMAS, allowed[0] if allowed else "")
        for namespace in self._forbidden:
            with contextlib.suppress(KubeApiError):
                await self._client.probe(SCHEMAS, namespace)
                return await self._list_all() != self._forbidden
        return False

    def _relist_soon(self) -> None:
        self._relist_at = 0.0

    async def _list_all(self) -> set[str]:
        """Returns the namespaces that could not be listed."""
        self._relist_at = time.monotonic() + RELIST_SECONDS
        forbidden: set[str] = set()
        for store in self._stores:
            forbidden |= await self._list(store)
        if self._namespaces and forbidden.issuperset(self._namespaces):
            raise OutageError("Every watched namespace is forbidden.")
        return forbidden

    async def _list(self, store: Store[Any]) -> set[str]:
        scopes = () if store.resource == NAMESPACES else self._namespaces
        bodies, versions, forbidden = [], [], set()
        for namespace in scopes or [""]:
            try:
                items, version = await self._client.list(store.resource, store.labels, namespace)
            except KubeApiError as error:
                # A watched namespace that is deleted takes our Role with it, and must not stop the others.
                if not namespace or error.status != 403:
                    raise
                forbidden.add(namespace)
            else:
                bodies += items
                versions.append(version)
        if versions:
            # An object is known to be gone only if it is older than every list.
            store.replace(bodies, min(versions), unlisted_namespaces=forbidden)
        return forbidden
