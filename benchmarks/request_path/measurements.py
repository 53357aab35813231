"""Each measurement, as rows of a report."""

import itertools
import statistics
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.request_path.contenders import Contender
from benchmarks.request_path.traffic import CONNECTIONS, TOKEN_LENGTH, Traffic, chat, concurrently
from benchmarks.request_path.workload import INVOICE_ANSWER, TRIAGE, Sample, triage_answer
from benchmarks.table import Row

USUAL_TOKENS = 100
REQUESTS_A_ROUND = 160
STREAM_CONNECTIONS = 4
GROWTH_NOISE_MIB = 2
"""The allocator moves this much either way. A leak of 11 bytes a request would pass it in 200,000."""


@dataclass(frozen=True)
class Load:
    contender: Contender
    send: Callable[[str, dict[str, Any]], Awaitable[bool]]
    body: dict[str, Any]
    requests: int
    units_a_request: int = 1
    connections: int = CONNECTIONS

    async def microseconds(self) -> float:
        before = self.contender.cpu_seconds()
        send = partial(self.send, self.contender.url)
        if not all(await concurrently(send, [self.body] * self.requests, self.connections)):
            raise RuntimeError(f"{self.contender.url} did not deliver a valid answer")
        return (self.contender.cpu_seconds() - before) * 1e6 / self.requests / self.units_a_request


class Rounds:
    """Loads take turns, and ratios are formed within a round, so a noisy neighbour hits both sides alike."""

    def __init__(self, costs: dict[str, list[float]]) -> None:
        self._costs = costs

    @classmethod
    async def of(cls, loads: dict[str, Load], rounds: int) -> "Rounds":
        costs: dict[str, list[float]] = {name: [] for name in loads}
        for number in range(rounds + 1):
            for name in reversed(loads) if number % 2 else loads:
                costs[name].append(await loads[name].microseconds())
        return cls({name: each[1:] for name, each in costs.items()})  # The first round warms up.

    def row(self, what: str, name: str, baseline: str | None = None, limit: float | None = None) -> Row:
        figure = f"{statistics.median(self._costs[name]):.1f} µs"
        if baseline is None:
            return Row(what, figure)
        ratios = [cost / base for cost, base in zip(self._costs[name], self._costs[baseline], strict=True)]
        low, ratio, high = statistics.quantiles(ratios, n=4)
        figure += f", {ratio:.2f} x {baseline} (quartiles {low:.2f}-{high:.2f})"
        return Row(what, figure, f"{limit} x", ratio <= limit) if limit else Row(what, figure)


async def request_cost(traffic: Traffic, contenders: dict[str, Contender], rounds: int) -> list[Row]:
    answer = triage_answer(120)
    by_name = chat("scripted:triage", answer)
    inline = {"type": "json_schema", "json_schema": {"name": "triage", "schema": TRIAGE}}
    loads = {
        name: Load(each, traffic.delivered, by_name, REQUESTS_A_ROUND) for name, each in contenders.items()
    }
    with_rules = chat("scripted:invoice", INVOICE_ANSWER)
    loads["rules"] = Load(contenders["sidecar"], traffic.delivered, with_rules, REQUESTS_A_ROUND)
    if "LiteLLM" in contenders:
        body = chat("scripted", answer, response_format=inline)
        loads["LiteLLM"] = Load(contenders["LiteLLM"], traffic.delivered, body, CONNECTIONS)
    costs = await Rounds.of(loads, rounds)
    return [
        costs.row("Request: bare proxy", "bare"),
        costs.row("Request: by name, one schema", "sidecar", "bare", 1.5),
        costs.row("Request: by name, three rules", "rules", "bare", 2),
        costs.row("Request: by name, 2,000 schemas", "full sidecar", "sidecar", 1.1),
        costs.row("Request: by name, against a proxy on its own server", "sidecar", "bare on aiohttp"),
        *(costs.row(f"Request: {name}", name, "bare") for name in ("nginx", "LiteLLM") if name in loads),
    ]


async def chunk_cost(traffic: Traffic, contenders: dict[str, Contender], rounds: int) -> list[Row]:
    def streams(name: str, tokens: int, count: int, *, paced: bool = True) -> Load:
        body = chat("scripted:triage", triage_answer(tokens * TOKEN_LENGTH), stream=True)
        send = traffic.paced if paced else traffic.delivered
        return Load(contenders[name], send, body, count, tokens, STREAM_CONNECTIONS)

    loads: dict[str, Load] = {
        name: streams(name, USUAL_TOKENS, 12) for name in ("bare", "sidecar", "nginx") if name in contenders
    }
    loads |= {f"long {name}": streams(name, 10 * USUAL_TOKENS, 4) for name in ("bare", "sidecar")}
    loads |= {f"burst {name}": streams(name, USUAL_TOKENS, 12, paced=False) for name in ("bare", "sidecar")}
    costs = await Rounds.of(loads, rounds)
    return [
        costs.row("Chunk: bare proxy, 100 tokens", "bare"),
        costs.row("Chunk: by name, 100 tokens", "sidecar", "bare", 1.5),
        costs.row("Chunk: by name, 1,000 tokens", "long sidecar", "long bare", 1.5),
        costs.row("Chunk: 1,000 tokens against 100", "long sidecar", "sidecar", 1.1),
        costs.row("Chunk: by name, all tokens in one burst", "burst sidecar", "burst bare"),
        *([costs.row("Chunk: nginx, 100 tokens", "nginx", "bare")] if "nginx" in loads else []),
    ]


async def memory(
    traffic: Traffic, sidecar: Contender, catalog: dict[str, Sample], requests: int
) -> list[Row]:
    """Every schema is called in turn, among streams, retries, misspelt names and scrapes."""
    shortest = {name: min(sample.valid, key=len) for name, sample in catalog.items() if sample.valid}
    mix = [chat(f"scripted:{name}", answer) for name, answer in shortest.items()]
    mix += [chat("scripted:triage", triage_answer(80), stream=True)] * 40
    mix += [chat("scripted:triage", "{}")] * 20 + [chat("scripted:missing", "")]

    async def play(count: int) -> None:
        bodies = itertools.cycle(mix)
        for done in range(0, count, 5 * len(mix)):
            batch = itertools.islice(bodies, min(5 * len(mix), count - done))
            await concurrently(partial(traffic.delivered, sidecar.url), batch)
            async with traffic.session.get(f"{sidecar.admin_url}/metrics", raise_for_status=True) as scrape:
                await scrape.read()

    await play(15 * len(mix))
    before = sidecar.memory()
    await play(requests)
    after = sidecar.memory()
    growth = after.total - before.total
    return [
        Row("RSS, 2,000 schemas in use: the sidecar's process", f"{after.own:.0f} MiB"),
        Row(
            "RSS of its workers",
            f"{after.workers:.0f} MiB, {after.workers_libraries:.0f} of it shared libraries",
        ),
        Row("RSS of all, libraries counted once", f"{after.total:.0f} MiB", "200 MiB", after.total <= 200),
        Row(f"Growth over {requests:,} requests", f"{growth:+.1f} MiB", "none", growth <= GROWTH_NOISE_MIB),
    ]


async def accuracy(traffic: Traffic, sidecar: Contender, samples: dict[str, Sample]) -> list[Row]:
    def bodies(texts_of: Callable[[Sample], list[str]]) -> list[dict[str, Any]]:
        return [
            chat(f"scripted:{name}", text, stream=stream)
            for name, sample in samples.items()
            for text in texts_of(sample)
            for stream in (False, True)
        ]

    invalid = await concurrently(partial(traffic.delivered, sidecar.url), bodies(lambda each: each.invalid))
    valid = await concurrently(partial(traffic.delivered, sidecar.url), bodies(lambda each: each.valid))
    refused = valid.count(False)
    return [
        Row(
            f"Invalid answers delivered ({len(samples)} schemas)",
            f"{sum(invalid)} of {len(invalid)}",
            "0",
            not any(invalid),
        ),
        Row("Valid answers refused", f"{refused} of {len(valid)}", "0.5%", refused <= 0.005 * len(valid)),
    ]
