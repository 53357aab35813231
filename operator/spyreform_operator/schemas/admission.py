"""Decides, once for each generation of a schema, whether its spec may go to the pods."""

import asyncio
import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from spyreform.api.schema import StructuredSchema, StructuredSchemaStatus
from spyreform.catalog import SchemaVersion
from spyreform.definition import Definition
from spyreform.findings import ConstraintError, Finding, errors_among
from spyreform_operator.comparer import COMPARISON_FAILED, Comparer
from spyreform_operator.schemas.history import History
from spyreform_runtime.fair_queue import FairSemaphore

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PendingSpec:
    """Not decided yet. Meanwhile a catalog keeps what it holds of the schema."""


@dataclass(frozen=True)
class AdmittedSpec:
    version: SchemaVersion
    findings: list[Finding]

    @property
    def revision(self) -> str:
        return self.version.definition.revision


@dataclass(frozen=True)
class RefusedSpec:
    findings: list[Finding]
    revision: str | None = None
    """Known only if it was refused as an incompatible edit."""

    @property
    def error(self) -> Finding:
        return errors_among(self.findings)[0]


Admission = PendingSpec | AdmittedSpec | RefusedSpec


class _Decision(NamedTuple):
    generation: int
    task: asyncio.Task[AdmittedSpec | RefusedSpec]


class Admissions:
    """A decision may take many seconds, so nobody waits for one: `on_decided` is called when it is made."""

    def __init__(
        self,
        history: History,
        comparer: Comparer,
        on_decided: Callable[[StructuredSchema], None],
        retry_seconds: float = 5,
    ) -> None:
        self._history = history
        self._comparer = comparer
        self._on_decided = on_decided
        self._retry_seconds = retry_seconds
        self._by_uid: dict[str, _Decision] = {}
        # A lock for each tenant. A shared limit would let slow comparisons hold up specs that need none.
        self._tenants = FairSemaphore(sys.maxsize)

    def of(self, schema: StructuredSchema) -> Admission:
        """Starts a decision on a generation that it has not seen."""
        decision = self._by_uid.get(schema.metadata.uid)
        if decision is None or decision.generation < schema.metadata.generation:
            decision = self._start(schema)
        if decision.generation == schema.metadata.generation and decision.task.done():
            return decision.task.result()
        return PendingSpec()

    def decide_again(self, schema: StructuredSchema) -> None:
        """Starts a new decision, and disregards the one in the schema's status."""
        self._start(schema.model_copy(update={"status": StructuredSchemaStatus()}))

    def forget(self, schema: StructuredSchema) -> None:
        if decision := self._by_uid.pop(schema.metadata.uid, None):
            decision.task.cancel()

    async def aclose(self) -> None:
        tasks = [decision.task for decision in self._by_uid.values() if decision.task.cancel()]
        await asyncio.gather(*tasks, return_exceptions=True)

    def _start(self, schema: StructuredSchema) -> _Decision:
        self.forget(schema)
        decision = _Decision(schema.metadata.generation, asyncio.create_task(self._decide(schema)))
        self._by_uid[schema.metadata.uid] = decision
        return decision

    async def _decide(self, schema: StructuredSchema) -> AdmittedSpec | RefusedSpec:
        """Retries after a failure, which says nothing about the schema."""
        while True:
            try:
                async with self._tenants.slot(schema.metadata.namespace):
                    admission = await self._admit(schema)
                if COMPARISON_FAILED not in admission.findings:
                    asyncio.get_running_loop().call_soon(self._on_decided, schema)
                    return admission
            except Exception:
                logger.exception("Cannot decide on a schema", extra={"key": schema.metadata.key})
            await asyncio.sleep(self._retry_seconds)

    async def _admit(self, schema: StructuredSchema) -> AdmittedSpec | RefusedSpec:
        try:
            # A large YAML text takes seconds.
            version = SchemaVersion.of(await asyncio.to_thread(Definition.from_spec, schema.spec))
        except ConstraintError as error:
            return RefusedSpec([error.finding])
        status, definition = schema.status, version.definition
        if (status.observed_generation, status.revision) == (schema.metadata.generation, definition.revision):
            # Decided before the operator restarted. By now the history may hold this very revision.
            findings = status.findings
        else:
            findings = await self._comparer.review(
                definition,
                served=[each.definition for each in await self._history.in_service(schema)],
                previous=self._history.revisions(schema),
                mode=schema.spec.compatibility,
                tolerant_clients=schema.spec.tolerant_clients,
            )
        if errors_among(findings):
            return RefusedSpec(findings, definition.revision)
        return AdmittedSpec(version, findings)
