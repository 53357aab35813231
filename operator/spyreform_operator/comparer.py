"""Reviews edits in a worker process. `check` uses this too, so it must not import Kubernetes."""

import asyncio
import logging
from collections.abc import Collection, Sequence
from typing import Self

from spyreform.api.schema import Compatibility
from spyreform.compatibility.edit import Edit, not_proven, without_comparing
from spyreform.compatibility.rules import review_rules
from spyreform.definition import Definition
from spyreform.findings import Finding, FindingCode, error, errors_among
from spyreform_runtime.worker_pool import LimitExceededError, WorkerError, WorkerLimits, WorkerPool

logger = logging.getLogger(__name__)

LIMITS = WorkerLimits(cpu_seconds=10, memory_bytes=256 * 2**20, wall_seconds=120)

COMPARISON_FAILED = error(
    FindingCode.COMPARISON_FAILED,
    "The process that compares revisions did not run. This says nothing about the edit.",
    "Look for the cause in the log, and try again.",
)


class Comparer:
    def __init__(self, limits: WorkerLimits = LIMITS) -> None:
        self._workers = WorkerPool("spyreform_operator.comparer_worker", limits, size=1)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._workers.close()

    async def review(
        self,
        new: Definition,
        *,
        served: Sequence[Definition],
        previous: Collection[str],
        mode: Compatibility,
        tolerant_clients: bool,
    ) -> list[Finding]:
        """An error refuses the edit. Findings depend only on the arguments, except for COMPARISON_FAILED."""
        olds = {old.revision: old for old in served}
        if (settled := without_comparing(new.revision, olds, previous, mode)) is not None:
            return settled
        findings = []
        for revision in sorted(olds.keys() - {new.revision}):
            old = olds[revision]
            if old.constraint != new.constraint:
                edit = Edit(
                    old=old.constraint,
                    new=new.constraint,
                    mode=mode,
                    tolerant_clients=tolerant_clients,
                    old_revision=revision,
                )
                findings += await self._compare(edit)
            if old.validations or new.validations:
                findings += await asyncio.to_thread(review_rules, old, new, mode)
        errors = errors_among(findings)
        return list(dict.fromkeys(errors or findings))

    async def _compare(self, edit: Edit) -> list[Finding]:
        try:
            return list(map(Finding.model_validate, await self._workers.call(edit.model_dump())))
        except LimitExceededError:
            return [not_proven(edit.revision, "comparing them takes more time or memory than is allowed")]
        except WorkerError:
            logger.exception("The process that compares revisions failed.")
            return [COMPARISON_FAILED]
