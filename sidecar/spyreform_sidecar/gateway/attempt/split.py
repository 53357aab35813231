"""One attempt at a request for more answers than the engine has free slots.

Sent whole, it would fill the engine's own queue, which no other tenant can pass. So each answer waits in ours
as a request of its own, and the client gets them joined as the engine would have.
"""

import asyncio
import json
from typing import Any

import aiohttp
from aiohttp.http_exceptions import LineTooLong
from pydantic_core import from_json

from spyreform_sidecar.engine.client import EngineClient
from spyreform_sidecar.engine.queue import Ticket
from spyreform_sidecar.gateway.admission import Admission
from spyreform_sidecar.gateway.attempt.attempt import Attempt, EngineCall
from spyreform_sidecar.gateway.attempt.stream import StreamRelay
from spyreform_sidecar.gateway.attempt.usage import add_usage
from spyreform_sidecar.gateway.bodies import UNREADABLE, Json, dump_body, is_true, parsed_size
from spyreform_sidecar.gateway.context import Plan, Reply, RequestContext
from spyreform_sidecar.gateway.dialects.base import DONE, END_OF_EVENT, Part, dump_event, event_data
from spyreform_sidecar.gateway.errors import engine_error, engine_failed


class SplitAttempt(Attempt):
    def __init__(
        self, engine: EngineClient, admission: Admission, context: RequestContext, plan: Plan
    ) -> None:
        super().__init__(engine, admission, context, plan)
        context.request_memory.overdraw(len(plan.payload) + parsed_size(plan.payload))
        body = json.loads(plan.payload)
        self._parts = plan.dialect.split(body)
        self._stream = StreamRelay(context, plan) if is_true(body.get("stream")) else None
        self._writing = asyncio.Lock()
        self._envelope: Json = {}
        """The first response or event, without its choices."""
        self._choices: dict[int, bytes] = {}
        """By index. Parsed, logprobs would take many times the memory."""
        self._usage: Json | None = None
        self._kept_bytes = 0
        self._deferred = 0

    async def run(self) -> Reply:
        """Raises ApiError, or aiohttp.ClientError if the engine is gone. One failure ends every part."""
        first = next(self._parts)
        self._defer(self._context.slots - first.width)
        try:
            # Alone, so that a batch is either refused before the engine has worked on it, or seen through.
            ticket = await self._admission.enter(self._context, self._plan, first.width)
            async with asyncio.TaskGroup() as tasks:
                for _ in range(min(self._admission.queue.slots, self._context.slots) - 1):
                    tasks.create_task(self._keep_asking())
                await self._answer(first, ticket)
                await self._keep_asking()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            self._defer(-self._deferred)
        choices = [from_json(choice) for _, choice in sorted(self._choices.items())]
        joined = self._envelope | {"choices": choices, "usage": self._usage}
        if not self._stream:
            return self._parse(dump_body(joined))
        await self._stream.feed(END_OF_EVENT.join([dump_event(joined), b"data: " + DONE, b""]))
        return self._stream.end()

    def _defer(self, answers: int) -> None:
        self._deferred += answers
        self._admission.queue.defer(self._context.tenant, answers)

    async def _keep_asking(self) -> None:
        for part in self._parts:
            self._defer(-part.width)
            ticket = await self._admission.enter_further_part(self._context, self._plan, part.width)
            await self._answer(part, ticket)

    async def _answer(self, part: Part, ticket: Ticket) -> None:
        with self._calling(ticket) as call:
            try:
                call.usage = await self._ask(part, call)
                self._usage = add_usage(self._usage, call.usage)
            except (*UNREADABLE, LineTooLong):
                raise engine_failed("sent an answer that cannot be read") from None

    async def _ask(self, part: Part, call: EngineCall) -> Json:
        """Returns what the part adds to the usage."""
        async with await self._send(dump_body(part.body)) as response:
            if not response.ok:
                raise engine_error((await response.json(content_type=None))["error"])
            if self._stream:
                usage = await self._relay_part(part, response, self._stream, call)
            else:
                usage = await self._keep_part(part, response)
        if part.repeats_prompt:
            written = usage["completion_tokens"]
            usage |= {"prompt_tokens": 0, "total_tokens": written}
            usage.pop("prompt_tokens_details", None)
        return usage

    async def _keep_part(self, part: Part, response: aiohttp.ClientResponse) -> Json:
        raw = await self._read_whole(response)
        self._kept_bytes += len(raw)
        self._context.answer_memory.keep_answer(self._kept_bytes)
        whole = self._in_place(part, from_json(raw))
        self._choices |= {choice["index"]: dump_body(choice) for choice in whole["choices"]}
        return dict(whole["usage"])

    async def _relay_part(
        self, part: Part, response: aiohttp.ClientResponse, stream: StreamRelay, call: EngineCall
    ) -> Json:
        usage: Any = None
        while line := await response.content.readline(max_line_length=self._context.answer_memory.limit):
            if (data := event_data(line).strip()) == DONE:
                return dict(usage)
            if not data:
                continue
            if (event := self._in_place(part, from_json(data)))["choices"]:
                async with self._writing:
                    before = stream.transcript.pieces
                    await stream.feed(dump_event(event) + END_OF_EVENT)
                    call.pieces += stream.transcript.pieces - before
            else:
                usage = event["usage"]
        raise engine_failed("ended the stream before the answer")

    def _in_place(self, part: Part, response: Json) -> Json:
        """A part's response or event, as the whole request would have had it."""
        if error := response.get("error"):
            raise engine_error(error)
        if not self._envelope:
            self._envelope = response | {"choices": []}
            self._count_attempt()
        for choice in response["choices"]:
            choice["index"] += part.index
        return response | {"created": self._envelope["created"]}
