"""The API port's HTTP server, which closes the connection of a client that stalls.

It is aiohttp's and not uvicorn, whose only parser for IBM Z costs as much as all of the gateway's own work.
"""

import asyncio
import contextlib
import re
import socket
from collections.abc import AsyncIterator, Awaitable, Callable

from aiohttp import EMPTY_PAYLOAD, StreamReader, web
from aiohttp.http import HttpProcessingError

from spyreform_sidecar.gateway.errors import ApiError

MAX_HEAD_BYTES = 64 * 1024
MAX_HEADERS = 256
MIN_BYTES_A_SECOND = 16 * 1024
"""A sender may fall behind this rate by `stall_seconds`, so a trickle counts as a stall."""
WRITE_BYTES = 64 * 1024
"""What a reader must take in `stall_seconds`, once it is behind."""
IDLE_SECONDS = 620
"""Longer than clients and load balancers keep an idle connection, so that they close it first."""
SHUTDOWN_SECONDS = 5
SERVER_NAME = "spyreform"

_REPEATED_HEADERS = re.compile(rb"\n(?i:u(?=ser-agent:)|c(?=ontent-type:))")
_END_OF_HEAD = re.compile(rb"\n\r?\n")

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class UploadError(TimeoutError):
    """The rest of a body will not come. While it drops a refused one, aiohttp logs any other exception."""

    def __init__(self, refusal: ApiError) -> None:
        self.refusal = refusal


class ApiServer(web.Server):
    """A client that hangs up cancels its handler, which closes the connection to the engine in turn."""

    def __init__(self, handler: Handler, stall_seconds: float) -> None:
        super().__init__(handler, handler_cancellation=True)
        self._stall_seconds = stall_seconds

    def __call__(self) -> web.RequestHandler:
        return _Connection(self, self._stall_seconds)

    @contextlib.asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        server = await asyncio.get_running_loop().create_server(self, sock=listener, backlog=socket.SOMAXCONN)
        try:
            yield
        finally:
            server.close()
            self.close_connections()
            # aiohttp's own shutdown would drop the rest of an upload, and wait twice as long.
            tasks = [each.task for each in self.connections if isinstance(each, _Connection)]
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), SHUTDOWN_SECONDS)

    def close_connections(self) -> None:
        """Idle ones now, and the others when their answer ends."""
        self.pre_shutdown()


class _Connection(web.RequestHandler):
    """aiohttp times out only a connection that is idle."""

    def __init__(self, server: ApiServer, stall_seconds: float) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            keepalive_timeout=IDLE_SECONDS,
            # The rest of a refused upload is read and dropped, since many clients read nothing before that.
            lingering_time=IDLE_SECONDS,
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
            read_bufsize=WRITE_BYTES,
            max_line_size=MAX_HEAD_BYTES,
            max_field_size=MAX_HEAD_BYTES,
            max_headers=MAX_HEADERS,
        )
        self._stall_seconds = stall_seconds
        self._body: StreamReader = EMPTY_PAYLOAD
        """Of the last request whose head has come."""
        self._head_bytes = 0
        """Of the next one."""
        self._sender_timer: asyncio.TimerHandle | None = None
        self._reader_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        # Else megabytes would queue up for a reader that has stopped, before anything showed it.
        connection = transport.get_extra_info("socket")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, WRITE_BYTES)
        transport.set_write_buffer_limits(0)
        super().connection_made(transport)
        assert self._task_handler
        self.task, self._abort = self._task_handler, transport.abort
        # aiohttp leaves the connection open if this fails, as it does on some odd URLs.
        self.task.add_done_callback(self._close_after)
        self._expect_more(0)

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        for timer in (self._sender_timer, self._reader_timer):
            if timer:
                timer.cancel()

    def data_received(self, data: bytes) -> None:
        in_head, queued = self._body.is_eof(), len(self._messages)
        super().data_received(_rename_repeated_headers(data) if in_head else data)
        if self._upgraded:  # To a WebSocket. aiohttp would parse what follows elsewhere, with no timer.
            super().close()
        if len(self._messages) > queued:
            if not self._body.is_eof():  # The new message is the parser's refusal of this one.
                self._body.set_exception(UploadError(_invalid_http()))
            self._body, self._head_bytes = self._messages[-1][1], 0
        elif in_head:
            self._head_bytes += len(data)
        if self._head_bytes > MAX_HEAD_BYTES:
            # aiohttp limits only each header. No head has this byte, so the parser refuses it.
            super().data_received(b"\0")
        if self._head_bytes or not self._body.is_eof():
            self._expect_more(len(data))
        elif self._sender_timer:
            self._sender_timer.cancel()
            self._sender_timer = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._reader_timer = self._loop.call_later(self._stall_seconds, self._abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._reader_timer:
            self._reader_timer.cancel()

    def close(self) -> None:
        if self._request_in_progress or self._messages:
            self._body.on_eof(super().close)  # Not before, since aiohttp then reads nothing more.
        else:
            self.force_close()

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if not isinstance(exc, HttpProcessingError):
            return super().handle_error(request, status, exc, message)
        # aiohttp would log and quote the line that its parser refused, which may hold a key.
        error = _invalid_http()
        response = web.json_response(error.envelope(), status=error.status, headers={"server": SERVER_NAME})
        response.force_close()
        return response

    def _close_after(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            task.exception()  # Else asyncio would log a stranger's URL.
        self.force_close()

    def _expect_more(self, received: int) -> None:
        deadline = self._loop.time() + self._stall_seconds
        if self._sender_timer:
            deadline = min(deadline, self._sender_timer.when() + received / MIN_BYTES_A_SECOND)
            self._sender_timer.cancel()
        self._sender_timer = self._loop.call_at(deadline, self._give_up_on_sender)

    def _give_up_on_sender(self) -> None:
        self._sender_timer = None
        if self._messages or (self._request_in_progress and self._body.is_eof()):
            self._expect_more(0)  # What has begun to come is behind a request that we have yet to answer.
        elif self._body.is_eof():
            self._abort()
        else:
            message = f"The body stopped coming, or came at less than {MIN_BYTES_A_SECOND} bytes a second."
            self._body.set_exception(UploadError(ApiError(408, "request_timeout", message)))


def _rename_repeated_headers(data: bytes) -> bytes:
    """Some clients send these twice, which aiohttp refuses. Nothing here reads them."""
    if data.startswith((b"\r", b"\n")):  # The head's last line may have come already.
        return data
    head = _END_OF_HEAD.split(data, maxsplit=1)[0]
    return _REPEATED_HEADERS.sub(b"\nx", head) + data[len(head) :]


def _invalid_http() -> ApiError:
    message = (
        f"The request is not valid HTTP, or has over {MAX_HEADERS} headers or {MAX_HEAD_BYTES} bytes of them."
    )
    return ApiError(400, "invalid_http", message)
