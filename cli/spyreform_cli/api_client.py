"""Talks to a server that has OpenAI's API, and names the cause when that fails."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

import aiohttp
import typer

from spyreform.documents import compact_json
from spyreform_cli.errors import CliError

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


def is_url(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def require_url(address: str) -> None:
    if not is_url(address):
        raise CliError(f"{address} is not a URL. Begin it with http:// or https://.")


def open_session(timeout: int) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=timeout)
    )


class ApiClient:
    expected = "a Spyreform deployment"

    def __init__(self, session: aiohttp.ClientSession, url: str, api_key: str | None) -> None:
        self._session = session
        self.url = f"{url.rstrip('/').removesuffix('/v1')}/v1"
        # A key that was read from a file often ends in a line break.
        key = (api_key or "").strip()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    async def model(self) -> str:
        match await self.get("/models"):
            case {"data": [{"id": str(name)}, *_]}:
                return name
        raise ServerError(f"{self.url}/models lists no model. Is it {self.expected}?")

    async def schema(self, reference: str) -> dict[str, Any]:
        return await self.get(f"/schemas/{quote(reference, safe='/@')}")

    async def get(self, path: str) -> dict[str, Any]:
        reply = await self.send("GET", path)
        if reply.status != 200 or not reply.body:
            raise self.failure(path, reply)
        return reply.body

    def failure(self, path: str, reply: ApiReply) -> ServerError:
        hint = "" if reply.error or reply.status > 500 else f" Is it {self.expected}?"
        if reply.status in (401, 403):
            hint = " Check --api-key, or SPYREFORM_API_KEY."
        return ServerError(f"{self.url}{path} answers {reply.refusal}{hint}", reply.error.get("code"))

    async def send(self, method: str, path: str, body: Any = None) -> ApiReply:
        """Raises ServerError if there is no reply."""
        url = self.url + path
        # Not `json=`, which cannot write a schema's exact numbers.
        data = None if body is None else compact_json(body).encode(errors="backslashreplace")
        headers = self._headers | ({"Content-Type": "application/json"} if data else {})
        try:
            async with self._session.request(method, url, data=data, headers=headers) as reply:
                return ApiReply(reply.status, reply.headers, await reply.read())
        except TimeoutError as error:
            raise NoReplyError(f"{url} did not answer within --timeout.") from error
        except (aiohttp.ClientConnectorError, ValueError) as error:
            raise ServerError(f"Cannot reach {url}: {error}") from error
        except aiohttp.ClientError as error:
            raise NoReplyError(f"{url} gave no whole reply: {error}") from error
