"""Sends the constrained requests, and then as many plain ones of the same lengths."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from spyreform_cli.api_client import CHAT_ROUTE, ApiClient, ServerError
from spyreform_cli.bench.metrics import read_outcomes
from spyreform_cli.bench.summary import Ending, Latency, Measurement, Summary, count_outcomes
from spyreform_cli.terminal import tell

_OUTPUT_FAILURES: dict[str, Ending] = {"output_invalid": "invalid", "output_truncated": "truncated"}


@dataclass(frozen=True)
class BenchOptions:
    reference: str
    prompts: Sequence[str]
    requests: int
    concurrency: int
    max_tokens: int | None
    admin_url: str | None


async def measure(client: ApiClient, options: BenchOptions, advance: Callable[[], None]) -> Summary:
    schema, model = await client.schema(options.reference), await client.model()
    prompts = list(itertools.islice(itertools.cycle(options.prompts), options.requests))
    # With the revision, so that an edit under way shows as errors and is not mixed into the figures.
    reference = f"{schema['id']}@{schema['revision']}" if schema["revision"] else schema["id"]

    async def counted() -> Counter[str]:
        if not options.admin_url:
            return Counter()
        return await read_outcomes(client.session, options.admin_url, schema["namespace"], schema["name"])

    async def by_name(number: int) -> Measurement:
        naming = {"name": reference}
        return await _generate(
            client, model, prompts[number], structured_outputs=naming, max_tokens=options.max_tokens
        )

    async def of_the_same_length(number: int) -> Measurement:
        tokens = constrained[number].tokens or constrained[0].tokens or 1
        return await _generate(client, model, prompts[number], max_tokens=tokens, ignore_eos=True)

    before = await counted()
    constrained = await _send_all(by_name, options, advance)
    plain = await _send_all(of_the_same_length, options, advance)
    outcomes = count_outcomes(constrained, _retried(await counted() - before, constrained, options))
    return Summary(
        reference=reference,
        model=model,
        enforcement=schema["enforcement"],
        requests=options.requests,
        concurrency=options.concurrency,
        constrained=Latency.of(constrained),
        plain=Latency.of(plain),
        outcomes=outcomes,
        errors=Counter(sample.error for sample in constrained + plain if sample.error),
    )


async def _generate(client: ApiClient, model: str, prompt: str, **fields: Any) -> Measurement:
    body = {"model": model, "messages": [{"role": "user", "content": prompt}]}
    body |= {name: value for name, value in fields.items() if value is not None}
    began = time.perf_counter()
    try:
        reply = await client.send("POST", CHAT_ROUTE, body)
    except ServerError as error:
        return Measurement("error", time.perf_counter() - began, error=str(error))
    seconds = time.perf_counter() - began
    outcome: Ending | None = (
        "valid" if reply.status == 200 else _OUTPUT_FAILURES.get(str(reply.error.get("code")))
    )
    if outcome is None:
        return Measurement("error", seconds, error=reply.refusal)
    usage = reply.body.get("usage") or reply.error.get("usage") or {}
    return Measurement(outcome, seconds, usage.get("completion_tokens", 0))


async def _send_all(
    send: Callable[[int], Awaitable[Measurement]], options: BenchOptions, advance: Callable[[], None]
) -> list[Measurement]:
    slots = asyncio.Semaphore(options.concurrency)

    async def send_limited(number: int) -> Measurement:
        async with slots:
            sample = await send(number)
        advance()
        return sample

    first = await send_limited(0)
    if first.error:
        raise ServerError(f"The first request failed: {first.error}")
    return [first, *await asyncio.gather(*map(send_limited, range(1, options.requests)))]


def _retried(counted: Counter[str], samples: Sequence[Measurement], options: BenchOptions) -> int | None:
    if not options.admin_url:
        tell("Retried answers count as valid. To tell them apart, give --admin-url.")
        return None
    if counted["valid"] + counted["retried"] != sum(sample.outcome == "valid" for sample in samples):
        tell(
            "Retried answers count as valid: that pod served other callers too, or not all of these requests."
        )
        return None
    return counted["retried"]
