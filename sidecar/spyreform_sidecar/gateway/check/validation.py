"""Validates outputs without ever holding the event loop: quick cases here, the others in worker processes."""

import contextlib
import math
import time
from collections import OrderedDict
from functools import cached_property
from typing import Any

from spyreform.constraint import Constraint
from spyreform.findings import ConstraintError
from spyreform.validation import (
    OutputValidator,
    Violation,
    explains_quickly,
    has_long_number,
    quick_length,
    validator_bytes,
)
from spyreform_runtime.fair_queue import FairSemaphore
from spyreform_runtime.worker_pool import LimitExceededError, WorkerError, WorkerLimits, WorkerPool
from spyreform_sidecar.gateway.output import Cause, Check, Fault, ModelOutput
from spyreform_sidecar.settings import Limits

WORKERS = 2
WORKER_LIMITS = WorkerLimits(cpu_seconds=2, memory_bytes=256 * 2**20, wall_seconds=30, idle_seconds=math.inf)
USUAL_ANSWER_LENGTH = 2048

_NO_TENANT = "(preparing)"
"""Preparing must not take the slot that the tenant's own answers need."""
_UNEXPLAINED = Fault(Cause.VIOLATION, Violation("unknown", "finding the place would take too long"))
_NO_VALIDATOR = Fault(Cause.UNCHECKABLE, "no validator can be built for the schema")
_TOO_COSTLY = Fault(
    Cause.UNCHECKABLE, f"checking it took more than {WORKER_LIMITS.cpu_seconds} s, or too much memory"
)


class ValidationCheck(Check):
    def __init__(self, constraint: Constraint, cache: "ValidatorCache", workers: "ValidationWorkers") -> None:
        self.constraint = constraint
        self._cache = cache
        self._workers = workers

    @cached_property
    def validator_bytes(self) -> int:
        return validator_bytes(self.constraint)

    @cached_property
    def _quick_length(self) -> int:
        return quick_length(self.constraint)

    @cached_property
    def _explains_quickly(self) -> bool:
        return explains_quickly(self.constraint)

    async def prepare(self) -> None:
        """Builds the validator wherever usual answers will be checked."""
        with contextlib.suppress(ConstraintError):
            if self._quick_length > 0:
                self._cache.prepare(self)
            if self._quick_length < USUAL_ANSWER_LENGTH and not self._workers.slots.would_wait(_NO_TENANT):
                await self._workers.validate(self.constraint, None, _NO_TENANT)

    async def run(self, output: ModelOutput) -> Fault | None:
        text = output.text
        if len(text) >= self._quick_length or has_long_number(text):
            return await self._workers.validate(self.constraint, text, output.tenant)
        try:
            validator = self._cache.get(self)
        except ConstraintError:
            return _NO_VALIDATOR
        if self._explains_quickly:
            violation = validator.check(text)
            return Fault(Cause.VIOLATION, violation) if violation else None
        if validator.accepts(text):
            return None
        fault = await self._workers.validate(self.constraint, text, output.tenant)
        return _UNEXPLAINED if fault and fault.cause is Cause.UNCHECKABLE else fault


class ValidatorCache:
    """A validator takes ten times the memory of its schema, and is quick to build again.

    Only an idle one is evicted. Replacing busy ones gains no hits, and the churn fragments the heap.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._kept: OrderedDict[ValidationCheck, tuple[OutputValidator, float]] = OrderedDict()
        """Each with when it was last used, oldest first."""
        self._free_bytes = limits.validator_cache_bytes

    def prepare(self, check: ValidationCheck) -> None:
        """Evicts nothing, and counts as idle until it is asked for. Raises ConstraintError."""
        if check not in self._kept and check.validator_bytes <= self._free_bytes:
            self._kept[check] = OutputValidator(check.constraint), -math.inf
            self._kept.move_to_end(check, last=False)
            self._free_bytes -= check.validator_bytes

    def get(self, check: ValidationCheck) -> OutputValidator:
        """Raises ConstraintError."""
        now = time.monotonic()
        if kept := self._kept.pop(check, None):
            self._kept[check] = kept[0], now
            return kept[0]
        validator = OutputValidator(check.constraint)
        while check.validator_bytes > self._free_bytes:
            if (
                not self._kept
                or now - next(iter(self._kept.values()))[1] < self._limits.validator_idle_seconds
            ):
                return validator
            self._free_bytes += self._kept.popitem(last=False)[0].validator_bytes
        self._kept[check] = validator, now
        self._free_bytes -= check.validator_bytes
        return validator


class ValidationWorkers:
    def __init__(self) -> None:
        # Quiet, since a traceback could quote an output.
        self.pool = WorkerPool(f"{__name__}_worker", WORKER_LIMITS, size=WORKERS, quiet=True)
        # A tenant holds one worker at most, so its slow patterns leave another for everyone else.
        self.slots = FairSemaphore(WORKERS)

    async def call(self, tenant: str, constraint: Constraint, **request: Any) -> Any:
        """Raises LimitExceededError or WorkerError."""
        async with self.slots.slot(tenant):
            return await self.pool.call({"kind": constraint.kind, "text": constraint.text, **request})

    async def validate(self, constraint: Constraint, text: str | None, tenant: str) -> Fault | None:
        """Without a text, a worker only builds the validator."""
        try:
            reply = await self.call(tenant, constraint, output=text)
        except (LimitExceededError, WorkerError):
            return _TOO_COSTLY
        if reply is None:
            return _NO_VALIDATOR
        return Fault(Cause.VIOLATION, Violation(**reply)) if reply else None
