"""One log line for each request. It never holds a prompt, an output, a key or an error's message."""

import asyncio
import logging
import sys
import time
import traceback
from datetime import UTC, datetime

from pydantic_core import to_json

from spyreform_sidecar.gateway.context import Outcome, RequestContext

log = logging.getLogger("spyreform_sidecar.gateway")

FLUSH_SECONDS = 0.1


class AccessLog:
    """Writes in batches, in the format of the other logs. `logging` is too slow for every request."""

    def __init__(self) -> None:
        self._ended: list[tuple[RequestContext, str, str | None, float, float]] = []

    def add(self, context: RequestContext, route: str, client: str | None, seconds: float) -> None:
        if not self._ended:
            asyncio.get_running_loop().call_later(FLUSH_SECONDS, self.flush)
        self._ended.append((context, route, client, seconds, time.time()))

    def flush(self) -> None:
        ended, self._ended = self._ended, []
        if lines := [_line(*each) for each in ended if log.isEnabledFor(_level(each[0]))]:
            print(b"\n".join(lines).decode(), file=sys.stderr, flush=True)


def _level(context: RequestContext) -> int:
    return logging.WARNING if context.outcome is Outcome.ERROR else logging.INFO


def _line(context: RequestContext, route: str, client: str | None, seconds: float, end: float) -> bytes:
    return to_json(
        {
            "level": logging.getLevelName(_level(context)),
            "logger": log.name,
            "message": "request",
            "request_id": context.exchange.request_id,
            "client": client,
            "tenant": context.tenant,
            "route": route,
            "schema": context.schema,
            "status": context.exchange.status,
            "outcome": context.outcome,
            "code": context.error_code,
            "causes": context.causes,
            "prompt_tokens": context.prompt_tokens,
            "completion_tokens": context.completion_tokens,
            "queue_seconds": round(context.queue_seconds, 4),
            "seconds": round(seconds, 4),
            "time": datetime.fromtimestamp(end, UTC),
        }
    )


def log_bug(context: RequestContext, error: Exception) -> None:
    """Where it happened, without the exception's text, which may quote the request."""
    fields = {
        "request_id": context.exchange.request_id,
        "error_type": type(error).__name__,
        "stack": "".join(traceback.format_tb(error.__traceback__)),
    }
    log.error("request failed unexpectedly", extra=fields)
