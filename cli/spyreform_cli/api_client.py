"""Talks to a server that has OpenAI's API, and names the cause when that fails."""

import asyncio
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, Self
from urllib.parse import quote

import aiohttp
import typer

from spyreform.documents import compact_json
from spyreform_cli.errors import CliError
from spyreform_cli.terminal import tell

ApiKeyFlag = Annotated[str | None, typer.Option(envvar="SPYREFORM_API_KEY", help="A tenant's key.")]
TimeoutFlag = Annotated[int, typer.Option(min=1, help="Seconds to wait for one answer.")]

CHAT_ROUTE = "/chat/completions"


class ServerError(CliError):
    def __init__(self, message: str, code: object = None) -> None:
        """`code` is the server's own, if it gave one."""
        super().__init__(message)
        self.code = code


class NoReplyError(ServerError):
    """The server took the request, and then hung up or stayed silent."""


@dataclass(frozen=True)
class ApiReply:
    status: int
    headers: Mapping[str, str]
    content: bytes

    @property
    def body(self) -> dict[str, Any]:
        """Empty unless it is a JSON object."""
        try:
            body = json.loads(self.content)
        except (ValueError, RecursionError):
            return {}
        return body if isinstance(body, dict) else {}

    @property
    def error(self) -> dict[str, Any]:
        error = self.body.get("error")
        return error if isinstance(error, dict) else {}

    @property
    def refusal(self) -> str:
        message = self.error.get("message") or " ".join(self.content.decode(errors="replace").split())[:200]
        return f"{self.status}: {message or 'no reason is given.'}"

    @property
    def retry_after(self) -> float | None:
        """The seconds to wait. The header holds either seconds or a date."""
        header = self.headers.get("Retry-After", "")
        with suppress(ValueError):
            return max(0.0, float(header))
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(header)
            return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
        return None


@dataclass(frozen=True)
class RetryPolicy:
    statuses: tuple[int, ...] = (408, 429, 500, 502, 503, 504)
    """The replies that are worth another try."""
    pauses: tuple[float, ...] = (0.25, 1.0)
    """The seconds before each retry after a transient fault, such as a pod's replacement."""
    max_refusals: int = 20
    """How often one request is sent again after a reply with Retry-After."""


NO_RETRIES = RetryPolicy(statuses=(), pauses=())


def is_url(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def require_url(address: str) -> None:
    if not is_url(address):
        raise CliError(f"{address} is not a URL. Begin it with http:// or https://.")


class ApiClient:
    """It can send within `async with`."""

    def __init__(
        self,
        url: str,
        api_key: str | None,
        timeout: int,
        *,
        retries: RetryPolicy = NO_RETRIES,
        expected: str = "a Spyreform deployment",
    ) -> None:
        """`expected` says what the server should be, for the messages about one that is not."""
        self.url = f"{url.rstrip('/').removesuffix('/v1')}/v1"
        # A key that was read from a file often ends in a line break.
        key = (api_key or "").strip()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._timeout = timeout
        self._retries = retries
        self._expected = expected
        self._in_flight = 0
        self._told: set[int] = set()

    async def __aenter__(self) -> Self:
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=self._timeout)
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.session.close()

    async def model(self) -> str:
        match await self.get("/models"):
            case {"data": [{"id": str(name)}, *_]}:
                return name
        raise ServerError(f"{self.url}/models lists no model. Is it {self._expected}?")

    async def schema(self, reference: str) -> dict[str, Any]:
        return await self.get(f"/schemas/{quote(reference, safe='/@')}")

    async def get(self, path: str) -> dict[str, Any]:
        reply = await self.send("GET", path)
        if reply.status != 200 or not reply.body:
            raise self.failure(path, reply)
        return reply.body

    def failure(self, path: str, reply: ApiReply) -> ServerError:
        hint = "" if reply.error or reply.status > 500 else f" Is it {self._expected}?"
        if reply.status in (401, 403):
            hint = " Check --api-key, or SPYREFORM_API_KEY."
        return ServerError(f"{self.url}{path} answers {reply.refusal}{hint}", reply.error.get("code"))

    async def send(self, method: str, path: str, body: Any = None) -> ApiReply:
        """Raises ServerError if there is no reply."""
        policy = self._retries
        pauses, refusals, waited = iter(policy.pauses), 0, 0.0
        while True:
            try:
                reply = await self._send_once(method, path, body)
            except NoReplyError as error:
                if isinstance(error.__cause__, TimeoutError) or (pause := next(pauses, None)) is None:
                    raise
            else:
                if reply.status not in policy.statuses:
                    return reply
                if (pause := reply.retry_after) is None:
                    pause = next(pauses, None)
                else:
                    # While our other requests fill the tenant's slots, a refusal is to be expected.
                    refusals += not self._in_flight
                if pause is None or refusals > policy.max_refusals or waited + pause > self._timeout:
                    return reply
                if reply.status not in self._told:
                    self._told.add(reply.status)
                    tell(f"Waiting, because {self.url} answers {reply.refusal}")
            await asyncio.sleep(pause)
            # A Retry-After of 0 counts too, or a busy server could be asked for ever.
            waited += max(pause, min(policy.pauses, default=0))

    async def _send_once(self, method: str, path: str, body: Any) -> ApiReply:
        url = self.url + path
        # Not `json=`, which cannot write a schema's exact numbers.
        data = None if body is None else compact_json(body).encode(errors="backslashreplace")
        headers = self._headers | ({"Content-Type": "application/json"} if data else {})
        self._in_flight += 1
        try:
            async with self.session.request(method, url, data=data, headers=headers) as reply:
                return ApiReply(reply.status, reply.headers, await reply.read())
        except TimeoutError as error:
            raise NoReplyError(f"{url} did not answer within --timeout.") from error
        except (aiohttp.ClientConnectorError, ValueError) as error:
            raise ServerError(f"Cannot reach {url}: {error}") from error
        except aiohttp.ClientError as error:
            raise NoReplyError(f"{url} gave no whole reply: {error}") from error
        finally:
            self._in_flight -= 1
