"""Applies `inlineSchemas` to the constraints that requests spell out."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Sequence

from spyreform.api.deployment import InlineSchemas
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.verdict import EngineConstraint, Policy, Verdict
from spyreform_runtime.fair_queue import FairSemaphore
from spyreform_sidecar.analysis.pool import CompilerUnavailable
from spyreform_sidecar.gateway.check.guard import Guard
from spyreform_sidecar.gateway.context import Plan, RequestContext
from spyreform_sidecar.gateway.errors import ApiError, schema_rejected
from spyreform_sidecar.gateway.output import Check
from spyreform_sidecar.gateway.plan.inline_cache import InlineCache
from spyreform_sidecar.gateway.plan.names import SchemaView
from spyreform_sidecar.gateway.token_buckets import TokenBuckets
from spyreform_sidecar.services import Services

MAX_QUEUED = 16
"""For each tenant."""
RETRY_SECONDS = 2
COMPILE_BURST_SECONDS = 120
COMPILE_SHARE = 0.25
"""Of the compiler's time, and so of the engine's, for a tenant that has spent its burst."""

_Compiles = dict[tuple[str, str, Policy], asyncio.Task[Verdict | None]]


class InlineGate:
    def __init__(self, services: Services, guard: Guard, compiler_slot: FairSemaphore) -> None:
        self._services = services
        self._compiler_slot = compiler_slot
        self._cache = InlineCache(guard, services.limits)
        self._compile_time = TokenBuckets()
        self._queues: defaultdict[str, _Compiles] = defaultdict(dict)

    async def close(self) -> None:
        tasks = [task for queue in self._queues.values() for task in queue.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def checks(self, context: RequestContext, constraint: Constraint) -> Sequence[Check]:
        return self._cache.get(context.tenant, constraint).checks

    async def admit(
        self, context: RequestContext, plan: Plan, constraint: Constraint, param: str
    ) -> EngineConstraint | None:
        """What the engine is sent in its place, or None if it goes as it came. Raises ApiError."""
        table = self._services.table
        if served := SchemaView(table, context).serving(constraint):
            return served.engine
        policy = table.policy
        if policy.inline_schemas is InlineSchemas.ALLOW:
            plan.inline_grammars[constraint.text] = 0
            return None
        if policy.inline_schemas is InlineSchemas.DENY:
            message = "This deployment serves registered schemas only. Apply a StructuredSchema and name it."
            raise ApiError(400, "inline_schema_denied", message, param=param)
        return await self._admitted(context, plan, constraint, policy, param)

    async def in_form(
        self, context: RequestContext, plan: Plan, constraint: Constraint, kind: Kind
    ) -> EngineConstraint:
        """For a schema that has been admitted. What this form leaves out is left to the guard."""
        policy = self._services.table.policy.model_copy(
            update={"engine_kind": kind, "disable_fallback": False}
        )
        return await self._admitted(context, plan, constraint, policy, "tools")

    async def admit_joined(
        self, context: RequestContext, plan: Plan, joined: EngineConstraint
    ) -> EngineConstraint:
        """For a grammar that is made of admitted parts, and that the engine compiles in their place."""
        seconds = sum(seconds for seconds, _ in plan.part_costs.values())
        size = sum(size for _, size in plan.part_costs.values())
        plan.inline_grammars = {joined.text: size}
        key, policy = Constraint(kind=joined.kind, text=joined.text), self._services.table.policy
        if not self._cache.get(context.tenant, key).analyzed:
            self._require_compile_time(context.tenant)
            self._compile_time.spend(context.tenant, seconds, COMPILE_SHARE)
            self._cache.remember(context.tenant, key, policy, Verdict())
            await self._services.warmer.warm_inline(
                Verdict(engine=joined, compile_seconds=seconds, grammar_bytes=size)
            )
        return joined

    async def _admitted(
        self, context: RequestContext, plan: Plan, constraint: Constraint, policy: Policy, param: str
    ) -> EngineConstraint:
        verdict = await self._verdict(context.tenant, constraint, policy)
        if verdict.engine is None:
            raise schema_rejected(f"This deployment cannot serve `{param}`.", verdict.findings, param)
        plan.inline_grammars[verdict.engine.text] = verdict.grammar_bytes
        plan.part_costs[constraint.text] = verdict.compile_seconds, verdict.grammar_bytes
        return verdict.engine

    async def _verdict(self, tenant: str, constraint: Constraint, policy: Policy) -> Verdict:
        analyzed = self._cache.get(tenant, constraint).analyzed.get(policy.engine_kind)
        if analyzed and analyzed[0] == policy:
            return analyzed[1]
        compiles, key = self._queues[tenant], (constraint.kind, constraint.text, policy)
        if key not in compiles:
            self._require_compile_time(tenant)
            if len(compiles) >= MAX_QUEUED:
                message = (
                    f"{MAX_QUEUED} new inline schemas are waiting for the compiler. Named ones never wait."
                )
                raise ApiError(429, "compiler_busy", message, retry_after=RETRY_SECONDS)
            compiles[key] = asyncio.create_task(self._compile(tenant, constraint, policy))
            compiles[key].add_done_callback(lambda _: compiles.pop(key))
        # Shielded: other callers may share the compile, and one that timed out will be back for it.
        if (verdict := await asyncio.shield(compiles[key])) is None:
            message = "The compiler is not running, so a new inline schema cannot be checked."
            raise ApiError(503, "compiler_unavailable", message, retry_after=RETRY_SECONDS)
        return verdict

    def _require_compile_time(self, tenant: str) -> None:
        if (owed := self._compile_time.spend(tenant, 0, COMPILE_SHARE) - COMPILE_BURST_SECONDS) > 0:
            message = (
                "The tenant's new inline schemas have used up their compile time. "
                "Send the same ones again, or register them and call them by name."
            )
            raise ApiError(429, "compile_quota", message, retry_after=math.ceil(owed / COMPILE_SHARE))

    async def _compile(self, tenant: str, constraint: Constraint, policy: Policy) -> Verdict | None:
        try:
            async with self._compiler_slot.slot(tenant):
                started = time.monotonic()
                verdict = await self._services.analyzer.verdict(Definition(constraint=constraint), policy)
                # A rejected schema reports no time, however long it took.
                seconds = max(verdict.compile_seconds, time.monotonic() - started)
                self._compile_time.spend(tenant, seconds, COMPILE_SHARE)
        except CompilerUnavailable:
            return None
        await self._services.warmer.warm_inline(verdict)
        self._cache.remember(tenant, constraint, policy, verdict)
        return verdict
