import asyncio

import anthropic
import openai
import pytest
from aiohttp import web

from spyreform.constraint import Kind
from tests.harness.gateway import BAD, CHAT, GOOD, MESSAGES, RESPONSES, ROUTES, request_for, until
from tests.scripted_engine import Refusal, Reply

ENDINGS = ('"finish_reason":"stop"', "output_text.done", "response.completed", "block_stop", "message_stop")
TOKEN = b'data: {"choices":[{"index":0,"delta":{"content":"%b"},"finish_reason":null}]}\n\n'


def raw_stream(*events):
    return web.Response(body=b"".join(events), content_type="text/event-stream")


def pause_at(engine, event_number):
    resume = asyncio.Event()

    async def before_event(request, number):
        if number == event_number:
            await resume.wait()

    engine.before_event = before_event
    return resume


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", [None, "triage"])
async def test_a_stream_arrives_byte_for_byte(rig, engine, route, name):
    direct = await rig.send("POST", engine.url + route, json=request_for(route, rig.model) | {"stream": True})
    without_usage_lists = direct.text.replace(',"cached_tokens_per_turn":[]', "")
    assert (await rig.post(route, name, stream=True)).text == without_usage_lists


@pytest.mark.parametrize("route", ROUTES)
async def test_tokens_arrive_before_the_engine_is_done(rig, engine, route):
    resume = pause_at(engine, 6)
    body = request_for(route, "scripted:triage") | {"stream": True}

    async with rig.http.post(rig.url + route, json=body) as reply:
        await reply.content.readuntil(b'{\\"se')
        assert engine.active == 1
        resume.set()
        rest = await reply.text()

    assert any(ending in rest for ending in ENDINGS)


@pytest.mark.parametrize("route", ROUTES)
async def test_an_invalid_stream_ends_in_an_error_and_not_in_its_ending(rig, engine, route):
    engine.play(Reply(BAD))

    answer = await rig.post(route, "triage", stream=True)
    assert answer.refusal == (200, "output_invalid")
    assert not any(ending in answer.text for ending in ENDINGS)
    assert len(engine.requests) == 1
    with pytest.raises((openai.APIError, anthropic.APIError), match="breaks the schema"):
        await rig.ask(route, "triage", stream=True)


async def test_usage_is_counted_but_shown_only_on_request(rig):
    silent = await rig.post(CHAT, "triage", stream=True, stream_options={"include_usage": False})
    asked = await rig.post(CHAT, "triage", stream=True, stream_options={"include_usage": True})

    assert "usage" not in silent.text
    assert asked.events[-1]["usage"]["completion_tokens"] == Reply(GOOD).token_count
    assert await rig.metric("spyreform_tokens_total", type="completion") == 2 * Reply(GOOD).token_count


@pytest.mark.parametrize("name", [None, "triage"])
@pytest.mark.parametrize(
    ("status", "expected"), [(400, (400, "engine_refused")), (500, (502, "engine_failed"))]
)
async def test_an_error_before_the_first_token_is_an_http_error(rig, engine, name, status, expected):
    engine.play(Refusal(status, "No such rule."))
    answer = await rig.post(CHAT, name, stream=True)
    assert (answer.refusal, answer.error["message"]) == (expected, "No such rule.")


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([TOKEN % b"", b'data: {"error": {"code": 400, "message": "no"}}\n\n'], (400, "engine_refused")),
        ([TOKEN % b"1", b'data: {"error": {"code": 500, "message": "died"}}\n\n'], (200, "engine_failed")),
        ([TOKEN % b"1"], (200, "engine_failed")),
        ([TOKEN % b"1", b"data: [DONE]\n\n"], (200, "output_truncated")),
        ([TOKEN % b"1", b"data: not JSON\n\n"], (200, "engine_failed")),
        ([b": ping\n\n", b"data: [DONE]\n\n"], (502, "engine_failed")),
    ],
)
async def test_a_stream_without_a_proper_ending_is_an_error(rig, engine, events, expected):
    rig.serve("digit", {"type": "integer"})
    engine.play(raw_stream(*events))
    assert (await rig.post(CHAT, "digit", stream=True)).refusal == expected


async def test_events_are_found_wherever_the_network_cuts_them(rig, engine):
    whole = await rig.send("POST", engine.url + CHAT, json=request_for(CHAT, rig.model) | {"stream": True})

    async def byte_by_byte(path, body):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(engine.received[-1][0])
        for byte in whole.text.encode():
            await response.write(bytes([byte]))
            for _ in range(3):  # Turns of the loop, in which the gateway reads it.
                await asyncio.sleep(0)
        return response

    engine.responder = byte_by_byte
    assert (await rig.post(CHAT, "triage", stream=True)).text == whole.text


async def test_both_texts_of_a_responses_stream_must_be_valid(rig, engine):
    rig.serve("digit", {"type": "integer"})
    final = (
        b'{"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"x"}]}]}'
    )
    delta = b'data: {"type":"response.output_text.delta","delta":"1"}\n\n'
    engine.play(raw_stream(delta, b'data: {"type":"response.completed","response":%b}\n\n' % final))
    assert (await rig.post(RESPONSES, "digit", stream=True)).error["output"] == "x"


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", [None, "triage"])
async def test_an_engine_that_dies_in_mid_stream_gives_an_error_event(rig, engine, route, name):
    async def die_after_the_client_has_tokens(request, number):
        if number == 6:
            await has_tokens.wait()
            request.transport.abort()

    has_tokens = asyncio.Event()
    engine.before_event = die_after_the_client_has_tokens
    body = request_for(route, f"scripted:{name}" if name else "scripted") | {"stream": True}
    async with rig.http.post(rig.url + route, json=body) as reply:
        has_tokens.set()
        assert "engine_failed" in await reply.text()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", [None, "triage"])
async def test_a_stream_that_stops_short_of_its_last_event_is_an_error(rig, engine, route, name):
    whole = await rig.send("POST", engine.url + route, json=request_for(route, rig.model) | {"stream": True})
    all_but_the_last = whole.text.removesuffix("\n\n").rpartition("\n\n")[0] + "\n\n"
    engine.play(raw_stream(all_but_the_last.encode()))

    assert (await rig.post(route, name, stream=True)).refusal == (200, "engine_failed")


async def test_the_guard_does_not_depend_on_how_streaming_was_asked_for(rig, engine):
    engine.play(Reply(BAD))
    assert (await rig.post(CHAT, "triage", stream="yes")).refusal == (200, "output_invalid")


async def test_a_translated_messages_stream_has_a_block_for_thinking_and_one_for_text(rig, engine):
    rig.serve("ticket", "T-[0-9]+", Kind.REGEX)
    engine.play(Reply("T-12345", reasoning="Let me see."))

    async with rig.anthropic.messages.stream(**request_for(MESSAGES, "scripted:ticket")) as stream:
        thinking, text = (await stream.get_final_message()).content

    assert (thinking.thinking, text.text) == ("Let me see.", "T-12345")


@pytest.mark.parametrize("stream", [False, True])
async def test_hanging_up_before_any_answer_frees_the_engine(rig, engine, stream):
    async def never(path, body):
        await asyncio.Event().wait()

    engine.responder = never
    request = asyncio.create_task(rig.post(CHAT, "triage", stream=stream))
    await until(lambda: engine.active == 1)
    assert rig.gateway.in_flight == 1

    request.cancel()

    await until(lambda: engine.active == 0)
    assert await rig.metric("spyreform_requests_total", outcome="cancelled") == 1


async def test_what_a_client_has_yet_to_read_is_bounded(rig, engine):
    tokens, token_length = 800, 48 * 1024
    engine.play(Reply(GOOD, reasoning="a" * tokens * token_length, token_length=token_length))

    body = request_for(CHAT, "scripted:triage") | {"stream": True}
    async with rig.http.post(rig.url + CHAT, json=body) as reply:
        await until(lambda: not engine.active)
        assert b'"code": "answer_too_large"' in (await reply.read())[-1000:]
    await until(lambda: not rig.api.connections)
