"""The loop of attempts: ask the engine, check its reply, and present that or ask again."""

import contextlib
import json
from typing import Any

import aiohttp
from pydantic_core import from_json

from spyreform_sidecar.engine.client import EngineClient
from spyreform_sidecar.gateway.admission import Admission
from spyreform_sidecar.gateway.attempt.retry import next_payload
from spyreform_sidecar.gateway.attempt.stream import UNREADABLE, StreamRelay
from spyreform_sidecar.gateway.bodies import dump_body
from spyreform_sidecar.gateway.check.guard import Failure, check_answers
from spyreform_sidecar.gateway.context import Outcome, Plan, Reply, RequestContext
from spyreform_sidecar.gateway.errors import ApiError, engine_failed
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
            usage = _add_usage(usage, reply.usage) if usage else reply.usage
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
        with contextlib.suppress(aiohttp.ClientError, ApiError):
            context.request_memory.overdraw(len(payload))
            return await self._attempt(context, plan)
        return None

    async def _attempt(self, context: RequestContext, plan: Plan) -> Reply | None:
        """None if there is nothing to check. The response is then passed on, unless it is a retry's."""
        engine, exchange = self._engine, context.exchange
        failed, reply, stream = False, None, None
        ticket = await self._admission.enter(context, plan)
        engine.traffic.entered(plan.schema)
        try:
            async with engine.relay(
                plan.dialect.path, plan.payload, exchange.forwarded_headers()
            ) as response:
                failed = response.status >= 500
                is_countable = response.status == 200 and context.answer_memory.may_keep(
                    response.content_length
                )
                if not (is_countable or (plan.guarded and response.ok)):
                    await _pass_on(context, response)
                    return None
                context.attempts += 1
                if plan.guarded:
                    exchange.set_headers((b"x-spyreform-attempts", b"%d" % context.attempts))
                # The engine decides, since it also takes "yes" or 1 for `stream: true`.
                if response.content_type == EVENT_STREAM:
                    reply = await (stream := StreamRelay(context, plan)).relay(response.content)
                else:
                    reply = _parse(plan, await _read_whole(context, response))
                if plan.guarded and not reply.answers:
                    raise engine_failed("sent an answer that cannot be read")
                return reply
        except (aiohttp.ClientError, ApiError) as error:
            failed = not isinstance(error, ApiError) or error.status == 502
            raise
        finally:
            engine.traffic.left(plan.schema, engine_failed=failed)
            self._admission.leave(context, ticket, *_tokens(plan, reply, stream))


async def _pass_on(context: RequestContext, response: aiohttp.ClientResponse) -> None:
    if not context.attempts:
        await pass_through(context.exchange, response)
        refused = Outcome.ERROR if response.status >= 500 else Outcome.REFUSED
        context.outcome = Outcome.UNCHECKED if response.ok else refused


def _tokens(plan: Plan, reply: Reply | None, stream: StreamRelay | None) -> tuple[int, int]:
    """Of the prompt and of the answer. A stream that was cut short has no usage, so its pieces count."""
    if reply and isinstance(usage := reply.usage, dict):
        prompt, completion = plan.dialect.usage_fields
        return usage.get(prompt) or 0, usage.get(completion) or 0
    return 0, stream.pieces if stream else 0


async def _read_whole(context: RequestContext, response: aiohttp.ClientResponse) -> bytes:
    parts, size = [], 0
    while data := await response.content.readany():
        parts.append(data)
        size += len(data)
        context.answer_memory.keep_answer(size)
    return b"".join(parts)


def _parse(plan: Plan, raw: bytes) -> Reply:
    """Keeps the usage and the choices. The rest, such as logprobs, is too large to keep in parsed form."""
    try:
        body = from_json(raw)
        if plan.calls:
            plan.dialect.call_parser(plan.calls).parse_response(body)
            raw = dump_body(body)
        return Reply(plan.dialect.answers(body), body.get("usage"), raw)
    except UNREADABLE:
        return Reply([], None, raw)


def _add_usage(first: Any, second: Any) -> Any:
    """The sum of two `usage` objects, details included."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _add_usage(first.get(key), second.get(key)) for key in first | second}
    if first is None or second is None:
        return second if first is None else first
    return first + second
