"""Reads what the engine sends back."""

import re
from typing import Any

import aiohttp
from pydantic_core import from_json

from spyreform_sidecar.gateway.bodies import Json, dump_body
from spyreform_sidecar.gateway.context import Plan, Reply, RequestContext
from spyreform_sidecar.gateway.errors import ApiError

UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)
"""What reading an answer of the wrong shape raises."""
_COUNT = re.compile(
    rb'"((?:prompt|completion|output|(?:cache_read_|cache_creation_)?input)_tokens)": ?(\d{1,12})[,}]'
)


def begin_attempt(context: RequestContext, plan: Plan) -> None:
    """The engine has taken the request."""
    context.attempts += 1
    if plan.guarded:
        context.exchange.headers["x-spyreform-attempts"] = str(context.attempts)


async def read_whole(context: RequestContext, response: aiohttp.ClientResponse) -> bytes:
    parts, size = [], 0
    while not response.content.at_eof():
        parts.append(data := await response.content.readany())
        size += len(data)
        context.answer_memory.keep_answer(size)
    return b"".join(parts)


def parse_reply(plan: Plan, raw: bytes) -> Reply:
    """Keeps the usage and the choices. The rest, such as logprobs, is too large to keep in parsed form."""
    try:
        body = from_json(raw)
        if plan.calls:
            plan.dialect.call_parser(plan.calls).parse_response(body)
            raw = dump_body(body)
        return Reply(plan.dialect.answers(body), body.get("usage"), raw)
    except UNREADABLE:
        return Reply([], None, raw)


class UsageScanner:
    """Finds the usage in an answer that is too large to parse. No string matches: its quotes are escaped."""

    def __init__(self) -> None:
        self.usage: Json = {}
        self._tail = b""

    def feed(self, data: bytes) -> None:
        data = self._tail + data
        # The last one counts: what the engine repeats of the request comes earlier.
        self.usage |= {name.decode(): int(count) for name, count in _COUNT.findall(data)}
        self._tail = data[-64:]


def add_usage(first: Any, second: Any) -> Any:
    """The sum of two `usage` objects, details included."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: add_usage(first.get(key), second.get(key)) for key in first | second}
    if first is None or second is None:
        return second if first is None else first
    return first + second


def engine_error(error: Json) -> ApiError:
    """vLLM has sent 200 by the time it looks at a streamed request, so the real status is in the error."""
    status = error.get("code")
    if isinstance(status, int) and 400 <= status < 500:
        return ApiError(status, "engine_refused", str(error.get("message")), param=error.get("param"))
    return ApiError(502, "engine_failed", str(error.get("message")))
