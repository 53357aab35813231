"""One attempt at a request's answer: waits for the engine, asks it, and accounts for it however it ends."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import aiohttp
from pydantic_core import from_json

from spyreform_sidecar.engine.client import EngineClient
from spyreform_sidecar.engine.queue import Ticket
from spyreform_sidecar.gateway.admission import Admission
from spyreform_sidecar.gateway.attempt.stream import StreamRelay
from spyreform_sidecar.gateway.attempt.usage import UsageScanner
from spyreform_sidecar.gateway.bodies import UNREADABLE, Json, dump_body
from spyreform_sidecar.gateway.context import Outcome, Plan, Reply, RequestContext
from spyreform_sidecar.gateway.errors import ApiError, engine_failed
from spyreform_sidecar.gateway.present import EVENT_STREAM, pass_through


class EngineResult(IntEnum):
    """From best to worst. Only work that was served is charged to a budget without the engine's count."""

    SERVED = 0
    """Also if the client hung up, or we gave up on the answer."""
    REFUSED = 1
    FAILED = 2
    """With a 5xx or a broken connection, so the request may have harmed the engine."""


@dataclass(slots=True)
class EngineCall:
    """What is known of the tokens of one request to the engine."""

    usage: Json | None = None
    pieces: int = 0
    """What it has streamed. A stream that is cut short has no usage, so these count."""
    charged: float = 0
    """To the tenant's budget, once it has ended."""


class Attempt:
    def __init__(
        self, engine: EngineClient, admission: Admission, context: RequestContext, plan: Plan
    ) -> None:
        self._engine = engine
        self._admission = admission
        self._context = context
        self._plan = plan
        self._result = EngineResult.SERVED

    async def run(self) -> Reply | None:
        """None if there is nothing to check. The response is then passed on, unless it is a retry's.

        Raises ApiError, or aiohttp.ClientError if the engine is gone.
        """
        context, plan = self._context, self._plan
        with self._calling(await self._admission.enter(context, plan, context.slots)) as call:
            response = await self._send(plan.payload)
            fits = (response.content_length or 0) <= context.answer_memory.limit
            if response.ok if plan.guarded else response.status == 200 and fits:
                async with response:
                    return await self._read_reply(response, call)
            if not response.ok:
                self._result = EngineResult.FAILED if response.status >= 500 else EngineResult.REFUSED
        # Without its slots, since the engine has finished and the client may take long to read.
        async with response:
            if not context.attempts:
                await self._pass_on(response, call)
        return None

    @contextlib.contextmanager
    def _calling(self, ticket: Ticket) -> Iterator[EngineCall]:
        """Holds the ticket's slots for as long as the block runs."""
        call, plan, traffic = EngineCall(), self._plan, self._engine.traffic
        traffic.entered(plan.schema)
        try:
            yield call
        except (aiohttp.ClientError, ApiError) as error:
            self._result = max(self._result, _result_of(error))
            raise
        finally:
            traffic.left(plan.schema, engine_failed=self._result is EngineResult.FAILED)
            tokens = plan.dialect.tokens(call.usage) if isinstance(call.usage, dict) else (None, call.pieces)
            served = self._result is EngineResult.SERVED
            call.charged = self._admission.leave(self._context, ticket, *tokens, served=served)

    async def _send(self, payload: bytes) -> aiohttp.ClientResponse:
        headers = self._context.exchange.forwarded_headers()
        return await self._engine.relay(self._plan.dialect.path, payload, headers)

    def _count_attempt(self) -> None:
        """The engine has taken the request."""
        self._context.attempts += 1
        if self._plan.guarded:
            self._context.exchange.headers["x-spyreform-attempts"] = str(self._context.attempts)

    async def _read_reply(self, response: aiohttp.ClientResponse, call: EngineCall) -> Reply:
        self._count_attempt()
        # The engine decides, since it also takes "yes" or 1 for `stream: true`.
        if response.content_type == EVENT_STREAM:
            reply = await self._relay_stream(response, call)
        else:
            reply = self._parse(await self._read_whole(response))
            call.usage = reply.usage
        if self._plan.guarded and not reply.answers:
            raise engine_failed("sent an answer that cannot be read")
        return reply

    async def _relay_stream(self, response: aiohttp.ClientResponse, call: EngineCall) -> Reply:
        stream = StreamRelay(self._context, self._plan)
        try:
            while data := await response.content.readany():
                await stream.feed(data)
            return stream.end()
        finally:
            call.usage, call.pieces = stream.transcript.usage, stream.transcript.pieces

    async def _read_whole(self, response: aiohttp.ClientResponse) -> bytes:
        parts, size = [], 0
        while not response.content.at_eof():
            parts.append(data := await response.content.readany())
            size += len(data)
            self._context.answer_memory.keep_answer(size)
        return b"".join(parts)

    def _parse(self, raw: bytes) -> Reply:
        """Keeps the usage and the choices. The rest, such as logprobs, is too large to keep parsed."""
        plan = self._plan
        try:
            body = from_json(raw)
            if plan.calls:
                plan.dialect.call_parser(plan.calls).parse_response(body)
                raw = dump_body(body)
            return Reply(plan.dialect.answers(body), body.get("usage"), raw)
        except UNREADABLE:
            return Reply([], None, raw)

    async def _pass_on(self, response: aiohttp.ClientResponse, call: EngineCall) -> None:
        """An error, or an answer that is too large to keep."""
        context = self._context
        if not response.ok:
            await pass_through(context.exchange, response)
            context.outcome = Outcome.ERROR if self._result is EngineResult.FAILED else Outcome.REFUSED
            return
        scanner = UsageScanner()
        await pass_through(context.exchange, response, scanner.feed)
        self._admission.correct(context, call.charged, *self._plan.dialect.tokens(scanner.usage))
        context.outcome = Outcome.UNCHECKED


def _result_of(error: aiohttp.ClientError | ApiError) -> EngineResult:
    if not isinstance(error, ApiError) or error.status == 502:
        return EngineResult.FAILED
    return EngineResult.REFUSED if error.code == "engine_refused" else EngineResult.SERVED
