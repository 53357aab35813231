"""One request and its answer, as the stages see them."""

import asyncio
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import cast

from aiohttp import HttpVersion11, web
from aiohttp.http import StreamWriter

from spyreform_sidecar.gateway.connection import SERVER_NAME, WRITE_BYTES, UploadError

_TRACE_HEADERS = (
    *("traceparent", "tracestate", "baggage"),
    *("b3", "x-b3-traceid", "x-b3-spanid", "x-b3-parentspanid", "x-b3-sampled", "x-b3-flags"),
)
_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_PRINTABLE = re.compile(r"[ -~]*")


class Exchange(ABC):
    def __init__(self, request_headers: Mapping[str, str]) -> None:
        self.request_headers = request_headers
        given_id = request_headers.get("x-request-id", "")
        self.request_id = given_id if _REQUEST_ID.fullmatch(given_id) else random.randbytes(16).hex()
        self.headers = {"x-request-id": self.request_id, "server": SERVER_NAME}
        """Sent with the answer, whatever it turns out to be."""
        self.status: int | None = None
        """Set once the answer has begun."""
        self.answered = False

    @property
    def hung_up(self) -> bool:
        return False

    @property
    def is_behind(self) -> bool:
        """Whether a write would wait for the client."""
        return False

    def forwarded_headers(self) -> dict[str, str]:
        """An allow-list: credentials stay here, and vLLM takes priority and routing orders from headers."""
        headers = {"X-Request-Id": self.request_id}
        for name in filter(self.request_headers.__contains__, _TRACE_HEADERS):
            if _PRINTABLE.fullmatch(value := self.request_headers[name]):
                headers[name] = value
        return headers

    async def respond(self, status: int, body: bytes, content_type: str = "application/json") -> None:
        self.headers["content-length"] = str(len(body))
        await self.begin(status, content_type)
        await self.end(body)

    async def begin(self, status: int, content_type: str) -> None:
        self.status, self.headers["content-type"] = status, content_type

    async def write(self, data: bytes) -> None:
        """Waits while the client is behind. In pieces, so that one that reads slowly shows progress."""
        for start in range(0, len(data), WRITE_BYTES):
            await self.write_at_once(data[start : start + WRITE_BYTES])

    @abstractmethod
    async def write_at_once(self, data: bytes) -> None:
        """Waits only if the client is behind already. It then has `stall_seconds` to take all of this."""

    async def end(self, data: bytes) -> None:
        await self.write(data)
        self.answered = True

    def abort(self) -> None:
        """Ends an answer that has no way left to say that it failed."""
        self.answered = True


class HttpExchange(Exchange):
    _response: web.StreamResponse

    def __init__(self, request: web.BaseRequest) -> None:
        super().__init__(request.headers)
        self._request = request
        self._writer = cast(StreamWriter, request.writer)
        self.path = request.path
        self.speaks_anthropic = self.path.startswith("/v1/messages") or "anthropic-version" in request.headers
        if self.speaks_anthropic:
            self.headers["request-id"] = self.request_id
        self.keep_alive = True

    @property
    def came_through_proxy(self) -> bool:
        return "x-forwarded-for" in self.request_headers or "forwarded" in self.request_headers

    @property
    def hung_up(self) -> bool:
        return (transport := self._request.transport) is None or transport.is_closing()

    @property
    def is_behind(self) -> bool:
        return self._request.protocol.writing_paused

    async def ask_for_body(self) -> None:
        """curl and others hold a large body back until they are told to go on."""
        expects = self.request_headers.get("expect", "").lower() == "100-continue"
        if expects and self._request.version >= HttpVersion11:
            await self.write_at_once(b"HTTP/1.1 100 Continue\r\n\r\n")

    async def receive(self) -> tuple[bytes, bool]:
        """The next part of the body, and whether more follows. Raises ApiError."""
        body = self._request.content
        try:
            return await body.readany(), not body.at_eof()
        except UploadError as error:
            raise error.refusal from None
        except OSError:
            raise asyncio.CancelledError from None

    async def respond(self, status: int, body: bytes, content_type: str = "application/json") -> None:
        if len(body) > WRITE_BYTES:
            await super().respond(status, body, content_type)
            return
        # Head and body then go out in one packet. A second costs about as much as checking the answer.
        self.status, self.headers["content-type"], self.answered = status, content_type, True
        self._response = web.Response(body=body, status=status, headers=self.headers)

    async def begin(self, status: int, content_type: str) -> None:
        await super().begin(status, content_type)
        self._response = web.StreamResponse(status=status, headers=self.headers)
        # Before HTTP/1.1, only the end of the connection shows where a stream ends.
        if not self.keep_alive or self._request.version < HttpVersion11:
            self._response.force_close()
        self._require_client()
        await self._response.prepare(self._request)

    async def write_at_once(self, data: bytes) -> None:
        if self.is_behind:
            await self._writer.drain()
        self._require_client()
        await self._writer.write(data, drain=False)

    def abort(self) -> None:
        super().abort()
        if transport := self._request.transport:
            transport.abort()

    def response(self) -> web.StreamResponse:
        """For the handler to return. The server sends what is left of it."""
        # A refused body must not stay in memory while its connection is idle.
        if (body := self._request.content).is_eof() and not body.exception():
            body.read_nowait()
        if not (self.keep_alive and body.at_eof()):
            self._response.force_close()
        return self._response

    def _require_client(self) -> None:
        """The server is about to cancel the handler. Until then, a write fails as if the engine were gone."""
        if self.hung_up:
            raise asyncio.CancelledError
