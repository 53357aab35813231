"""Every call to vLLM: the requests that the gateway relays, and the sidecar's own."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Self

import aiohttp
from prometheus_client.parser import text_string_to_metric_families
from yarl import URL

from spyreform.verdict import EngineConstraint
from spyreform_sidecar.engine.traffic import Traffic
from spyreform_sidecar.settings import DEFAULT_TIMING, Timing

IDLE_SECONDS = 3
"""vLLM closes a connection that is idle for 5 s, and a request sent at that moment would be lost."""
QUERY_TIMEOUT = aiohttp.ClientTimeout(total=10)
# No model says this unprompted.
CANARY_END = "xj"
CANARY = f"zq[0-9]{{3}}{CANARY_END}"

_START_TIME = "process_start_time_seconds"
_TOKEN_COUNTERS = ("vllm:prompt_tokens_total", "vllm:generation_tokens_total")

EngineRequest = contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]


class EngineError(Exception):
    """The engine answered with an error, or dropped the connection before it answered (status None)."""

    def __init__(self, status: int | None, message: str) -> None:
        super().__init__(message)
        self.status = status


class EngineClient:
    """Methods raise aiohttp.ClientConnectorError if nothing is listening.

    Paths come from our own constants and never from a request, so no spelling reaches another route.
    """

    def __init__(self, url: str, timing: Timing = DEFAULT_TIMING) -> None:
        self.traffic = Traffic()
        self._url = cache(lambda path: URL(url.rstrip("/") + path))
        self._poll_seconds = timing.engine_poll
        self._models: list[dict[str, Any]] = []
        # Apart, or a connection that a caller's error has doomed would fail a warm-up or a health check.
        self._session, self._relay_session = _new_session(), _new_session()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()
        await self._relay_session.close()

    async def relay(self, path: str, payload: bytes, headers: Mapping[str, str]) -> aiohttp.ClientResponse:
        """The caller releases the response, with `async with`."""
        url = self._url(path)
        return await self._relay_session.post(url, data=payload, headers=headers, allow_redirects=False)

    def get(self, path: str, query: Sequence[tuple[str, str]] = (), *, check: bool = True) -> EngineRequest:
        """With `check`, an error status raises aiohttp.ClientResponseError."""
        return self._session.get(self._url(path), params=query, timeout=QUERY_TIMEOUT, raise_for_status=check)

    async def metrics(self, *names: str) -> str:
        """These series, in Prometheus's text format."""
        async with self.get("/metrics", [("name[]", name) for name in names]) as response:
            return await response.text()

    async def models(self) -> list[dict[str, Any]]:
        """Asked once for each run: they are among the engine's arguments."""
        if not self._models:
            async with self.get("/v1/models") as response:
                self._models = (await response.json())["data"]
        return self._models

    async def context_length(self) -> int:
        return int((await self.models())[0]["max_model_len"])

    async def generate(self, path: str, body: dict[str, Any]) -> Any:
        """A request of the sidecar's own. Raises EngineError."""
        try:
            body = body | {"model": (await self.models())[0]["id"]}
            async with self._session.post(self._url(path), json=body) as response:
                if not response.ok:
                    raise EngineError(response.status, f"{response.status}: {(await response.text())[:300]}")
                return await response.json()
        except aiohttp.ClientConnectorError:
            raise
        except aiohttp.ClientError as error:
            raise EngineError(None, "the engine dropped the connection") from error

    async def warm(self, constraint: EngineConstraint) -> None:
        request = {"prompt": "x", "max_tokens": 1, "structured_outputs": constraint.structured_outputs()}
        await self.generate("/v1/completions", request)

    async def count_tokens(self, prompt: str) -> int:
        """Raises EngineError."""
        return int((await self.generate("/tokenize", {"prompt": prompt}))["count"])

    async def tokens_processed(self) -> float | None:
        """Grows for as long as the engine works. None if it does not say."""
        try:
            return sum(await self._samples(*_TOKEN_COUNTERS))
        except (aiohttp.ClientError, TimeoutError):
            return None

    async def wait_until_started(self) -> float | None:
        """Returns what tells this run of the engine from the next."""
        self._models = []
        while True:
            with contextlib.suppress(aiohttp.ClientError, TimeoutError):
                run = await self._current_run()
                await self.models()
                return run
            await asyncio.sleep(self._poll_seconds)

    async def wait_until_stopped(self, run: float | None) -> None:
        """A slow answer is not the end of a run: the engine's caches are intact."""
        while True:
            await asyncio.sleep(self._poll_seconds)
            try:
                if await self._current_run() != run:
                    return
            except (TimeoutError, aiohttp.ServerDisconnectedError):
                continue
            except aiohttp.ClientError:
                return

    async def wait_for_token(self) -> None:
        """Until the engine has written one for us, or has refused to."""
        while True:
            try:
                await self.generate("/v1/completions", {"prompt": "x", "max_tokens": 1})
                return
            except EngineError as error:
                if error.status and error.status < 500:
                    return
            except aiohttp.ClientConnectorError:
                pass
            await asyncio.sleep(self._poll_seconds)

    async def _current_run(self) -> float | None:
        async with self.get("/health"):
            return next(iter(await self._samples(_START_TIME)), None)

    async def _samples(self, *names: str) -> list[float]:
        families = text_string_to_metric_families(await self.metrics(*names))
        return [sample.value for family in families for sample in family.samples if sample.name in names]


def _new_session() -> aiohttp.ClientSession:
    """No limit on connections or time: the engine has its own queue, and the caller sets the deadline."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS),
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        middlewares=[_again_if_dropped],
        headers={"Content-Type": "application/json", "Accept-Encoding": "identity"},
    )


async def _again_if_dropped(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """vLLM 0.24 closes a connection after an error, unannounced, and the next request may be on it."""
    try:
        return await send(request)
    except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError):
        return await send(request)
