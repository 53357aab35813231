"""Holds a request to its tenant's limits, and takes each of its attempts through the engine's queue."""

import math
import time
from collections import Counter

from spyreform_sidecar.engine.queue import QueueFullError, Ticket
from spyreform_sidecar.gateway.context import Plan, RequestContext
from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.gateway.token_buckets import TokenBuckets
from spyreform_sidecar.services import Services

RETRY_SECONDS = 1
_BEFORE_ANY_PRIORITY = -(2**63)
_LIMIT = "x-ratelimit-limit-tokens"
_REMAINING = "x-ratelimit-remaining-tokens"
_RESET = "x-ratelimit-reset-tokens"


class Admission:
    def __init__(self, services: Services) -> None:
        self.taken: Counter[str] = Counter()
        """By tenant, what counts against `maxConcurrentRequests`."""
        self._table, self.queue, self._state = services.table, services.queue, services.state
        self._budgets = TokenBuckets()

    def acquire(self, context: RequestContext, count: int, *, spends_tokens: bool = True) -> None:
        """A request counts once for each answer that it asks for. Raises ApiError."""
        limits = self._table.limits_of(context.tenant)
        limit = limits.max_concurrent_requests
        if count > limit:
            message = (
                f"The request asks for {count} answers, and a tenant may have {limit} under way. "
                "Ask for fewer choices or prompts at once."
            )
            raise ApiError(400, "too_many_choices", message)
        # Cases that hold a new pod up spend nothing that a caller could have used.
        if limits.max_tokens_per_minute and spends_tokens and self._state.ready:
            context.token_budget = limits.max_tokens_per_minute
            self._require_budget(context)
        if (taken := self.taken.get(context.tenant, 0) + count) > limit:
            message = f"A tenant may have {limit} answers under way (tenants.maxConcurrentRequests)."
            raise ApiError(429, "too_many_requests", message, retry_after=RETRY_SECONDS)
        context.slots = count
        if context.candidate is None:  # A case waits for room, but takes none from callers.
            self.taken[context.tenant] = taken

    def release(self, context: RequestContext) -> None:
        if not context.slots or context.candidate:
            return
        if taken := self.taken.pop(context.tenant) - context.slots:
            self.taken[context.tenant] = taken

    async def enter(self, context: RequestContext, plan: Plan, width: int) -> Ticket:
        """Waits for the engine. A retry goes before its tenant's other requests. Raises ApiError."""
        is_retry, began = context.attempts > 0, time.monotonic()
        try:
            ticket = await self.queue.enter(
                context.tenant,
                width,
                _BEFORE_ANY_PRIORITY if is_retry else plan.priority,
                is_background=context.candidate is not None,
                has_begun=is_retry,
            )
        except QueueFullError as error:
            raise _over_share(error) from None
        finally:
            context.queue_seconds += time.monotonic() - began
        if (limit := self._table.limits_of(context.tenant).max_tokens_per_minute) != context.token_budget:
            self._change_budget(context, limit)
        # Again, or a burst that came while the budget was whole would all be let through.
        if context.token_budget and not is_retry:
            try:
                self._require_budget(context)
            except ApiError:
                self.queue.leave(ticket)
                raise
        return ticket

    async def enter_further_part(self, context: RequestContext, plan: Plan, width: int) -> Ticket:
        """Of a batch whose first has entered. It takes turns with its tenant's others. Raises ApiError."""
        try:
            return await self.queue.enter(context.tenant, width, plan.priority, has_begun=True)
        except QueueFullError as error:
            raise _over_share(error) from None

    def leave(
        self,
        context: RequestContext,
        ticket: Ticket,
        prompt_tokens: int | None,
        completion_tokens: int,
        *,
        served: bool,
    ) -> float:
        """Returns what the budget was charged.

        With no count of the prompt that is an estimate, unless it was the engine that refused or failed.
        """
        context.prompt_tokens += prompt_tokens or 0
        context.completion_tokens += completion_tokens
        written = self.queue.leave(ticket, prompt_tokens, completion_tokens)
        if not context.token_budget:
            return 0
        if prompt_tokens is None and served:
            charged = context.prompt_estimate + written
        else:
            charged = (prompt_tokens or 0) + completion_tokens
        context.prompt_estimate = 0  # The parts of a batch share it.
        self._spend(context, charged)
        return charged

    def correct(
        self, context: RequestContext, estimate: float, prompt_tokens: int, completion_tokens: int
    ) -> None:
        """For a count that comes after `leave`, in place of the estimate that it returned."""
        context.prompt_tokens += prompt_tokens
        context.completion_tokens += completion_tokens
        if context.token_budget:
            self._spend(context, prompt_tokens + completion_tokens - estimate)

    def _change_budget(self, context: RequestContext, limit: int) -> None:
        """It has been set, changed or removed since the request came."""
        if context.token_budget or self._state.ready:
            context.token_budget = limit
            for name in (_LIMIT, _REMAINING, _RESET):
                context.exchange.headers.pop(name, None)

    def _require_budget(self, context: RequestContext) -> None:
        if (remaining := self._spend(context, 0)) < 1:
            limit = context.token_budget
            message = f"The tenant has used its {limit} tokens a minute (tenants.maxTokensPerMinute)."
            raise ApiError(
                429, "rate_limit_exceeded", message, retry_after=math.ceil((1 - remaining) * 60 / limit)
            )

    def _spend(self, context: RequestContext, tokens: float) -> float:
        """Returns what remains, and says it in the answer's headers unless those have gone."""
        limit = context.token_budget
        spent = self._budgets.spend(context.tenant, tokens, limit / 60)
        context.exchange.headers |= {
            _LIMIT: str(limit),
            _REMAINING: str(max(0, int(limit - spent))),
            _RESET: f"{math.ceil(spent * 60 / limit)}s",
        }
        return limit - spent


def _over_share(error: QueueFullError) -> ApiError:
    return ApiError(429, "over_share", str(error), retry_after=error.retry_seconds)
