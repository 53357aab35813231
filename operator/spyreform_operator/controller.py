"""Wires changes in the cluster to the reconcilers that care about them."""

import asyncio
import logging
from contextlib import aclosing
from functools import partial
from typing import NoReturn

import aiohttp

from spyreform.api.deployment import SpyreModelDeployment
from spyreform.api.schema import StructuredSchema
from spyreform_operator.cluster_cache import ClusterCache, key_of, owner_key
from spyreform_operator.comparer import Comparer
from spyreform_operator.context import ReconcileContext
from spyreform_operator.deployments.endpoint import how_to_call
from spyreform_operator.deployments.reconciler import DeploymentReconciler
from spyreform_operator.kube.client import KubeClient
from spyreform_operator.kube.issuer import IssuerReader
from spyreform_operator.kube.queue import WorkQueue
from spyreform_operator.kube.resources import MODEL_DEPLOYMENTS, SCHEMAS, Key, Object
from spyreform_operator.kube.syncing import Syncer
from spyreform_operator.metrics import measured
from spyreform_operator.schemas.admission import Admissions
from spyreform_operator.schemas.history import History
from spyreform_operator.schemas.reconciler import reconcile_schema
from spyreform_operator.schemas.verdicts import VerdictStore
from spyreform_operator.settings import OperatorSettings
from spyreform_operator.status_writer import StatusWriter

logger = logging.getLogger(__name__)

GARBAGE_COLLECTION_SECONDS = 600


class Controller:
    def __init__(
        self,
        client: KubeClient,
        session: aiohttp.ClientSession,
        comparer: Comparer,
        settings: OperatorSettings,
    ) -> None:
        self.cache = ClusterCache(settings.multi_tenant_namespaces, settings.namespaces)
        history = History(client, self._history_restored)
        self._syncer = Syncer(client, [*self.cache.stores, history.store], settings.namespaces, self._listed)
        self._schema_queue = WorkQueue("schemas")
        self._deployment_queue = WorkQueue("deployments")
        self.queues = (self._schema_queue, self._deployment_queue)
        self._context = ReconcileContext(
            client=client,
            session=session,
            cache=self.cache,
            issuer=IssuerReader(client),
            history=history,
            schema_status_writer=StatusWriter(client, self.cache.schemas),
            deployment_status_writer=StatusWriter(client, self.cache.deployments),
            admissions=Admissions(history, comparer, self._enqueue),
            verdicts=VerdictStore(),
            enqueue_schema=self._schema_queue.add,
            settings=settings,
        )
        self._reconcilers: dict[str, DeploymentReconciler] = {}
        self._has_listed = asyncio.Event()

        self.cache.namespaces.on_change = self._namespace_changed
        self.cache.schemas.on_change = self._schema_changed
        self.cache.deployments.on_change = self._deployment_changed
        for store in (self.cache.pods, *self.cache.children.values()):
            store.on_change = self._child_changed

    @property
    def problem(self) -> str | None:
        """Why nothing is reconciled, if that is so."""
        context = self._context
        return (
            self._syncer.problem
            or context.schema_status_writer.problem
            or context.deployment_status_writer.problem
        )

    async def run(self) -> None:
        # Decisions must end before the client that they use is closed.
        async with aclosing(self._context.admissions), asyncio.TaskGroup() as tasks:
            tasks.create_task(self._syncer.run())
            # A catalog built from half a list would drop schemas that are serving.
            await self._has_listed.wait()
            logger.info("Reconciling", extra={"sidecar_image": self._context.settings.sidecar_image})
            schemas = measured(SCHEMAS, partial(reconcile_schema, self._context))
            deployments = measured(MODEL_DEPLOYMENTS, self._reconcile_deployment)
            tasks.create_task(self._schema_queue.run(schemas, workers=8))
            tasks.create_task(self._deployment_queue.run(deployments, workers=4))
            tasks.create_task(self._collect_garbage())
            tasks.create_task(
                self._context.issuer.follow(lambda: bool(self.cache.with_tokens()), self._issuer_changed)
            )

    def _listed(self) -> None:
        self._has_listed.set()
        for queue in self.queues:
            queue.retry_failures()

    async def _collect_garbage(self) -> NoReturn:
        """Finds the history of schemas that were deleted while the operator was not running."""
        history = self._context.history
        while True:
            for key in history.abandoned(exists=lambda key: self.cache.schemas.get(key) is not None):
                self._schema_queue.add(key)
            await asyncio.sleep(GARBAGE_COLLECTION_SECONDS)

    async def _reconcile_deployment(self, key: Key) -> float | None:
        if (deployment := self.cache.deployments.get(key)) is None:
            self._context.verdicts.forget(key)
            return None
        uid = deployment.metadata.uid
        if uid not in self._reconcilers:
            self._reconcilers[uid] = DeploymentReconciler(self._context, deployment)
        return await self._reconcilers[uid].reconcile(deployment)

    def _schema_changed(self, key: Key, old: StructuredSchema | None, new: StructuredSchema | None) -> None:
        self._schema_queue.add(key)
        if old and (not new or old.metadata.uid != new.metadata.uid):
            self._context.admissions.forget(old)
            self._context.history.schema_deleted(old, keep=old.metadata.uid in self.cache.schemas.orphaning)
        if not (old and new and old.metadata == new.metadata):
            for schema in filter(None, (old, new)):
                self._enqueue(schema)

    def _issuer_changed(self) -> None:
        for deployment in self.cache.with_tokens():
            self._deployment_queue.add(key_of(deployment))

    def _history_restored(self, key: Key) -> None:
        """A restore may bring a schema back before its history, and its spec is then decided too early."""
        if self._has_listed.is_set() and (schema := self.cache.schemas.get(key)):
            self._context.admissions.decide_again(schema)

    def _enqueue(self, schema: StructuredSchema) -> None:
        self._schema_queue.add(key_of(schema))
        for deployment in self.cache.deployments_of(schema):
            self._deployment_queue.add(key_of(deployment))

    def _deployment_changed(
        self, key: Key, old: SpyreModelDeployment | None, new: SpyreModelDeployment | None
    ) -> None:
        self._deployment_queue.add(key)
        if old and (not new or old.metadata.uid != new.metadata.uid):
            self._reconcilers.pop(old.metadata.uid, None)
        if not (old and new and (old.metadata, how_to_call(old)) == (new.metadata, how_to_call(new))):
            for deployment in filter(None, (old, new)):
                for schema in self.cache.schemas_of(deployment):
                    self._schema_queue.add(key_of(schema))

    def _namespace_changed(self, key: Key, old: object, new: object) -> None:
        for resource in self.cache.schemas.within(key.name):
            self._schema_queue.add(key_of(resource))
        for deployment in self.cache.with_tenants():
            self._deployment_queue.add(key_of(deployment))

    def _child_changed(self, _: Key, old: Object | None, new: Object | None) -> None:
        for child in filter(None, (old, new)):
            self._deployment_queue.add(owner_key(child))
