"""Measures what tenants get from an engine with four slots while they compete.

python -m benchmarks.sharing [--real]
"""

import argparse
import asyncio
import contextlib
import re
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import fmean, median
from typing import Any

import aiohttp

from benchmarks.request_path.traffic import canary_reply
from benchmarks.table import HEADER, Row
from hack.models import tiny_model
from hack.running_engine import start_engine
from spyreform.api.deployment import Backend, TenantOverride, Whitespace
from spyreform.catalog import Catalog
from spyreform.report import Phase
from spyreform.verdict import Policy
from spyreform_sidecar.analysis.local_compiler import local_analyzer
from spyreform_sidecar.server import Listeners, listen, running_sidecar
from tests.scripted_engine import Reply, ScriptedEngine

SLOTS = 4
TENANTS = ("busy", "small", "heavy", "light")
LONG, SHORT = 100, 10
SCRIPTED_TOKEN_SECONDS = 0.01
SAMPLES = 9
ANSWERS_COUNTED = 60
"""The weights are measured over the time that this many long answers take, one after another."""


class Clients:
    def __init__(self, http: aiohttp.ClientSession, url: str, model: str) -> None:
        self.tokens: Counter[str] = Counter()
        self._http, self._url, self._model = http, url, model

    async def ask(self, tenant: str, tokens: int, choices: int = 1) -> float:
        body = {"model": self._model, "prompt": "Go", "max_tokens": tokens, "ignore_eos": True, "n": choices}
        began = time.monotonic()
        async with self._http.post(
            f"{self._url}/v1/completions", json=body, headers={"x-api-key": tenant}
        ) as reply:
            self.tokens[tenant] += (await reply.json())["usage"]["completion_tokens"]
        return time.monotonic() - began

    @contextlib.asynccontextmanager
    async def keeping_open(
        self, tenant: str, requests: int, tokens: int, choices: int = 1
    ) -> AsyncIterator[None]:
        async def keep_asking() -> None:
            while True:
                await self.ask(tenant, tokens, choices)

        async with asyncio.TaskGroup() as tasks:
            clients = [tasks.create_task(keep_asking()) for _ in range(requests)]
            yield
            for client in clients:
                client.cancel()


async def sample_busy_slots(http: aiohttp.ClientSession, engine_url: str, shares: list[float]) -> None:
    while True:
        async with http.get(f"{engine_url}/metrics", params={"name[]": "vllm:num_requests_running"}) as reply:
            [running] = re.findall(r"^vllm:num_requests_running\S* (\S+)", await reply.text(), re.MULTILINE)
        shares.append(min(float(running), SLOTS) / SLOTS)
        await asyncio.sleep(0.037)


async def measure(http: aiohttp.ClientSession, url: str, engine_url: str, model: str) -> tuple[float, ...]:
    clients, shares = Clients(http, url, model), list[float]()
    await clients.ask("small", LONG)
    # In a full batch, because a CPU takes longer for that than for one answer.
    answer = median(await asyncio.gather(*(clients.ask("small", LONG) for _ in range(SLOTS))))
    async with clients.keeping_open("busy", 40, LONG):
        await asyncio.sleep(answer)
        sampler = asyncio.create_task(sample_busy_slots(http, engine_url, shares))
        times = [await clients.ask("small", LONG) for _ in range(SAMPLES if url != engine_url else 3)]
        sampler.cancel()
    async with clients.keeping_open("busy", 1, LONG, choices=40):
        await asyncio.sleep(answer)
        beside_batch = max([await clients.ask("small", LONG) for _ in range(3 if url != engine_url else 1)])
    ratios = []
    for heavy, light in ((SHORT, LONG), (LONG, SHORT)):
        async with clients.keeping_open("heavy", 12, heavy), clients.keeping_open("light", 12, light):
            await asyncio.sleep(2 * answer)
            clients.tokens.clear()
            await asyncio.sleep(ANSWERS_COUNTED * answer / (1 if url != engine_url else 6))
            ratios.append(clients.tokens["heavy"] / clients.tokens["light"])
    return median(times) / answer, max(times) / answer, beside_batch / answer, fmean(shares), *ratios


async def one_catalog() -> AsyncIterator[Catalog]:
    yield Catalog().updated(Policy(overrides=(TenantOverride(namespace="heavy", weight=3),)), {})


async def compare(engine_url: str, model: str, keys: Path) -> None:
    for tenant in TENANTS:
        (keys / tenant).write_text(tenant)
    listeners = Listeners(listen("127.0.0.1", 0), listen("127.0.0.1", 0))
    async with (
        local_analyzer(Backend.XGRAMMAR, Whitespace.COMPACT) as analyzer,
        running_sidecar(listeners, one_catalog(), analyzer, engine_url, keys=keys, slots=SLOTS) as lifecycle,
        aiohttp.ClientSession(raise_for_status=True) as http,
    ):
        while lifecycle.report().phase is not Phase.READY:
            await asyncio.sleep(0.2)
        url = f"http://127.0.0.1:{listeners.api.getsockname()[1]}"
        usual, slowest, batch, busy, *ratios = await measure(http, url, engine_url, model)
        bare_usual, _, bare_batch, bare_busy, *bare_ratios = await measure(
            http, engine_url, engine_url, model
        )
    print(HEADER)
    figure = f"{usual:.2f}, at most {slowest:.2f}; {bare_usual:.1f} on the bare engine"
    print(
        Row("A small tenant's time beside 40 open requests, in answers", figure, "under 2.5", slowest < 2.5)
    )
    figure = f"{batch:.2f}; {bare_batch:.1f} bare"
    print(Row("The same beside one request for 40 choices", figure, "under 2.5", batch < 2.5))
    print(Row("Slots busy meanwhile", f"{busy:.1%}; {bare_busy:.1%} bare", "over 90%", busy > 0.9))
    for length, ratio, bare in zip(("short", "long"), ratios, bare_ratios, strict=True):
        what = f"Tokens of weight 3 against weight 1, if the first has the {length} answers"
        print(Row(what, f"{ratio:.2f}; {bare:.2f} bare", "2.7 to 3.3", 2.7 <= ratio <= 3.3))


async def on_scripted_engine(keys: Path) -> None:
    slots = asyncio.Semaphore(SLOTS)

    async def write(tokens: int) -> Reply:
        async with slots:
            await asyncio.sleep(tokens * SCRIPTED_TOKEN_SECONDS)
        return Reply("word" * tokens)

    async def respond(path: str, body: dict[str, Any]) -> Reply | list[Reply]:
        if "ignore_eos" not in body:
            return canary_reply(body) or Reply()
        return await asyncio.gather(*(write(body["max_tokens"]) for _ in range(body["n"])))

    async with ScriptedEngine(respond, record=False) as engine:
        await compare(engine.url, engine.model, keys)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--real", action="store_true", help="use vLLM on the CPU in place of a scripted engine"
    )
    is_real = parser.parse_args().real
    with tempfile.TemporaryDirectory() as keys:
        if is_real:
            with start_engine(tiny_model()) as engine:
                asyncio.run(compare(engine.url, engine.model, Path(keys)))
        else:
            asyncio.run(on_scripted_engine(Path(keys)))


if __name__ == "__main__":
    main()
