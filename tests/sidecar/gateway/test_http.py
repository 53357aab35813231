"""What clients and proxies send besides a plain request."""

import logging

import pytest

from spyreform_sidecar.gateway.bodies import MAX_BODY_BYTES
from spyreform_sidecar.gateway.connection import MAX_HEAD_BYTES, MAX_HEADERS
from tests.harness.gateway import CHAT, hold_answers, until
from tests.harness.wire import chat_body, head, read_until_closed, whole_request

CLOSE = "Connection: close"
JAVA_UPGRADE = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAA")


@pytest.fixture(autouse=True)
def nothing_is_logged_as_an_error(caplog):
    yield
    assert [each for each in caplog.get_records("call") if each.levelno >= logging.ERROR] == []


@pytest.mark.parametrize(
    "headers",
    [
        JAVA_UPGRADE,
        ["Cookie: session=" + "a" * 40_000],
        [f"X-Mesh-{number}: a" for number in range(MAX_HEADERS - 10)],
        ["X-Request-Id: caf\xe9", "Baggage: name=caf\xe9", "X-Api-Key: \xff"],
        ["Expect: 100-continue"],
        ["User-Agent: a", "user-agent: b", *["Content-Type: application/json"] * 2],
    ],
    ids=["h2c", "long cookie", "many headers", "latin-1", "does not wait", "repeats"],
)
@pytest.mark.parametrize("body_comes_later", [False, True])
async def test_a_request_and_the_next_are_answered(support, connect, headers, body_comes_later):
    body = chat_body()
    reader, writer = await connect(support, head(len(body), CHAT, *headers))
    if body_comes_later:
        await until(lambda: support.gateway.in_flight)
    writer.write(body)
    await reader.readuntil(b"HTTP/1.1 200")
    writer.write(whole_request(CLOSE))

    assert b"HTTP/1.1 200" in await read_until_closed(reader)


@pytest.mark.parametrize("late_bytes", range(5))
async def test_a_chunk_that_begins_like_a_header_stays_as_it_is(rig, engine, connect, late_bytes):
    prompt = "Content-Type: text/html"
    chunks = [*chat_body(messages=[{"role": "user", "content": prompt}]).partition(prompt.encode()), b""]
    start = head(None, CHAT, CLOSE)
    sent = start + b"".join(b"%x\r\n%b\r\n" % (len(each), each) for each in chunks)
    early = len(start) - late_bytes
    reader, writer = await connect(rig, sent[:early] if late_bytes else sent)
    if late_bytes:
        await until(lambda: any(each._head_bytes for each in rig.api.connections))
        writer.write(sent[early:])

    assert (await read_until_closed(reader)).startswith(b"HTTP/1.1 200")
    assert engine.requests[-1]["messages"][-1]["content"] == prompt


async def test_nothing_is_read_after_a_request_for_a_websocket(rig, connect):
    reader, _ = await connect(rig, whole_request("Connection: Upgrade", "Upgrade: websocket") + head(100))

    answers = await read_until_closed(reader)

    assert answers.startswith(b"HTTP/1.1 200")
    assert not rig.gateway.in_flight


async def test_spaces_around_a_key_do_not_count(support, connect):
    request = b"GET /v1/models HTTP/1.1\r\nHost: a\r\nX-Api-Key:  sk-support \t\r\nConnection: close\r\n\r\n"
    reader, _ = await connect(support, request)
    assert (await read_until_closed(reader)).startswith(b"HTTP/1.1 200")


async def test_a_client_that_waits_is_told_to_send_its_body(rig, connect):
    body = chat_body()
    reader, writer = await connect(rig, head(len(body), CHAT, "Expect: 100-continue", CLOSE))
    assert await reader.readuntil(b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
    writer.write(body)
    assert (await read_until_closed(reader)).startswith(b"HTTP/1.1 200")


async def test_it_is_not_asked_for_a_body_that_would_be_refused(rig, connect):
    reader, _ = await connect(rig, head(MAX_BODY_BYTES + 1, CHAT, "Expect: 100-continue"))
    assert (await reader.readline()).startswith(b"HTTP/1.1 413")


async def test_a_client_that_reads_only_after_its_upload_gets_the_refusal(rig, connect):
    reader, writer = await connect(rig, head(MAX_BODY_BYTES, "/nowhere") + b" " * MAX_BODY_BYTES)
    await writer.drain()

    answer = await read_until_closed(reader)

    assert answer.startswith(b"HTTP/1.1 404")
    assert b"Connection: close" in answer


async def test_an_idle_connection_keeps_no_refused_body(rig, connect):
    reader, writer = await connect(rig, head(30_000, "/nowhere") + b" " * 30_000)
    await reader.readuntil(b"route_not_found")

    [connection] = rig.api.connections
    assert connection._body.at_eof()
    writer.write(whole_request(CLOSE))
    assert b"HTTP/1.1 200" in await read_until_closed(reader)


async def test_a_long_url_is_read_and_an_unreadable_one_ends_its_connection(rig, connect):
    long, _ = await connect(rig, head(0, "/" + "a" * 20_000))
    unreadable, _ = await connect(rig, head(0, "http://xn--a/"))

    assert (await long.readline()).startswith(b"HTTP/1.1 404")
    assert await read_until_closed(unreadable) == b""


@pytest.mark.parametrize("headers", [[], ["Connection: keep-alive"]])
async def test_a_stream_through_a_proxy_of_http_1_0_ends_with_its_connection(rig, connect, headers):
    reader, _ = await connect(rig, whole_request(*headers, version="1.0", stream=True))
    assert (await read_until_closed(reader)).endswith(b"}\n\ndata: [DONE]\n\n")


@pytest.mark.parametrize(
    "sent",
    [
        b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03",
        whole_request("X-Api-Key : sk-secret"),
        whole_request("X-Api-Key: sk-secret\0"),
        whole_request("Transfer-Encoding: chunked"),
        whole_request("Content-Length: 1"),
        whole_request("X-Api-Key: sk-secret" + "a" * MAX_HEAD_BYTES),
        whole_request(*["A: b"] * MAX_HEADERS),
        head(1, CHAT, *["A: " + "b" * 1000] * (MAX_HEAD_BYTES // 1000 + 1))[:-2],
        head(None) + b"sk-secret\r\n",
    ],
    ids=["TLS", "name", "value", "two framings", "two lengths", "long", "many", "long together", "chunk"],
)
async def test_what_is_not_valid_http_is_refused_and_not_quoted(rig, engine, connect, caplog, sent):
    reader, _ = await connect(rig, sent)

    answer = await read_until_closed(reader)

    assert answer.split()[1] == b"400"
    assert b'"code": "invalid_http"' in answer
    assert "sk-secret" not in answer.decode() + caplog.text
    assert not engine.received


async def test_so_is_a_bad_chunk_that_comes_later(rig, connect):
    reader, writer = await connect(rig, head(None) + b"1\r\n{\r\n")
    await until(lambda: rig.gateway.in_flight)
    writer.write(b"no size\r\n")

    answer = await read_until_closed(reader)

    assert answer.count(b"HTTP/1.") == answer.count(b"invalid_http") == 1
    assert not rig.gateway.in_flight


async def test_a_hang_up_during_an_upload_is_no_error(rig, connect):
    _, writer = await connect(rig, head(100) + b"{")
    await until(lambda: rig.gateway.in_flight)
    writer.transport.abort()
    await until(lambda: not rig.gateway.in_flight)

    assert await rig.metric("spyreform_requests_total", outcome="cancelled") == 1


async def test_closing_connections_lets_requests_end(rig, engine, connect):
    release = hold_answers(engine)
    idle, _ = await connect(rig, b"")
    busy, _ = await connect(rig, whole_request())
    uploading, uploader = await connect(rig, whole_request()[:-1])
    await until(lambda: engine.requests and rig.gateway.in_flight == 2)

    rig.api.close_connections()
    uploader.write(b"}")

    assert await read_until_closed(idle) == b""
    release.set()
    for reader in (busy, uploading):
        assert (await read_until_closed(reader)).startswith(b"HTTP/1.1 200")


async def test_an_answer_names_no_version_of_the_server(rig):
    assert (await rig.post()).headers["Server"] == "spyreform"
