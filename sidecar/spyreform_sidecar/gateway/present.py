"""Writes answers and errors to the client, in its own dialect."""

import json
from collections.abc import Callable

import aiohttp

from spyreform_sidecar.gateway.bodies import dump_body
from spyreform_sidecar.gateway.context import Outcome, Plan, Reply, RequestContext
from spyreform_sidecar.gateway.dialects.base import DONE, Answer, Dialect, dump_event, event_data
from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.gateway.exchange import Exchange, HttpExchange
from spyreform_sidecar.gateway.output import RuleResult

EVENT_STREAM = "text/event-stream"
WARNINGS = "x-spyreform-warnings"
MAX_WARNINGS_BYTES = 1024
"""A proxy in front may refuse an answer whose headers pass 4 KiB."""


def name_warnings(exchange: Exchange, results: list[RuleResult]) -> None:
    """`results` are of the answer that is delivered, so any rule that has not passed only warns."""
    if names := [each.name for each in results if each.reason]:
        listed = ", ".join(dict.fromkeys(names))
        if len(listed) > MAX_WARNINGS_BYTES:
            listed = listed[:MAX_WARNINGS_BYTES].rpartition(", ")[0] + ", ..."
        exchange.headers[WARNINGS] = listed


async def present_reply(exchange: Exchange, plan: Plan, reply: Reply) -> None:
    """What is left to send, once the checks have passed."""
    if stream := reply.stream:
        events = (
            _with_renderings(plan.dialect, stream.events, reply.answers) if plan.renders else stream.events
        )
        # The headers have usually gone by now. Clients that do not look for a comment pass over it.
        warnings = exchange.headers.get(WARNINGS)
        comment = f": {WARNINGS}: {warnings}\n\n".encode() if warnings else b""
        await _begin_stream(exchange)
        await exchange.end(comment + stream.transcript.present(events) + stream.rest)
        return
    if plan.renders:
        plan.dialect.replace_texts(response := json.loads(reply.body), _texts(reply.answers))
        reply.body = dump_body(response)
    await exchange.respond(200, plan.dialect.present(reply.body))


def _with_renderings(dialect: Dialect, events: list[bytes], answers: list[Answer]) -> list[bytes]:
    parsed = [json.loads(data) for event in events if (data := event_data(event)).startswith(b"{")]
    done = [event for event in events if event_data(event) == DONE]
    return [*map(dump_event, dialect.replace_streamed_texts(parsed, _texts(answers))), *done]


def _texts(answers: list[Answer]) -> list[str]:
    return [answer.rendering or answer.text for answer in answers]


async def present_events(exchange: Exchange, events: bytes) -> None:
    await _begin_stream(exchange)
    await exchange.write_at_once(events)


async def pass_through(
    exchange: Exchange, response: aiohttp.ClientResponse, observe: Callable[[bytes], None] | None = None
) -> None:
    """Sends on what needs no check, as fast as the client takes it."""
    if response.content_length is not None:
        exchange.headers["content-length"] = str(response.content_length)
    await exchange.begin(response.status, response.headers.get("Content-Type", "application/json"))
    try:
        while data := await response.content.readany():
            if observe:
                observe(data)
            await exchange.write(data)
    except aiohttp.ClientError:
        exchange.abort()
        raise
    await exchange.end(b"")


async def present_error(
    exchange: HttpExchange, context: RequestContext, dialect: Dialect | None, error: ApiError
) -> None:
    """As an HTTP error, or as the last event of a stream that has begun."""
    context.error_code = error.code
    # For its own 422, the guard has already said how the output failed.
    if error.status != 422 or error.code == "engine_refused":
        context.outcome = Outcome.ERROR if error.status in (500, 502) else Outcome.REFUSED
    if exchange.status is None:
        if error.status == 401:
            exchange.headers["www-authenticate"] = "Bearer"
        if error.retry_after is not None:
            exchange.headers["retry-after"] = str(error.retry_after)
        if error.status == 409:  # The SDKs take it for a lock, and would send the request three times.
            exchange.headers["x-should-retry"] = "false"
        envelope = error.anthropic_envelope() if exchange.speaks_anthropic else error.envelope()
        await exchange.respond(error.status, json.dumps(envelope).encode())
    elif dialect and not exchange.answered:
        if error.status not in (422, 502):  # It is for want of memory, so the client may not be reading.
            exchange.keep_alive = False
        await exchange.end(dialect.error_event(error))


async def _begin_stream(exchange: Exchange) -> None:
    if exchange.status is None:
        exchange.headers["cache-control"] = "no-cache"
        await exchange.begin(200, EVENT_STREAM)
