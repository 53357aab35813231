"""Gets a deployment's schemas to its pods, and the pods' verdicts back to the schemas."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from spyreform.access import Access, next_access
from spyreform.api.deployment import SpyreModelDeployment
from spyreform.api.schema import DeploymentVerdict, SchemaState, StructuredSchema
from spyreform.catalog import Catalog, tenant_of
from spyreform.report import PodReport
from spyreform.verdict import Policy
from spyreform_operator.builders.catalog import config_map, files_in
from spyreform_operator.cluster_cache import key_of
from spyreform_operator.conditions import ActiveCondition
from spyreform_operator.context import ReconcileContext
from spyreform_operator.deployments.breaking_changes import may_break, safe_policy, tenants_cut_off
from spyreform_operator.deployments.catalog_plan import SelectedSchema, next_catalog, next_verdicts
from spyreform_operator.deployments.children import ChildObjects
from spyreform_operator.deployments.evaluations import Evaluations
from spyreform_operator.deployments.quotas import within_quotas
from spyreform_operator.deployments.replicas import Replica
from spyreform_operator.deployments.token_trust import TokenTrustSource, signing_keys_condition
from spyreform_operator.deployments.transition import Transition
from spyreform_operator.deployments.volume_refresh import VolumeRefresher
from spyreform_operator.kube.resources import CONFIG_MAPS
from spyreform_operator.schemas.admission import AdmittedSpec, PendingSpec, RefusedSpec
from spyreform_operator.schemas.verdicts import generation_of


class Publication(NamedTuple):
    catalog: Catalog
    verdicts: dict[str, DeploymentVerdict]
    blocked: ActiveCondition | None = None
    """What has been held back, because it would stop a schema."""
    signing_keys: ActiveCondition | None = None
    """What is wrong with the signing keys, if the deployment takes tokens."""


class CatalogPublisher:
    def __init__(self, context: ReconcileContext, children: ChildObjects) -> None:
        self.catalog = Catalog()
        self._context = context
        self._children = children
        self._refresher = VolumeRefresher(context.client)
        self._tokens = TokenTrustSource(context)

    async def publish(
        self,
        owner: SpyreModelDeployment,
        replicas: Sequence[Replica],
        transition: Transition,
        *,
        routed: bool,
    ) -> Publication:
        """`routed` says that the Service leads to some replica. Until it does, no schema turns Ready."""
        stored = self.catalog.reread(files_in(self._children.cached(CONFIG_MAPS)))
        schemas = {schema.metadata.key: schema for schema in self._context.cache.schemas_of(owner)}
        selected = {
            key: await self._select(owner, schema, stored, transition) for key, schema in schemas.items()
        }
        selected = within_quotas(owner.spec.tenants, selected, stored)
        reports = [replica.report for replica in replicas if replica.ready]

        cut_off = self._cut_off(owner, stored)
        selected |= cut_off

        protected = {key: each.verdict for key, each in selected.items() if not each.may_break}
        wanted = transition.policy(Policy.from_spec(owner.spec, owner.metadata.namespace), stored.policy)
        policy, blocked = safe_policy(wanted, stored.policy, protected, list(filter(None, reports)))
        access = await self._access(owner, stored, replicas, set(map(tenant_of, cut_off)), transition)
        evaluations = Evaluations([each.report for each in replicas if each.report], transition.engines)
        catalog = await asyncio.to_thread(
            next_catalog, stored, policy, selected, reports, access, evaluations
        )
        await self._write(owner, catalog)
        await self._refresher.refresh(replicas, catalog.digest)

        verdicts = next_verdicts(catalog, selected, reports if routed else [], evaluations)
        self._context.verdicts.record(
            key_of(owner), {generation_of(schemas[key]): verdicts[key] for key in schemas}
        )
        for key, schema in schemas.items():
            if verdicts[key] != selected[key].verdict:
                self._context.enqueue_schema(key_of(schema))
        keys = signing_keys_condition(access.tokens, self._context.issuer.problem)
        return Publication(catalog, verdicts, tenants_cut_off(cut_off) if cut_off else blocked, keys)

    def is_catching_up(self, report: PodReport) -> bool:
        """Whether this pod has yet to read, warm or evaluate something."""
        return report.catalog != self.catalog.digest or any(
            schema.state is SchemaState.WARMING or schema.awaiting_evaluation
            for schema in report.schemas.values()
        )

    async def _select(
        self, owner: SpyreModelDeployment, schema: StructuredSchema, stored: Catalog, transition: Transition
    ) -> SelectedSchema:
        key, verdict = schema.metadata.key, self._context.verdicts.current(owner, schema)
        admission, is_new = self._context.admissions.of(schema), key not in stored.entries
        if is_new and transition.lacks_identity and schema.metadata.namespace != owner.metadata.namespace:
            return SelectedSchema(PendingSpec(), verdict, may_break=may_break(owner, key))
        # Whether to look up the version that the schema was last served with, as its last good one.
        known = None
        match admission:
            case PendingSpec():
                # If its shard was lost, the pods would drop it while the decision is pending.
                inherits = is_new and bool(verdict.serving_revision)
            case AdmittedSpec(version):
                inherits, known = is_new, version.id
            case RefusedSpec():
                # It may have got into the catalog before a restore had brought its history back.
                inherits = is_new or not verdict.serving_revision
        inherited = await self._context.history.last_served(schema, unless=known) if inherits else None
        return SelectedSchema(admission, verdict, inherited, may_break(owner, key))

    def _cut_off(self, owner: SpyreModelDeployment, stored: Catalog) -> dict[str, SelectedSchema]:
        """The served schemas that the spec selects and the chart's values exclude. They are kept as is."""
        namespace, name = key_of(owner)
        serving = DeploymentVerdict(
            namespace=namespace, name=name, uid=owner.metadata.uid, state=SchemaState.SERVING
        )
        return {
            key: SelectedSchema(
                PendingSpec(), serving.model_copy(update={"serving_revision": entry.serving_revision})
            )
            for key, entry in stored.entries.items()
            if entry.serving_revision
            and self._context.cache.is_cut_off(owner, tenant_of(key))
            and not may_break(owner, key)
        }

    async def _access(
        self,
        owner: SpyreModelDeployment,
        stored: Catalog,
        replicas: Sequence[Replica],
        cut_off: set[str],
        transition: Transition,
    ) -> Access:
        former = stored.access.namespaces if stored.access else {}
        namespaces = {tenant: former.get(tenant, "") for tenant in cut_off}
        namespaces |= self._context.cache.tenants_of(owner)
        reported = (replica.report.key_digests for replica in replicas if replica.report)
        trusted = stored.access.tokens if stored.access else None
        tokens = await self._tokens.next_trust(owner, trusted, namespaces, transition)
        return next_access(stored.access, owner.metadata.uid, namespaces, filter(None, reported), tokens)

    async def _write(self, owner: SpyreModelDeployment, catalog: Catalog) -> None:
        config_maps = [config_map(owner, file, content) for file, content in catalog.files.items()]
        for each in config_maps:
            await self._children.apply(each)
        await self._children.prune(CONFIG_MAPS, keep=config_maps)
        self.catalog = catalog
