"""/metrics on the API port: how busy the engine is, for the endpoint picker of an InferencePool.

The picker sends no key. So these are the only series here, and none of them has a tenant's or schema's name.
"""

import asyncio
import re
import time

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from spyreform_sidecar.engine.client import EngineClient
from spyreform_sidecar.engine.queue import EngineQueue
from spyreform_sidecar.gateway.exchange import Exchange

LOAD_ROUTE = "/metrics"
PICKER_METRICS = (
    "vllm:num_requests_waiting",
    "vllm:num_requests_running",
    "vllm:kv_cache_usage_perc",
    "vllm:cache_config_info",
)
FRESH_SECONDS = 0.05
"""The picker's own period. However many ask, the engine is asked no more often."""

_LINE = re.compile(rf"^(?:# (?:HELP|TYPE) )?(?:{'|'.join(PICKER_METRICS)})[ {{].*\n", re.MULTILINE)
_WAITING = re.compile(r"^(vllm:num_requests_waiting(?:\{.*\})?) (\S+)$", re.MULTILINE)


class EngineLoad:
    def __init__(self, engine: EngineClient, queue: EngineQueue) -> None:
        self._engine = engine
        self._queue = queue
        self._asking = asyncio.Lock()
        self._text = ""
        self._stale_at = 0.0

    async def serve(self, exchange: Exchange) -> None:
        async with self._asking:
            if time.monotonic() >= self._stale_at:
                lines = _LINE.findall(await self._engine.metrics(*PICKER_METRICS))
                self._text, self._stale_at = "".join(lines), time.monotonic() + FRESH_SECONDS
        # Requests wait here, and the picker knows only vLLM's name for that.
        text = _WAITING.sub(lambda line: f"{line[1]} {float(line[2]) + self._queue.backlog}", self._text, 1)
        await exchange.respond(200, text.encode(), CONTENT_TYPE_PLAIN_0_0_4)
