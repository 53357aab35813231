"""Notices an engine that has stopped generating, which its `/health` does not."""

import asyncio
import contextlib
import time

from spyreform_sidecar.engine.client import EngineClient
from spyreform_sidecar.schema_table import SchemaTable
from spyreform_sidecar.settings import Timing


async def wait_for_hang(engine: EngineClient, table: SchemaTable, timing: Timing) -> float:
    """Returns a moment when the engine still worked. An idle engine is left alone."""
    working = time.monotonic()
    while True:
        began, tokens = time.monotonic(), await engine.tokens_processed()
        await asyncio.sleep(timing.watchdog_period)
        if engine.traffic.seen_since(began) and await engine.tokens_processed() == tokens:
            timeout = timing.watchdog_timeout + timing.watchdog_compiles * table.policy.compile_budget_seconds
            # It may have refused those requests, so ask it for a token.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await engine.wait_for_token()
                    working = time.monotonic()
                    continue
            if await engine.tokens_processed() == tokens:
                return working
        working = began
