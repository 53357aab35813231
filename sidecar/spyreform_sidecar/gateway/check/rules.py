"""Runs a schema's rules: on the event loop for a few milliseconds, and what is left in a worker process."""

import asyncio
from collections import OrderedDict
from contextlib import suppress

from spyreform.api.schema import RuleAction
from spyreform.definition import Definition
from spyreform.rules import RuleSet
from spyreform.rules.expression import TOO_COSTLY
from spyreform.rules.meter import CostExceededError, Meter
from spyreform_runtime.worker_pool import LimitExceededError, WorkerError
from spyreform_sidecar.gateway.check.validation import ValidationWorkers
from spyreform_sidecar.gateway.output import BrokenRules, Cause, Check, Fault, ModelOutput, RuleResult

QUICK_COST = 20_000
"""For all the rules of one answer together."""
QUICK_ANSWER_LENGTH = 8 * 1024
QUICK_BYTES = 2**20
CACHE_BYTES = 32 * 2**20

_BYTES_A_RULE_CHARACTER, _BYTES_A_SCHEMA_CHARACTER = 200, 8


class RuleCheck(Check):
    def __init__(self, definition: Definition, cache: "RuleCache", workers: ValidationWorkers) -> None:
        self.constraint = definition.constraint
        self.validations = definition.validations
        self.size = _BYTES_A_RULE_CHARACTER * sum(len(each.rule) for each in self.validations)
        self.size += _BYTES_A_SCHEMA_CHARACTER * len(self.constraint.text)
        self._cache = cache
        self._workers = workers
        self._all_passed = [RuleResult(each.name, each.action, None) for each in self.validations]

    async def prepare(self) -> None:
        if self.size <= QUICK_BYTES:
            with suppress(ValueError):
                await self._cache.build(self)

    async def run(self, output: ModelOutput) -> Fault | None:
        reasons: list[str | None] = []
        if self.size <= QUICK_BYTES and len(output.text) <= QUICK_ANSWER_LENGTH:
            try:
                rules = self._cache.get(self) or await self._cache.build(self)
                value, meter = rules.read(output.text), Meter(QUICK_COST)
                for expression in rules.expressions:
                    reasons.append(expression.metered_failure(value, meter))
            except (CostExceededError, ValueError):
                pass  # The worker decides, from the rule that was cut short.
        while len(reasons) < len(self.validations):
            reasons += await self._in_a_worker(output, len(reasons))
        if not any(reasons):
            output.rule_results += self._all_passed
            return None
        results = [each._replace(reason=why) for each, why in zip(self._all_passed, reasons, strict=True)]
        output.rule_results += results
        broken = [(each, why) for each, why in zip(self.validations, reasons, strict=True) if why]
        if any(each.action is RuleAction.DENY for each, _ in broken):
            return Fault(Cause.RULE, BrokenRules(broken))
        return None

    async def _in_a_worker(self, output: ModelOutput, first: int) -> list[str | None]:
        """For one rule or more. Other tenants get their turn before the rest."""
        sources = [each.rule for each in self.validations[first:]]
        try:
            return list(
                await self._workers.call(output.tenant, self.constraint, output=output.text, rules=sources)
            )
        except (LimitExceededError, WorkerError):
            return [TOO_COSTLY] * len(sources)


class RuleCache:
    """Compiled rules take a hundred times the memory of their text, so only the last used are kept."""

    def __init__(self) -> None:
        self._kept: OrderedDict[RuleCheck, RuleSet] = OrderedDict()
        self._free_bytes = CACHE_BYTES
        self._building = asyncio.Lock()

    def get(self, check: RuleCheck) -> RuleSet | None:
        if rules := self._kept.get(check):
            self._kept.move_to_end(check)
        return rules

    async def build(self, check: RuleCheck) -> RuleSet:
        """Raises ConstraintError. It is plain Python, so one thread of it leaves the event loop its turns."""
        async with self._building:
            if (rules := self.get(check)) is None:
                rules = self._kept[check] = await asyncio.to_thread(
                    RuleSet, check.validations, check.constraint
                )
                self._free_bytes -= check.size
                while self._free_bytes < 0:
                    self._free_bytes += self._kept.popitem(last=False)[0].size
        return rules
