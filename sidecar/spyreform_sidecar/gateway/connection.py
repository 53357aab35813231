"""The client's side: a connection that is closed if the client stalls, and one request on it."""

import asyncio
import random
import re
import socket
from functools import partial
from typing import Any, Protocol

import h11
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.settings import Limits

MIN_BYTES_A_SECOND = 16 * 1024
"""A sender may fall behind this rate by `stall_seconds`, so a trickle counts as a stall."""
WRITE_BYTES = 64 * 1024
"""What a reader must take in `stall_seconds`, once it is behind."""

PEER = "peer"
"""Where the ASGI scope's state has the `Peer`."""

_TRACE_HEADERS = {
    *(b"traceparent", b"tracestate", b"baggage"),
    *(b"b3", b"x-b3-traceid", b"x-b3-spanid", b"x-b3-parentspanid", b"x-b3-sampled", b"x-b3-flags"),
}
_REQUEST_ID = re.compile(rb"[\w.:-]{1,128}")
_PRINTABLE = re.compile(rb"[ -~]*")


def server_options(limits: Limits) -> dict[str, Any]:
    """How uvicorn is to serve the gateway."""
    return {
        # h11 exists on every platform that Spyre does, and limits the size of headers.
        "http": partial(Connection, limits.stall_seconds),
        "ws": "none",
        "proxy_headers": False,
        "server_header": False,
        # Longer than clients and load balancers keep an idle connection, so that they close it first.
        "timeout_keep_alive": 620,
    }


class Peer(Protocol):
    """What a request needs of its connection, beyond what ASGI gives."""

    interrupted: asyncio.Future[ApiError | None]
    """The error to answer with, or None if the client is gone. To wait for `receive` would cost a task."""

    def abort(self) -> None: ...

    def is_behind(self) -> bool:
        """Whether a write would wait for the client."""

    def hold_head(self) -> None:
        """Has the answer's head go out together with its body."""

    def close_after_answer(self) -> None: ...


class _HeadHolder:
    """Stands in for one answer's transport. A second packet costs about as much as checking the answer."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def close(self) -> None:
        self._transport.close()


class Connection(H11Protocol):
    """uvicorn times out only a connection that is idle after an answer."""

    _sender_timer: asyncio.TimerHandle | None = None
    _reader_timer: asyncio.TimerHandle | None = None

    def __init__(self, stall_seconds: float, **options: Any) -> None:
        super().__init__(**options)
        self._stall_seconds = stall_seconds

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        connection = transport.get_extra_info("socket")
        # asyncio leaves Nagle's algorithm on for a listener from `socket.create_server`. The body of
        # every answer would then wait 40 ms for the client to acknowledge its headers.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Else megabytes would queue up for a reader that has stopped, before anything showed it.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, WRITE_BYTES)
        transport.set_write_buffer_limits(0)
        self.interrupted: asyncio.Future[ApiError | None] = self.loop.create_future()
        self.app_state = {PEER: self}
        super().connection_made(transport)
        self._expect_more(0)

    def connection_lost(self, exc: Exception | None) -> None:
        # First, so that a handler that waits to write is cancelled before uvicorn wakes it.
        if not self.interrupted.done():
            self.interrupted.set_result(None)
        super().connection_lost(exc)
        for timer in (self._sender_timer, self._reader_timer):
            if timer:
                timer.cancel()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        state = self.conn.their_state
        if state is h11.SEND_BODY or (state is h11.IDLE and self.conn.trailing_data[0]):
            self._expect_more(len(data))
            return
        if self._sender_timer:
            self._sender_timer.cancel()
            self._sender_timer = None
        if state is h11.IDLE:  # The rest of a body that was refused has come.
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )

    def on_response_complete(self) -> None:
        self.cycle.body = bytearray()  # Of a refused upload, which would stay until the next request.
        super().on_response_complete()
        if self.conn.their_state is h11.SEND_BODY:  # Also that of a pipelined request.
            self._expect_more(0)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._reader_timer = self.loop.call_later(self._stall_seconds, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._reader_timer:
            self._reader_timer.cancel()

    def abort(self) -> None:
        self.transport.abort()

    def is_behind(self) -> bool:
        return self.flow.write_paused

    def close_after_answer(self) -> None:
        self.cycle.keep_alive = False

    def hold_head(self) -> None:
        self.cycle.transport = _HeadHolder(self.transport)  # type: ignore[assignment]

    def _expect_more(self, received: int) -> None:
        deadline = self.loop.time() + self._stall_seconds
        if self._sender_timer:
            deadline = min(deadline, self._sender_timer.when() + received / MIN_BYTES_A_SECOND)
            self._sender_timer.cancel()
        self._sender_timer = self.loop.call_at(deadline, self._give_up_on_sender)

    def _give_up_on_sender(self) -> None:
        if self.cycle is None or self.cycle.response_started or self.interrupted.done():
            self.transport.abort()
            return
        self.cycle.keep_alive = False
        message = f"The body stopped coming, or came at less than {MIN_BYTES_A_SECOND} bytes a second."
        self.interrupted.set_result(ApiError(408, "request_timeout", message))


class Exchange:
    """Until it is closed, a client that hangs up or stalls cancels the task that made it."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self.request_headers: dict[bytes, bytes] = dict(scope["headers"])
        given_id = self.request_headers.get(b"x-request-id", b"")
        self.request_id = given_id.decode() if _REQUEST_ID.fullmatch(given_id) else random.randbytes(16).hex()
        self.headers = [(b"x-request-id", self.request_id.encode())]
        """Sent with the answer, whatever it turns out to be."""
        self._revised_headers: dict[bytes, bytes] = {}
        self.speaks_anthropic: bool = (
            scope["path"].startswith("/v1/messages") or b"anthropic-version" in self.request_headers
        )
        if self.speaks_anthropic:
            self.headers.append((b"request-id", self.request_id.encode()))
        self.status: int | None = None
        """Set once the answer has begun."""
        self.hung_up = False
        self.stalled: ApiError | None = None
        """What to tell a client that stopped sending."""
        self.answered = False
        self._handler = asyncio.current_task()
        self.peer: Peer = scope["state"][PEER]
        self.peer.interrupted.add_done_callback(self._interrupt)

    @property
    def came_through_proxy(self) -> bool:
        return b"x-forwarded-for" in self.request_headers or b"forwarded" in self.request_headers

    def set_headers(self, *headers: tuple[bytes, bytes]) -> None:
        """Such as may change until the answer begins."""
        self._revised_headers.update(headers)

    def forwarded_headers(self) -> dict[str, str]:
        """An allow-list: credentials stay here, and vLLM takes priority and routing orders from headers."""
        headers = {"X-Request-Id": self.request_id}
        for name in _TRACE_HEADERS.intersection(self.request_headers):
            if _PRINTABLE.fullmatch(value := self.request_headers[name]):
                headers[name.decode()] = value.decode()
        return headers

    async def receive(self) -> tuple[bytes, bool]:
        """The next part of the body, and whether more follows."""
        message = await self._receive()
        if message["type"] == "http.disconnect":
            self.hung_up = True
            raise asyncio.CancelledError
        return message["body"], message.get("more_body", False)

    def close(self) -> None:
        self.peer.interrupted.remove_done_callback(self._interrupt)

    async def abort(self) -> None:
        """Ends an answer that has no way left to say that it failed."""
        self.close()
        self.answered = True
        self.peer.abort()
        await asyncio.shield(self.peer.interrupted)  # Else uvicorn would log an unfinished answer as our bug.

    def _interrupt(self, interrupted: asyncio.Future[ApiError | None]) -> None:
        """Cancelling the handler closes its connection to the engine, which frees the engine's slot."""
        if self._handler and not self.answered:
            self.stalled = interrupted.result()
            self.hung_up = self.stalled is None
            self._handler.cancel()

    async def respond(self, status: int, body: bytes, content_type: str = "application/json") -> None:
        self.headers.append((b"content-length", b"%d" % len(body)))
        self.peer.hold_head()
        await self.begin(status, content_type)
        await self.end(body)

    async def begin(self, status: int, content_type: str) -> None:
        self.status = status
        self.headers += (*self._revised_headers.items(), (b"content-type", content_type.encode()))
        await self._send({"type": "http.response.start", "status": status, "headers": self.headers})

    async def write(self, data: bytes) -> None:
        """Waits while the client is behind. In pieces, so that one that reads slowly shows progress."""
        for start in range(0, len(data), WRITE_BYTES):
            await self.write_at_once(data[start : start + WRITE_BYTES])

    async def write_at_once(self, data: bytes) -> None:
        """Waits only if the client is behind already. It then has `stall_seconds` to take all of this."""
        await self._send({"type": "http.response.body", "body": data, "more_body": True})

    async def end(self, data: bytes) -> None:
        if len(data) > WRITE_BYTES:
            await self.write(data)
            data = b""
        self.answered = True
        await self._send({"type": "http.response.body", "body": data})
