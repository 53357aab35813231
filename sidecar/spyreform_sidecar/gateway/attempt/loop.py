"""The loop of attempts: ask the engine, check its reply, and present that or ask again."""

import contextlib
import json

import aiohttp

from spyreform_sidecar.engine.client import EngineClient
from spyreform_sidecar.engine.queue import Ticket
from spyreform_sidecar.gateway.admission import Admission
from spyreform_sidecar.gateway.attempt.replies import (
    UsageScanner,
    add_usage,
    begin_attempt,
    parse_reply,
    read_whole,
)
from spyreform_sidecar.gateway.attempt.retry import next_payload
from spyreform_sidecar.gateway.attempt.split import SplitAttempt
from spyreform_sidecar.gateway.attempt.stream import StreamRelay
from spyreform_sidecar.gateway.bodies import dump_body
from spyreform_sidecar.gateway.check.guard import Failure, check_answers
from spyreform_sidecar.gateway.context import Outcome, Plan, Reply, RequestContext
from spyreform_sidecar.gateway.errors import ApiError, engine_failed, is_from_engine
from spyreform_sidecar.gateway.present import EVENT_STREAM, pass_through, present_reply


class Attempts:
    def __init__(self, engine: EngineClient, admission: Admission) -> None:
        self._engine = engine
        self._admission = admission

    async def run(self, context: RequestContext, plan: Plan) -> None:
        """Raises ApiError, or aiohttp.ClientError if the engine is gone."""
        for text, size in plan.inline_grammars.items():
            self._engine.traffic.sent_inline(text, size)
        reply, usage = await self._attempt(context, plan), None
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
            return await self._attempt(context, plan)
        return None

    async def _attempt(self, context: RequestContext, plan: Plan) -> Reply | None:
        """None if there is nothing to check. The response is then passed on, unless it is a retry's."""
        if context.slots > 1 and not self._admission.queue.has_room_for(context.slots):
            return await SplitAttempt(self._engine, self._admission, context, plan).run()
        engine, exchange = self._engine, context.exchange
        failed, erred, has_left, reply, stream = False, False, False, None, None
        ticket = await self._admission.enter(context, plan, context.slots)
        engine.traffic.entered(plan.schema)
        try:
            async with engine.relay(
                plan.dialect.path, plan.payload, exchange.forwarded_headers()
            ) as response:
                failed = response.status >= 500
                fits = (response.content_length or 0) <= context.answer_memory.limit
                if not (response.ok if plan.guarded else response.status == 200 and fits):
                    has_left = True
                    await self._pass_on(context, plan, ticket, response)
                    return None
                begin_attempt(context, plan)
                # The engine decides, since it also takes "yes" or 1 for `stream: true`.
                if response.content_type == EVENT_STREAM:
                    stream = StreamRelay(context, plan)
                    while data := await response.content.readany():
                        await stream.feed(data)
                    reply = stream.end()
                else:
                    reply = parse_reply(plan, await read_whole(context, response))
                if plan.guarded and not reply.answers:
                    raise engine_failed("sent an answer that cannot be read")
                return reply
        except (aiohttp.ClientError, ApiError) as error:
            failed = not isinstance(error, ApiError) or error.status == 502
            erred = is_from_engine(error)
            raise
        finally:
            engine.traffic.left(plan.schema, engine_failed=failed)
            if not has_left:
                self._admission.leave(context, ticket, *_tokens(plan, reply, stream), erred)

    async def _pass_on(
        self, context: RequestContext, plan: Plan, ticket: Ticket, response: aiohttp.ClientResponse
    ) -> None:
        """An error, or an answer that is too large to keep."""
        # First, since the engine has finished, and the client may take long to read.
        estimate = self._admission.leave(context, ticket, None, 0, engine_erred=not response.ok)
        if context.attempts:
            return
        if not response.ok:
            await pass_through(context.exchange, response)
            context.outcome = Outcome.ERROR if response.status >= 500 else Outcome.REFUSED
            return
        scanner = UsageScanner()
        await pass_through(context.exchange, response, scanner.feed)
        self._admission.correct(context, estimate, *plan.dialect.tokens(scanner.usage))
        context.outcome = Outcome.UNCHECKED


def _tokens(plan: Plan, reply: Reply | None, stream: StreamRelay | None) -> tuple[int | None, int]:
    """Of the prompt and of the answer. A stream that was cut short has no usage, so its pieces count."""
    usage = reply.usage if reply else stream and stream.transcript.usage
    if isinstance(usage, dict):
        return plan.dialect.tokens(usage)
    return None, stream.transcript.pieces if stream else 0
