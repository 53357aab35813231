"""Relays server-sent events as they arrive, and holds back a guarded stream's ending for the checks."""

from collections import deque

from pydantic_core import from_json

from spyreform_sidecar.gateway.bodies import UNREADABLE
from spyreform_sidecar.gateway.connection import WRITE_BYTES
from spyreform_sidecar.gateway.context import Plan, Reply, RequestContext, UnsentEvents
from spyreform_sidecar.gateway.dialects.base import (
    DONE,
    END_OF_EVENT,
    Answer,
    CallParser,
    EventRole,
    Finish,
    dump_event,
    event_data,
)
from spyreform_sidecar.gateway.errors import engine_error, engine_failed
from spyreform_sidecar.gateway.present import present_events


class StreamRelay:
    """The status line waits for the first token, so that an error before it is an HTTP error."""

    def __init__(self, context: RequestContext, plan: Plan) -> None:
        self._context = context
        self._plan = plan
        self.transcript = plan.dialect.transcript()
        self._call_parser = plan.dialect.call_parser(plan.calls) if plan.calls else None
        self._has_output = False
        self._unfinished_event = bytearray()
        self._due: deque[bytes] = deque()
        self._held: list[bytes] = []
        self._unsent_bytes = 0

    async def feed(self, data: bytes) -> None:
        """Presents all but the ending. Raises ApiError, whether or not the stream has begun."""
        exchange, transcript = self._context.exchange, self.transcript
        try:
            self._sort(data)
        finally:
            # The engine is read on while the client is behind, or a slow reader would hold its slot.
            while self._has_output and self._due and not exchange.is_behind:
                await present_events(exchange, transcript.present(self._next_due()))
        kept = len(self._unfinished_event) + self._unsent_bytes + transcript.characters
        self._context.answer_memory.keep_answer(kept)

    def end(self) -> Reply:
        """Raises ApiError."""
        if not self.transcript.closed:
            raise engine_failed("ended the stream before the answer")
        answers = self.transcript.answers()
        if self._limit_cut_tool_calls(answers):
            for answer in answers:
                answer.finish = Finish.TOKEN_LIMIT
            self._held = list(map(self.transcript.at_token_limit, self._held))
        rest = b"" if self._plan.guarded else bytes(self._unfinished_event)
        unsent = UnsentEvents(self.transcript, [*self._due, *self._held], rest)
        return Reply(answers, self.transcript.usage, stream=unsent)

    def _next_due(self) -> list[bytes]:
        """Few enough that a slow client can take them in time."""
        events, size = [], 0
        while self._due and size < WRITE_BYTES // 4:
            events.append(event := self._due.popleft())
            size += len(event)
        self._unsent_bytes -= size
        return events

    def _whole_events(self, data: bytes) -> list[bytes]:
        """Searches only what is new, so that a large event costs no more than its size."""
        if unfinished := self._unfinished_event:
            if END_OF_EVENT not in unfinished[-1:] + data:
                unfinished += data
                return []
            data = b"".join((unfinished, data))
        *events, rest = data.split(END_OF_EVENT)
        unfinished[:] = rest
        return events

    def _sort(self, data: bytes) -> None:
        events = self._whole_events(data)
        if parser := self._call_parser:
            events = [each for event in events for each in _with_calls_parsed(event, parser)]
        for event in events:
            role = self._read(event)
            if role is EventRole.USAGE and self._plan.hides_usage:
                continue
            self._unsent_bytes += len(event)
            if self.transcript.closed or self._plan.renders:
                self._held.append(event)
            elif role is EventRole.PREAMBLE:
                self._due.append(event)
            elif role is EventRole.OUTPUT or not self._plan.guarded:
                self._due.append(event)
                self._has_output = True
            else:
                self._held.append(event)

    def _read(self, event: bytes) -> EventRole:
        _, is_data, data = event.partition(b"data: ")
        if not is_data and event.startswith(b":"):
            return EventRole.PREAMBLE
        if data == DONE:
            self.transcript.closed = True
            return EventRole.ENDING
        try:
            parsed = from_json(data)
            if error := parsed.get("error"):
                raise engine_error(error)
            return self.transcript.read(parsed)
        except UNREADABLE:
            if self._plan.guarded:
                raise engine_failed("sent an event that cannot be read") from None
            return EventRole.OUTPUT

    def _limit_cut_tool_calls(self, answers: list[Answer]) -> bool:
        """Once it has streamed a call, vLLM gives that as the reason for the end. Only the count tells."""
        limit = self._plan.token_limit
        if (
            limit is None
            or self._call_parser
            or all(answer.finish is not Finish.TOOL_CALLS for answer in answers)
        ):
            return False
        tokens = (self.transcript.usage or {}).get(self._plan.dialect.usage_fields[1]) or 0
        return tokens >= limit * len(answers)


def _with_calls_parsed(event: bytes, parser: CallParser) -> list[bytes]:
    try:
        return list(map(dump_event, parser.parse_event(from_json(event_data(event)))))
    except UNREADABLE:
        return [event]  # Such as an error or the stream's end, which are read next.
