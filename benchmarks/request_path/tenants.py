"""What a request costs with a service account's token, with slots to spare and through a full queue."""

import contextlib
import itertools
from pathlib import Path
from typing import Any

from benchmarks.request_path import contenders
from benchmarks.request_path.contenders import Contender
from benchmarks.request_path.measurements import REQUESTS_A_ROUND, Load, Rounds
from benchmarks.request_path.traffic import Traffic, chat
from benchmarks.request_path.workload import TRIAGE, triage_answer
from benchmarks.table import Row
from spyreform.catalog import Catalog, Entry, SchemaVersion
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.documents import compact_json
from spyreform.verdict import Policy
from tests.harness.tokens import Signer, access_for

MANY = 1000
SLOTS = 4


async def tenant_cost(traffic: Traffic, folder: Path, bare: Contender, rounds: int) -> list[Row]:
    signer = Signer("RS256")
    tenants = [f"tenant-{number}" for number in range(MANY)]
    tokens = [signer.token(tenant) for tenant in tenants]
    version = SchemaVersion.of(Definition(constraint=Constraint(kind=Kind.JSON, text=compact_json(TRIAGE))))
    body = chat("scripted:triage", triage_answer(120))

    def load(contender: Contender, count: int, requests: int = REQUESTS_A_ROUND) -> Load:
        callers = itertools.cycle(tokens[:count])

        async def send(url: str, body: dict[str, Any]) -> bool:
            return await traffic.delivered(url, body, next(callers))

        return Load(contender, send, body, requests)

    loads = {"bare": load(bare, 1)}
    async with contextlib.AsyncExitStack() as running:
        for name, count, slots in (("free slots", 1, 32), ("one tenant", 1, SLOTS), ("many", MANY, SLOTS)):
            entries = {f"{tenant}/triage": Entry(candidate=version) for tenant in tenants[:count]}
            catalog = Catalog().updated(Policy(), entries, access_for(signer, tenants=tenants[:count]))
            flags = ("--service-accounts", f"--slots={slots}")
            starting = contenders.sidecar_of(folder, traffic.engine_url, catalog.files, flags)
            sidecar = await running.enter_async_context(starting)
            await load(sidecar, count, MANY).microseconds()  # A token is verified only when it is new.
            loads[name] = load(sidecar, count)
        at_once = await Rounds.of(
            {name: loads[name] for name in ("bare", "free slots", "one tenant")}, rounds
        )
        with traffic.engine_slots(SLOTS):
            in_turn = await Rounds.of({name: loads[name] for name in ("bare", "one tenant", "many")}, rounds)
    return [
        at_once.row("Request: with a token, 32 slots", "free slots", "bare", 1.5),
        at_once.row("Request: with a token, a queue that only the sidecar has", "one tenant", "bare"),
        in_turn.row("Request: bare proxy, an engine of 4 slots", "bare"),
        in_turn.row("Request: with a token and the queue, that engine", "one tenant", "bare", 1.5),
        in_turn.row("Request: the same, from 1,000 tenants", "many", "one tenant", 1.1),
    ]
