"""Puts grammars into the engine's cache, and keeps them there, without holding up live requests."""

import asyncio
import contextlib
import logging
import time
from typing import NoReturn

import aiohttp

from spyreform.catalog import tenant_of
from spyreform.verdict import EngineConstraint, Verdict
from spyreform_sidecar.engine.client import EngineClient, EngineError
from spyreform_sidecar.engine.queue import EngineQueue
from spyreform_sidecar.pod_state import PodState
from spyreform_sidecar.schema_table import SchemaTable

logger = logging.getLogger(__name__)

SLOW_SECONDS = 0.25
# The first is long enough for the engine to take a request and start compiling. The second finds the grammar
# in the cache, unless the engine was too busy for the first.
HANG_UP_SECONDS = (SLOW_SECONDS, 1.0)
CROWDING_POLL_SECONDS = 0.5


class Warmer:
    def __init__(self, engine: EngineClient, queue: EngineQueue, table: SchemaTable, state: PodState) -> None:
        self._engine = engine
        self._traffic = engine.traffic
        self._table = table
        self._state = state
        self._queue = queue
        self._inline_lock = asyncio.Lock()

    async def warm_inline(self, verdict: Verdict) -> None:
        """Spares others the wait for a slow one. If this fails, the request itself will say why."""
        if verdict.engine and verdict.grammar_bytes and verdict.compile_seconds > SLOW_SECONDS:
            # Warm lookups share the engine's pool of threads with compiles, so it must not fill up.
            async with self._inline_lock:
                with contextlib.suppress(EngineError, aiohttp.ClientConnectorError):
                    await self.warm(None, verdict.engine, verdict.compile_seconds)

    async def warm(self, key: str | None, constraint: EngineConstraint, compile_seconds: float) -> None:
        with self._traffic.track(key):
            if self._state.ready and compile_seconds > SLOW_SECONDS:
                # A request that waits for its grammar holds Spyre's only prefill slot. One that has hung up
                # does not, and its grammar is still compiled and cached.
                for timeout in HANG_UP_SECONDS:
                    with contextlib.suppress(TimeoutError):
                        return await self._send(key, constraint, timeout)
                    await asyncio.sleep(compile_seconds)
            return await self._send(key, constraint, None)

    async def _send(self, key: str | None, constraint: EngineConstraint, timeout: float | None) -> None:
        ticket = await self._queue.enter(tenant_of(key or ""), is_background=True)
        try:
            await asyncio.wait_for(self._engine.warm(constraint), timeout)
        finally:
            self._queue.leave(ticket)

    async def keep_warm(self) -> NoReturn:
        """xgrammar evicts what was used longest ago, so this uses idle schemas before that is them."""
        self._traffic.forget_inline()
        since = time.monotonic()
        while True:
            while not self._is_crowded():
                await asyncio.sleep(CROWDING_POLL_SECONDS)
            # The next round counts both from now, so that what is used during these warm-ups is not idle.
            self._traffic.forget_inline()
            used, since = self._traffic.seen_since(since), time.monotonic()
            idle = [each for each in self._table if each.key not in used]
            logger.info("Inline schemas crowd the grammar cache", extra={"idle_schemas": len(idle)})
            for entry in idle:
                if (current := self._table.get(entry.namespace, entry.name)) and current.served:
                    with contextlib.suppress(EngineError, aiohttp.ClientConnectorError):
                        await self.warm(current.key, current.served.engine, current.served.compile_seconds)

    def _is_crowded(self) -> bool:
        if not self._traffic.inline_bytes:
            return False
        free_bytes = self._table.policy.grammar_cache_bytes - self._table.grammar_bytes
        # A schema may sit out two rounds, and a third is left for what comes meanwhile. With nothing free,
        # warming one schema only evicts another.
        return 0 < free_bytes < 3 * self._traffic.inline_bytes
