import asyncio
import gzip
import itertools
import json
import socket

import pytest
from yarl import URL

from spyreform.api.schema import MAX_TEXT_LENGTH
from spyreform.constraint import Kind
from spyreform.report import Phase
from spyreform.verdict import Policy
from spyreform_sidecar.gateway.bodies import MAX_BODY_BYTES, MAX_BODY_VALUES
from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.gateway.read import MAX_COSTLY_DIGITS, parse_body
from spyreform_sidecar.pod_state import Drain
from tests.harness.gateway import CHAT, COMPLETIONS, RESPONSES, ROUTES, TRIAGE, until
from tests.scripted_engine import Refusal


@pytest.mark.parametrize(
    "path",
    [
        *(
            "/invocations",
            "/metrics/engine",
            "/health",
            "/tokenizer_info",
            "/v1/chat/completions/batch",
            "/v1/responses/r",
        ),
        *("/v1/chat/completions/", "//v1/chat/completions", "/V1/completions", "/v1/completions;x"),
        *("/v1/completions/../../invocations", "/v1/models/%2e%2e/%2e%2e/metrics", "/v1/completions%00"),
        *("/v1/completions%3f/render", "/v1/schemas/../../metrics", "/v1/messages/batches"),
    ],
)
async def test_only_the_listed_routes_reach_the_engine(rig, engine, path):
    for method in ("GET", "POST"):
        async with rig.http.request(method, URL(rig.url + path, encoded=True), json={}) as reply:
            assert reply.status in (400, 404, 405)
    assert not engine.received


async def test_another_spelling_of_a_listed_route_is_guarded_and_sent_plainly(rig, engine):
    url = URL(f"{rig.url}/v1%2Fchat/%63ompletions?path=/invocations", encoded=True)
    async with rig.http.post(url, json={"structured_outputs": {"name": "triage"}}) as reply:
        assert "X-Spyreform-Schema" in reply.headers
    assert [request.raw_path for request, _ in engine.received] == [CHAT]


async def test_a_wrong_method_is_told_the_right_one(rig):
    answer = await rig.send("GET", CHAT)
    assert (*answer.refusal, answer.headers["Allow"]) == (405, "method_not_allowed", "POST")


async def test_nothing_reaches_an_unproven_engine(rig, engine, analyzer):
    analyzer.may_answer.clear()
    compiling = asyncio.create_task(rig.post(guided_regex="a"))
    await until(lambda: analyzer.asked)
    rig.services.state.phase = Phase.WARMING
    analyzer.may_answer.set()

    for answer in (await compiling, await rig.post(CHAT, "triage"), await rig.send("GET", "/v1/models")):
        assert answer.refusal == (503, "not_ready")
        assert "Retry-After" in answer.headers
    assert not engine.requests


async def test_an_engine_that_is_gone_gives_502(rig, engine):
    await engine.__aexit__()
    assert (await rig.post(CHAT)).refusal == (502, "engine_failed")
    assert (await rig.send("GET", f"{rig.admin_url}/metrics/engine")).status == 502


async def test_a_body_declared_too_large_is_refused_unread(rig):
    reader, writer = await asyncio.open_connection("127.0.0.1", URL(rig.url).port)
    writer.write(f"POST {CHAT} HTTP/1.1\r\nHost: a\r\nContent-Length: {MAX_BODY_BYTES + 1}\r\n\r\n".encode())
    assert (await reader.readline()).startswith(b"HTTP/1.1 413")
    writer.close()


async def test_a_body_that_turns_out_too_large_is_refused(rig, engine):
    async def chunks():
        for _ in range(9):
            yield b" " * (MAX_BODY_BYTES // 8)

    answers = [
        await rig.send("POST", CHAT, data=chunks()),
        await rig.post(vendor=[0] * MAX_BODY_VALUES),
        await rig.post(guided_regex="a" * (MAX_TEXT_LENGTH + 1)),
        await rig.post(guided_json="{" * (MAX_TEXT_LENGTH + 1)),
        await rig.post(vendor=[10**1000] * (MAX_COSTLY_DIGITS // 1000)),
        await rig.post(vendor=[1e-300] * (MAX_COSTLY_DIGITS // 5)),
    ]
    assert [answer.refusal for answer in answers] == [(413, "request_too_large")] * 6
    assert not engine.received


@pytest.mark.parametrize("row", ["1,2,3,4\n", '"a","b\\",[{\n', "\\,"], ids=["csv", "quotes", "backslashes"])
@pytest.mark.parametrize("route", [CHAT, "/tokenize"])
async def test_text_counts_toward_no_limit_on_structure(rig, route, row):
    body = {"messages": [{"role": "user", "content": row * 2 * MAX_BODY_VALUES}]}
    assert (await rig.send("POST", route, json=body)).status == 200


@pytest.mark.parametrize("text", ['"', "\\", '\\"', '\\\\"'])
@pytest.mark.parametrize("value", [[], "", {"": ""}], ids=str)
def test_no_text_hides_the_structure_after_it(text, value):
    with pytest.raises(ApiError, match="request_too_large"):
        parse_body(json.dumps({"prompt": text, "vendor": [value] * MAX_BODY_VALUES}).encode())


async def test_a_description_is_not_copied_into_a_batch_without_bound(rig, engine):
    rig.serve("wordy", TRIAGE, description="a" * 1000, describe_in_prompt=True)
    answer = await rig.post(COMPLETIONS, "wordy", prompt=[""] * (MAX_BODY_BYTES // 1000))
    assert answer.refusal == (413, "request_too_large")


@pytest.mark.parametrize("limit", [1024, None])
async def test_choices_are_bounded_by_default(rig, engine, limit):
    rig.table.policy = Policy(max_concurrent_requests=limit)
    assert (await rig.post(n=129)).refusal == (400, "too_many_choices")
    assert (await rig.post(COMPLETIONS, n=100, prompt=["a"] * 50)).refusal == (400, "too_many_choices")
    assert (await rig.post(n=128)).status == 200


@pytest.mark.parametrize("route", [CHAT, COMPLETIONS, RESPONSES])
async def test_a_priority_never_reaches_the_engine(rig, engine, route):
    for priority in (-100, "-100", -1.0, 5, 10**30):
        await rig.post(route, priority=priority)
    assert ["priority" in sent for sent in engine.requests] == [False] * 5


async def test_no_answer_is_generated_in_the_background(rig):
    assert (await rig.post(RESPONSES, background=True)).refusal == (400, "unsupported_parameter")


async def test_a_large_body_of_ordinary_numbers_arrives_exactly(rig, engine):
    fields = {"prompt": [49_000] * 100_000, "temperature": 0.1, "vendor": 10**30}
    await rig.post(COMPLETIONS, "triage", **fields)
    assert {name: engine.requests[0][name] for name in fields} == fields


@pytest.mark.parametrize(
    "fields", [{"model": "scripted:triage"}, {"guided_regex": "a"}, {"tools": [{}]}, {"min_tokens": 1}]
)
async def test_stop_token_ids_pass_only_where_they_cannot_kill_the_engine(rig, fields):
    assert (await rig.post(stop_token_ids=[4], **fields)).refusal == (400, "unsupported_parameter")
    assert (await rig.post(stop_token_ids=[4])).status == 200


async def test_bad_words_never_reach_the_engine(rig):
    assert (await rig.post(CHAT, bad_words=["{"])).refusal == (400, "unsupported_parameter")


async def test_answers_are_sent_without_waiting_for_an_acknowledgement(rig):
    await rig.post(CHAT)
    [connection] = rig.api.connections
    assert connection.transport.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


async def test_a_compressed_body_is_refused(rig):
    answer = await rig.send("POST", CHAT, data=gzip.compress(b"{}"), headers={"Content-Encoding": "gzip"})
    assert answer.refusal == (415, "unsupported_encoding")


@pytest.mark.parametrize("raw", [b"", b"{", b"[]", b"\xff", "{}".encode("utf-16-le"), b"[" * 50_000], ids=len)
async def test_a_body_that_is_no_json_object_is_refused(rig, raw):
    assert (await rig.send("POST", CHAT, data=raw)).refusal == (400, "invalid_json")


@pytest.mark.parametrize("route", ROUTES)
async def test_no_value_of_an_odd_type_is_an_internal_error(rig, engine, route):
    rig.serve("triage", TRIAGE, describe_in_prompt=True, max_tokens=5)
    rig.serve("regex", "a", Kind.REGEX, describe_in_prompt=True)
    engine.play(Refusal())
    fields = (
        *("model", "messages", "prompt", "system", "instructions", "tools", "tool_choice", "stream_options"),
        *("structured_outputs", "response_format", "text", "output_config", "guided_json", "guided_choice"),
        *("output_format", "function_call", "priority", "n", "max_tokens", "stop", "previous_response_id"),
    )
    inner = {key: [1] for key in ("name", "format", "json", "json_schema", "function", "type", "role")}
    values = (1, "\ud800", [[]], [inner], inner, {"format": inner}, {"const": float("nan")})

    for name, field, value in itertools.product((None, "triage", "regex"), fields, values):
        answer = await rig.post(route, name, **{field: value})
        assert answer.status in (400, 404), (name, field, value)


async def test_a_pod_that_is_being_unrouted_answers_and_closes_the_connection(rig):
    rig.services.state.drain = Drain.UNROUTING
    answer = await rig.post(CHAT, "triage")
    assert (answer.status, answer.headers["Connection"]) == (200, "close")
