"""Large requests and stalled connections all at once, beside a caller of small ones."""

import asyncio
import contextlib
import itertools
import json
import socket
import statistics
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import aiohttp
from yarl import URL

from benchmarks.request_path import contenders
from benchmarks.request_path.traffic import canary_reply, chat
from benchmarks.request_path.workload import TENANTS, TRIAGE, api_key, owner, triage_answer
from benchmarks.table import Row
from spyreform_sidecar.settings import DEFAULT_LIMITS
from tests.scripted_engine import Reply, ScriptedEngine

LARGE_REQUESTS = STALLED_CONNECTIONS = 200
LARGE_BYTES = 6 * 1024 * 1024
LIMIT_MIB = 2048
"""Of the sidecar's container."""
PIECE_BYTES = 64 * 1024
GRACE_SECONDS = 10
SMALL_EVERY_SECONDS = 0.02

_PATH = "/v1/chat/completions"
_SMALL = json.dumps(chat("scripted:triage", "small")).encode()
_LARGE = json.dumps(chat("scripted", "a" * LARGE_BYTES, temperature=0)).encode()
_ENDLESS = json.dumps(chat("scripted", "endless", stream=True)).encode()
_FLOODERS = {"no keys": [], "one tenant": [owner("triage")], "40 tenants": TENANTS}

_Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def floods(folder: Path) -> AsyncIterator[list[Row]]:
    for name, tenants in _FLOODERS.items():
        flood = _Flood(tenants or ["anyone"])
        async with (
            ScriptedEngine(flood.respond, record=False) as engine,
            contenders.sidecar(folder, engine.url, {"triage": TRIAGE}, keyed=bool(tenants)) as sidecar,
            aiohttp.ClientSession(sidecar.url, connector=aiohttp.TCPConnector(limit=0)) as session,
        ):
            rows = await flood.run(sidecar, session)
        yield [row._replace(what=f"Flood, {name}: {row.what}") for row in rows]


class _Flood:
    """The engine answers no large request until each has been refused or has reached it."""

    def __init__(self, tenants: Sequence[str]) -> None:
        self._tenants = itertools.cycle(tenants)
        self._unsettled = LARGE_REQUESTS
        self._settled = asyncio.Event()

    async def run(self, sidecar: contenders.Contender, session: aiohttp.ClientSession) -> list[Row]:
        stalled = [await self._stall(URL(sidecar.url), number) for number in range(STALLED_CONNECTIONS)]
        overdue = time.monotonic() + DEFAULT_LIMITS.stall_seconds + GRACE_SECONDS
        flood = asyncio.gather(*(self._send_large(session) for _ in range(LARGE_REQUESTS)))
        asked = []
        while not flood.done():
            asked.append(asyncio.create_task(_post(session, owner("triage"), _SMALL)))
            await asyncio.sleep(SMALL_EVERY_SECONDS)
        large, small = await flood, await asyncio.gather(*asked)
        await asyncio.sleep(overdue - time.monotonic())
        closed = sum(await asyncio.gather(*map(_was_closed, stalled)))

        peak = sidecar.peak_mib() + sidecar.memory().workers
        served = sum(status == 200 for status, _ in large)
        refusals = [seconds for status, seconds in large if status in (429, 503)]
        answered = [seconds for status, seconds in small if status == 200]
        return [
            Row(
                "peak RSS",
                f"{peak:.0f} MiB, {peak / LIMIT_MIB:.2f} x the limit",
                "0.5 x",
                peak < LIMIT_MIB / 2,
            ),
            Row(
                "large requests",
                f"{served} served, {len(refusals)} got 429 or 503 {_after(refusals)}",
                "no other end",
                served > 0 and served + len(refusals) == LARGE_REQUESTS,
            ),
            Row(
                "small requests",
                f"{len(answered)} of {len(small)} answered {_after(answered)}",
                "all",
                len(answered) == len(small),
            ),
            Row("stalled connections closed", f"{closed} of {len(stalled)}", "all", closed == len(stalled)),
        ]

    async def respond(self, path: str, body: dict[str, Any]) -> Reply:
        if reply := canary_reply(body):
            return reply
        if body.get("stream"):
            return Reply("a" * 1_000_000, token_length=4096)
        if len(body["messages"][0]["content"]) == LARGE_BYTES:
            self._settle_one()
            await self._settled.wait()
        return Reply(triage_answer(120))

    def _settle_one(self) -> None:
        self._unsettled -= 1
        if not self._unsettled:
            self._settled.set()

    async def _send_large(self, session: aiohttp.ClientSession) -> tuple[int, float]:
        status, seconds = await _post(session, next(self._tenants), _LARGE)
        if status != 200:
            self._settle_one()
        return status, seconds

    async def _stall(self, url: URL, number: int) -> _Connection:
        """In turn: in the head, in the body, and in reading a stream."""
        begun = f"POST {_PATH} HTTP/1.1\r\nHost: a\r\nX-Api-Key: {api_key(next(self._tenants))}\r\n".encode()
        rest = (
            b"",
            b"Content-Length: %d\r\n\r\n%b" % (len(_LARGE), _LARGE[:PIECE_BYTES]),
            b"Content-Length: %d\r\n\r\n%b" % (len(_ENDLESS), _ENDLESS),
        )
        # Else the kernel may grow the buffer until the whole answer fits, and nothing has stalled. If it
        # shrank after the handshake, packets would be lost, and the close would wait for their resending.
        connection = socket.socket()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, PIECE_BYTES)
        connection.connect((url.host, url.port))
        reader, writer = await asyncio.open_connection(sock=connection)
        writer.write(begun + rest[number % len(rest)])
        return reader, writer


async def _post(session: aiohttp.ClientSession, tenant: str, body: bytes) -> tuple[int, float]:
    """The status, or 0 for a broken connection, and the seconds until it came."""

    async def pieces() -> AsyncIterator[bytes]:
        for start in range(0, len(body), PIECE_BYTES):
            yield body[start : start + PIECE_BYTES]

    headers = {"Authorization": f"Bearer {api_key(tenant)}", "Content-Length": str(len(body))}
    started, status = time.monotonic(), 0
    with contextlib.suppress(aiohttp.ClientError):
        async with session.post(_PATH, data=pieces(), headers=headers) as reply:
            await reply.read()
            status = reply.status
    return status, time.monotonic() - started


async def _was_closed(connection: _Connection) -> bool:
    reader, writer = connection
    try:
        with contextlib.suppress(ConnectionResetError):
            await asyncio.wait_for(reader.read(), GRACE_SECONDS)
    except TimeoutError:
        return False
    finally:
        writer.close()
    return True


def _after(seconds: list[float]) -> str:
    return f"(median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s)" if seconds else ""
