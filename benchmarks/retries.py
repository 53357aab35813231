"""Counts how many failed answers of a real model a second attempt mends, told of the fault and not.

python -m benchmarks.retries [--prompts 12] [--model FOLDER]
"""

import argparse
import asyncio
import random
from collections import Counter
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.table import HEADER, Row
from hack.engine import engine_python
from hack.models import smollm_model
from hack.running_engine import start_engine
from spyreform.api.deployment import Backend, Whitespace
from spyreform.api.schema import StructuredSchemaSpec
from spyreform.catalog import Catalog, Entry, SchemaVersion
from spyreform.definition import Definition
from spyreform.documents import compact_json
from spyreform.report import Phase
from spyreform.verdict import Policy
from spyreform_sidecar.analysis.local_compiler import local_analyzer
from spyreform_sidecar.server import Listeners, listen, running_sidecar

TEMPERATURES = (0, 0.7)
THINGS = (
    *("fruits", "colours", "cities", "animals", "sports", "metals", "rivers", "trees", "tools", "drinks"),
    *("birds", "jobs", "games", "planets", "flowers", "languages", "countries", "vegetables", "insects"),
)
AMOUNT = {"type": "integer", "minimum": 0, "maximum": 999}
WORD = {"type": "string", "pattern": "^[A-Za-z]{2,10}$"}


@dataclass(frozen=True)
class Task:
    fields: dict[str, Any]
    prompt: Callable[[random.Random], str]
    rule: str = ""
    message: str = ""

    def entry(self, attempts: int) -> Entry:
        schema = {"properties": self.fields, "required": [*self.fields], "additionalProperties": False}
        spec = {
            "jsonSchema": compact_json({"type": "object", **schema}),
            "validations": [{"name": "rule", "rule": self.rule, "message": self.message}]
            if self.rule
            else [],
            "generation": {"maxAttempts": attempts, "maxTokens": 64},
        }
        return Entry(
            candidate=SchemaVersion.of(Definition.from_spec(StructuredSchemaSpec.model_validate(spec)))
        )


TASKS = {
    "unique-items": Task(
        {"items": {"type": "array", "items": WORD, "minItems": 5, "maxItems": 5, "uniqueItems": True}},
        lambda chance: f"Name five {chance.choice(THINGS)}.",
    ),
    "sum": Task(
        {"parts": AMOUNT, "labour": AMOUNT, "total": AMOUNT},
        lambda chance: (
            f"A repair took {chance.randint(1, 20)} euros of parts and {chance.randint(1, 20)} of labour."
        ),
        "self.total == self.parts + self.labour",
        "The total must be the sum of parts and labour.",
    ),
    "order": Task(
        {"min": AMOUNT, "max": AMOUNT},
        lambda chance: (
            f"Prices fell from {chance.randint(51, 99)} to {chance.randint(1, 50)}. Give their range."
        ),
        "self.min < self.max",
        "min must be the smaller number, and max the larger.",
    ),
}


async def one_catalog() -> AsyncIterator[Catalog]:
    entries = {f"bench/{name}-{n}": task.entry(n) for name, task in TASKS.items() for n in (1, 2)}
    yield Catalog().updated(Policy(), entries)


async def attempts(http: aiohttp.ClientSession, model: str, body: dict[str, Any]) -> Counter[str]:
    async def ask(most: int) -> tuple[bool, str]:
        request = body | {"model": f"{model}-{most}"}
        async with http.post("/v1/chat/completions", json=request) as reply:
            assert reply.status in (200, 422), await reply.text()
            return reply.ok, reply.headers["X-Spyreform-Attempts"]

    # No seed: both attempts would have it, and draw the same numbers.
    is_mended, count = await ask(2)
    if count == "1":
        return Counter()
    is_mended_blindly, _ = await ask(1)
    return Counter(failed=1, informed=is_mended, blind=is_mended_blindly)


async def measure(engine_url: str, model: str, prompts: int) -> None:
    listeners = Listeners(listen("127.0.0.1", 0), listen("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listeners.api.getsockname()[1]}"
    async with (
        local_analyzer(Backend.XGRAMMAR, Whitespace.COMPACT, python=engine_python()) as analyzer,
        running_sidecar(listeners, one_catalog(), analyzer, engine_url) as lifecycle,
        aiohttp.ClientSession(url, timeout=aiohttp.ClientTimeout()) as http,
    ):
        while lifecycle.report().phase is not Phase.READY:
            await asyncio.sleep(0.5)
        print(HEADER)
        for name, task in TASKS.items():
            for temperature in TEMPERATURES:
                chance = random.Random(1)
                texts = [task.prompt(chance) for _ in range(prompts)]
                bodies = [
                    {"messages": [{"role": "user", "content": each}], "temperature": temperature}
                    for each in texts
                ]
                counts = await asyncio.gather(*(attempts(http, f"{model}:{name}", body) for body in bodies))
                total = sum(counts, Counter[str]())
                failed, informed, blind = (total[each] for each in ("failed", "informed", "blind"))
                figure = f"{failed} of {prompts} failed; {informed} mended, and {blind} blindly"
                print(Row(f"{name} at temperature {temperature}", figure), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--prompts", type=int, default=12, help="for each task and temperature")
    parser.add_argument("--model", type=Path, help="a model's folder (default: SmolLM2-135M-Instruct)")
    options = parser.parse_args()
    with start_engine(options.model or smollm_model()) as engine:
        asyncio.run(measure(engine.url, engine.model, options.prompts))


if __name__ == "__main__":
    main()
