"""When the command line's client sends a request again."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from spyreform_cli.api_client import NO_RETRIES, ApiClient, NoReplyError, RetryPolicy

AT_ONCE = RetryPolicy(pauses=(0, 0), max_refusals=4)


@asynccontextmanager
async def calling(handler, retries, timeout=20):
    """Yields a client, and the list of requests that the handler has got."""
    requests = []

    async def record(request):
        requests.append(request)
        return await handler(request)

    async with (
        RawTestServer(record) as server,
        ApiClient(str(server.make_url("")), None, timeout, retries=retries) as client,
    ):
        yield client, requests


@pytest.mark.parametrize(
    ("retries", "headers", "tries"),
    [(AT_ONCE, {}, 3), (AT_ONCE, {"Retry-After": "0"}, 5), (NO_RETRIES, {"Retry-After": "0"}, 1)],
)
async def test_a_busy_server_is_asked_as_often_as_the_policy_says(retries, headers, tries):
    async def busy(request):
        return web.Response(status=503, headers=headers)

    async with calling(busy, retries) as (client, requests):
        reply = await client.send("POST", "/")

    assert (reply.status, len(requests)) == (503, tries)


@pytest.mark.parametrize(("retries", "tries"), [(AT_ONCE, 3), (NO_RETRIES, 1)])
async def test_so_is_one_that_hangs_up(retries, tries):
    async def hang_up(request):
        request.transport.close()
        return web.Response()

    async with calling(hang_up, retries) as (client, requests):
        with pytest.raises(NoReplyError, match="gave no whole reply"):
            await client.send("POST", "/")

    assert len(requests) == tries


async def test_a_request_that_times_out_is_not_sent_again():
    async def stay_silent(request):
        await asyncio.Event().wait()

    async with calling(stay_silent, AT_ONCE, timeout=1) as (client, requests):
        with pytest.raises(NoReplyError, match="did not answer within --timeout"):
            await client.send("POST", "/")

    assert len(requests) == 1
