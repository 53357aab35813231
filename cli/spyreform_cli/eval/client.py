"""A client that waits for a busy server, and finds out what kind of server it is."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp

from spyreform_cli.api_client import ApiClient, ApiReply, NoReplyError
from spyreform_cli.terminal import tell

MAX_REFUSALS = 20
"""How often one request is sent again after a reply with Retry-After."""
PAUSES = (0.25, 1.0)
"""The seconds before each retry after a transient fault, such as a pod's replacement."""

_TRANSIENT = (408, 429, 500, 502, 503, 504)


class RetryingClient(ApiClient):
    expected = "an OpenAI-compatible server"

    def __init__(self, session: aiohttp.ClientSession, url: str, api_key: str | None) -> None:
        super().__init__(session, url, api_key)
        self._max_wait = session.timeout.total or 0
        self._in_flight = 0
        self._told: set[int] = set()

    async def is_spyreform(self) -> bool:
        reply = await self.send("GET", "/schemas")
        if reply.status in (429, 502, 503, 504):
            raise self.failure("/schemas", reply)
        # Some servers answer every path alike, so the status alone does not tell.
        match reply.body:
            case {"object": "list", "data": [] | [{"object": "schema"}, *_]}:
                return True
        return False

    async def send(self, method: str, path: str, body: Any = None) -> ApiReply:
        pauses, refusals, waited = iter(PAUSES), 0, 0.0
        while True:
            try:
                reply = await self._send_once(method, path, body)
            except NoReplyError as error:
                if isinstance(error.__cause__, TimeoutError) or (pause := next(pauses, None)) is None:
                    raise
            else:
                if reply.status not in _TRANSIENT:
                    return reply
                if (pause := retry_after(reply)) is None:
                    pause = next(pauses, None)
                else:
                    # While our other requests fill the tenant's slots, a refusal is to be expected.
                    refusals += not self._in_flight
                if pause is None or refusals > MAX_REFUSALS or waited + pause > self._max_wait:
                    return reply
                self._tell_once(reply)
            await asyncio.sleep(pause)
            waited += max(pause, PAUSES[0])

    async def _send_once(self, method: str, path: str, body: Any) -> ApiReply:
        self._in_flight += 1
        try:
            return await super().send(method, path, body)
        finally:
            self._in_flight -= 1

    def _tell_once(self, reply: ApiReply) -> None:
        if reply.status not in self._told:
            self._told.add(reply.status)
            tell(f"Waiting, because {self.url} answers {reply.refusal}")


def retry_after(reply: ApiReply) -> float | None:
    """The seconds to wait. The header holds either seconds or a date."""
    header = reply.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(header)
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    return None
