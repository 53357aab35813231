"""Clients that stop sending or reading."""

import asyncio

import pytest

from spyreform.verdict import Policy
from spyreform_sidecar.settings import Limits
from tests.harness.gateway import CHAT, GOOD, hold_answers, running_gateway, until
from tests.harness.wire import head, read_until_closed, whole_request
from tests.scripted_engine import Refusal, Reply

impatient = pytest.mark.parametrize("limits", [Limits(stall_seconds=0.3)], ids=["impatient"])


@pytest.mark.parametrize("sent", [b"", b"POST /v1/chat", head(100)[:-2]])
@impatient
async def test_a_connection_without_a_whole_head_is_closed(rig, connect, sent):
    reader, _ = await connect(rig, sent)
    assert await read_until_closed(reader) == b""


@impatient
async def test_so_is_one_that_stalls_in_its_second_request(rig, connect):
    reader, writer = await connect(rig, whole_request())
    await reader.readuntil(b"usage")
    writer.write(b"POST")
    assert b"HTTP" not in await read_until_closed(reader)


@pytest.mark.parametrize("path", [CHAT, "/tokenize"])
@impatient
async def test_a_stalled_upload_gets_408_and_gives_its_room_back(rig, connect, path):
    reader, _ = await connect(rig, head(1_000_000, path) + b" " * 900_000)

    answer = await read_until_closed(reader)

    assert answer.startswith(b"HTTP/1.1 408")
    assert b"request_timeout" in answer
    assert await rig.metric("spyreform_bytes_in_flight") == 0


@impatient
async def test_a_refused_upload_cannot_stall_either(rig, connect):
    reader, _ = await connect(rig, head(100, "/nowhere") + b"{")
    assert (await read_until_closed(reader)).startswith(b"HTTP/1.1 404")


@pytest.mark.parametrize("begun", [b"POST /", head(10_000)], ids=["head", "body"])
@impatient
async def test_a_trickle_is_a_stall(rig, connect, begun):
    _, writer = await connect(rig, begun)
    await until(lambda: rig.api.connections)
    await until(lambda: not rig.api.connections or writer.write(b"a"), timeout=10)
    assert not rig.gateway.in_flight


async def outlast_a_stall(rig, connect):
    stalled, _ = await connect(rig, b"")
    await read_until_closed(stalled)


@impatient
async def test_waiting_for_the_engine_is_no_stall_however_the_request_came(rig, engine, connect):
    release = hold_answers(engine)
    # Past its buffer's size, the server's parser pauses, and may then end a body without another read.
    sizes = [10, 140_000, 200_000, 250_000, 500_000, 1_000_000]
    connections = [await connect(rig, whole_request(user="a" * size)) for size in sizes]
    await until(lambda: len(engine.requests) == len(sizes))
    connections[0][1].write(b"\r\n")  # As old clients end a body.
    await outlast_a_stall(rig, connect)
    release.set()

    assert [await reader.readline() for reader, _ in connections] == [b"HTTP/1.1 200 OK\r\n"] * len(sizes)


@impatient
async def test_waiting_for_the_engine_or_between_requests_is_no_stall(rig, engine, connect):
    release = hold_answers(engine)
    reader, writer = await connect(rig, whole_request())
    await outlast_a_stall(rig, connect)
    release.set()
    await reader.readuntil(b"HTTP/1.1 200")
    await outlast_a_stall(rig, connect)
    writer.write(whole_request())

    assert await reader.readuntil(b"HTTP/1.1 200")


async def test_stalled_uploads_take_neither_places_nor_the_room_that_they_declare(support, connect):
    support.table.policy = Policy(max_concurrent_requests=8)
    for _ in range(40):
        await connect(support, head(8_000_000) + b"{")
    await until(lambda: support.gateway.memory.held == 40)

    assert await support.ask(CHAT, "triage", user="a" * 500_000) == GOOD


@pytest.mark.parametrize("stream", [False, True])
@impatient
async def test_a_reader_that_has_stopped_is_dropped(rig, engine, connect, stream):
    engine.play(Reply("a" * 4_000_000, token_length=10_000))

    await connect(rig, whole_request(stream=stream))
    await until(lambda: engine.requests)
    await until(lambda: not rig.api.connections and not engine.active)

    assert await rig.metric("spyreform_requests_total", outcome="cancelled") == 1
    assert await rig.metric("spyreform_bytes_in_flight") == 0


@pytest.mark.parametrize(
    ("script", "stream"),
    [
        (Refusal(message="a" * 4_000_000), False),
        (Reply("a" * 4_000_000, token_length=4_000_000), False),
        (Reply("a" * 900_000, token_length=900_000), True),
    ],
    ids=["error", "too large to keep", "one event"],
)
async def test_a_reader_that_is_behind_holds_no_slot(engine, analyzer, connect, script, stream):
    engine.play(script, Reply(GOOD))
    async with running_gateway(engine, analyzer, limits=Limits(answer_bytes=2_000_000), slots=1) as rig:
        await connect(rig, whole_request(stream=stream))
        await until(lambda: engine.requests)

        async with asyncio.timeout(10):  # Less than it takes to drop it as stalled.
            assert (await rig.post()).status == 200


@impatient
async def test_a_pipelined_upload_does_not_stall_while_it_waits_for_its_turn(rig, engine, connect):
    release = hold_answers(engine)
    reader, _ = await connect(rig, whole_request() + whole_request("Connection: close", user="a" * 1_000_000))
    await outlast_a_stall(rig, connect)
    release.set()

    assert (await read_until_closed(reader)).count(b"HTTP/1.1 200") == 2
