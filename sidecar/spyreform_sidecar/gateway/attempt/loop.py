"""The loop of attempts: ask the engine, check its reply, and present that or ask again."""

import contextlib
import json

import aiohttp

from spyreform_sidecar.engine.client import EngineClient
from spyreform_sidecar.gateway.admission import Admission
from spyreform_sidecar.gateway.attempt.attempt import Attempt
from spyreform_sidecar.gateway.attempt.retry import next_payload
from spyreform_sidecar.gateway.attempt.split import SplitAttempt
from spyreform_sidecar.gateway.attempt.usage import add_usage
from spyreform_sidecar.gateway.bodies import dump_body
from spyreform_sidecar.gateway.check.guard import Failure, check_answers
from spyreform_sidecar.gateway.context import Plan, Reply, RequestContext
from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.gateway.present import present_reply


class AttemptLoop:
    def __init__(self, engine: EngineClient, admission: Admission) -> None:
        self._engine = engine
        self._admission = admission

    async def run(self, context: RequestContext, plan: Plan) -> None:
        """Raises ApiError, or aiohttp.ClientError if the engine is gone."""
        for text, size in plan.inline_grammars.items():
            self._engine.traffic.sent_inline(text, size)
        reply, usage = await self._next_attempt(context, plan).run(), None
        while reply:
            usage = add_usage(usage, reply.usage) if usage else reply.usage
            if (failure := await check_answers(context, plan, reply.answers)) is None:
                if context.attempts > 1:
                    reply.body = dump_body(json.loads(reply.body) | {"usage": usage})
                await present_reply(context.exchange, plan, reply)
                return
            # The client has seen a stream's tokens, so no other answer can take their place.
            may_retry = context.attempts < plan.max_attempts and not reply.stream
            if not (may_retry and (reply := await self._retry(context, plan, reply, failure))):
                raise failure.error(usage)

    async def _retry(
        self, context: RequestContext, plan: Plan, reply: Reply, failure: Failure
    ) -> Reply | None:
        """None if nothing could mend the failure, or if the queue or the engine refuses another attempt."""
        if (payload := next_payload(plan, reply, failure)) is None:
            return None
        plan.payload = payload
        context.prompt_estimate = context.prompt_tokens // context.attempts
        with contextlib.suppress(aiohttp.ClientError, ApiError):
            context.request_memory.overdraw(len(payload))
            return await self._next_attempt(context, plan).run()
        return None

    def _next_attempt(self, context: RequestContext, plan: Plan) -> Attempt:
        fits = context.slots == 1 or self._admission.queue.has_room_for(context.slots)
        return (Attempt if fits else SplitAttempt)(self._engine, self._admission, context, plan)
