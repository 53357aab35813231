"""Runs the measurements and prints a table. The exit code is 1 if a target is missed."""

import argparse
import asyncio
import contextlib
import itertools
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from benchmarks.request_path import contenders, measurements
from benchmarks.request_path.flood import floods
from benchmarks.request_path.tenants import tenant_cost
from benchmarks.request_path.traffic import running_traffic
from benchmarks.request_path.workload import INVOICE, TRIAGE, catalog, read_samples
from benchmarks.table import HEADER, Row

PARTS = ("requests", "tenants", "chunks", "accuracy", "memory", "flood")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.request_path", description=__doc__)
    parser.add_argument("--schemas", type=Path, help="JSON lines of schemas with labelled instances")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=15, help="of streams; requests get three times as many")
    parser.add_argument("--soak", type=int, default=200_000, help="requests over which memory must not grow")
    parser.add_argument("--nginx", default=shutil.which("nginx"), help="the program (default: from PATH)")
    parser.add_argument("--litellm", default=shutil.which("litellm"), help="the program (default: from PATH)")
    return asyncio.run(_report(parser.parse_args(arguments)))


async def _report(options: argparse.Namespace) -> int:
    print(f"{os.cpu_count()} CPUs, load average {os.getloadavg()[0]:.1f} at the start\n")
    print(HEADER, flush=True)
    missed = False
    async for rows in _measure(options):
        for row in rows:
            print(row, flush=True)
            missed |= row.met is False
    print(f"\nLoad average {os.getloadavg()[0]:.1f} at the end")
    return int(missed)


async def _measure(options: argparse.Namespace) -> AsyncIterator[list[Row]]:
    with tempfile.TemporaryDirectory(prefix="spyreform-bench-") as folder:
        if set(options.only) - {"flood"}:
            async for rows in _compare(options, Path(folder)):
                yield rows
        if "flood" in options.only:
            async for rows in floods(Path(folder)):
                yield rows


async def _compare(options: argparse.Namespace, folder: Path) -> AsyncIterator[list[Row]]:
    samples = read_samples(options.schemas) if options.schemas else []
    schemas = catalog(samples)
    async with contextlib.AsyncExitStack() as running:
        traffic = await running.enter_async_context(running_traffic())
        place = (folder, traffic.engine_url)
        start = running.enter_async_context
        proxies = {
            "bare": await start(contenders.bare(*place)),
            "sidecar": await start(contenders.sidecar(*place, {"triage": TRIAGE, "invoice": INVOICE})),
            "full sidecar": await start(
                contenders.sidecar(*place, {n: s.schema for n, s in schemas.items()})
            ),
        }
        if options.nginx:
            proxies["nginx"] = await start(contenders.nginx(*place, options.nginx))

        if "requests" in options.only:
            proxies["bare on aiohttp"] = await start(contenders.bare(*place, "aiohttp"))
            if options.litellm:
                proxies["LiteLLM"] = await start(contenders.litellm(*place, options.litellm))
            yield await measurements.request_cost(traffic, proxies, 3 * options.rounds)
        if "tenants" in options.only:
            yield await tenant_cost(traffic, folder, proxies["bare"], 3 * options.rounds)
        if "chunks" in options.only:
            yield await measurements.chunk_cost(traffic, proxies, options.rounds)
        if "accuracy" in options.only and not samples:
            yield [Row("Invalid answers delivered", "not measured: it needs --schemas")]
        elif "accuracy" in options.only:
            first_copies = dict(itertools.islice(schemas.items(), 1, len(samples) + 1))
            yield await measurements.accuracy(traffic, proxies["full sidecar"], first_copies)
        if "memory" in options.only:
            yield await measurements.memory(traffic, proxies["full sidecar"], schemas, options.soak)
