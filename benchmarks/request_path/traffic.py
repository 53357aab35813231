"""Both ends of the load: clients, and a scripted engine that answers each with the text of its prompt."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

import aiohttp
from aiohttp import web

from benchmarks.request_path.workload import api_key, owner
from spyreform_sidecar.readiness.canary import ROUTE_CANARY
from tests.scripted_engine import Reply, ScriptedEngine

CONNECTIONS = 16
ANSWER_SECONDS = 0.01
"""Long enough that the engine's slots set the pace, and not the proxy."""
TOKEN_LENGTH = Reply.token_length

Job = TypeVar("Job")
Result = TypeVar("Result")


def chat(model: str, answer: str, **fields: Any) -> dict[str, Any]:
    return {"model": model, "messages": [{"role": "user", "content": answer}], **fields}


def canary_reply(body: dict[str, Any]) -> Reply | None:
    """For a sidecar's own requests, by which it proves and warms the engine."""
    if "prompt" not in body and "max_tokens" not in body and "max_output_tokens" not in body:
        return None
    return Reply(ROUTE_CANARY if ROUTE_CANARY in str(body) else "zq123xj")


class Traffic:
    def __init__(self, engine: ScriptedEngine, session: aiohttp.ClientSession) -> None:
        self.engine_url = engine.url
        self.session = session
        self._engine = engine
        self._numbers = itertools.count()
        self._tokens_read: dict[str, asyncio.Semaphore] = {}
        engine.responder = self._echo
        engine.before_event = self._wait_for_reader

    async def delivered(self, url: str, body: dict[str, Any], token: str = "") -> bool:
        """Whether the client is left believing that it has a good answer."""
        async with self._post(url, body, token) as reply:
            content = await reply.read()
            if reply.status not in (200, 404, 422):
                raise RuntimeError(f"{url} answered {reply.status}: {content[:500]!r}")
            return reply.status == 200 and b'data: {"type": "error"' not in content

    async def paced(self, url: str, body: dict[str, Any]) -> bool:
        """A stream in which each token waits for the last to arrive, as when a model is the slow part."""
        user = str(next(self._numbers))
        tokens_read = self._tokens_read[user] = asyncio.Semaphore(1)
        line = b""
        async with self._post(url, body | {"user": user}) as reply:
            async for received in reply.content:
                if received.strip():
                    line = received
                    if b'"role"' not in line:
                        tokens_read.release()
                    if b'"error"' in line:
                        break
        del self._tokens_read[user]
        return line.startswith(b"data: [DONE]")

    @contextlib.contextmanager
    def engine_slots(self, count: int) -> Iterator[None]:
        """Has the engine work on only so many answers at once, as a real one does."""
        slots = asyncio.Semaphore(count)

        async def in_turn(path: str, body: dict[str, Any]) -> Reply:
            async with slots:
                await asyncio.sleep(ANSWER_SECONDS)
                return await self._echo(path, body)

        self._engine.responder = in_turn
        try:
            yield
        finally:
            self._engine.responder = self._echo

    def _post(
        self, url: str, body: dict[str, Any], token: str = ""
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        headers = {"Authorization": f"Bearer {token or api_key(owner(body['model'].rpartition(':')[2]))}"}
        return self.session.post(f"{url}/v1/chat/completions", json=body, headers=headers)

    async def _echo(self, path: str, body: dict[str, Any]) -> Reply:
        return canary_reply(body) or Reply(body["messages"][0]["content"])

    async def _wait_for_reader(self, request: web.Request, number: int) -> None:
        body = request.get(_BODY) or request.setdefault(_BODY, await request.json())
        # The first event has no token, and the last ones are held back.
        if "user" in body and 1 <= number <= len(body["messages"][0]["content"]) // TOKEN_LENGTH:
            await self._tokens_read[body["user"]].acquire()


_BODY = web.RequestKey("body", dict)


@contextlib.asynccontextmanager
async def running_traffic() -> AsyncIterator[Traffic]:
    timeout = aiohttp.ClientTimeout(total=120)
    async with ScriptedEngine(record=False) as engine, aiohttp.ClientSession(timeout=timeout) as session:
        yield Traffic(engine, session)


async def concurrently(
    work: Callable[[Job], Awaitable[Result]], jobs: Iterable[Job], connections: int = CONNECTIONS
) -> list[Result]:
    """The results, in no particular order."""
    remaining = iter(jobs)

    async def connection() -> list[Result]:
        return [await work(job) for job in remaining]

    return list(itertools.chain(*await asyncio.gather(*(connection() for _ in range(connections)))))
