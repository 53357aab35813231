"""What requests and answers may hold in memory."""

import asyncio
import json

import pytest
from aiohttp import web

from spyreform.verdict import Policy
from spyreform_sidecar.gateway.routes.tokens import TOKEN_ROUTES
from spyreform_sidecar.settings import Limits
from tests.harness.gateway import CHAT, GOOD, ROUTES, hold_answers, until
from tests.scripted_engine import PROMPT_TOKENS, Reply

LARGE = 400_000
BODY = {"model": "scripted", "messages": [{"role": "user", "content": "a" * (LARGE - 1000)}]}


@pytest.fixture
def limits():
    return Limits(large_pool_bytes=6 * LARGE)


async def hold(caller, engine, count):
    waiting = engine.active + count
    requests = [asyncio.create_task(caller.send("POST", CHAT, json=BODY)) for _ in range(count)]
    await until(lambda: engine.active == waiting)
    return requests


@pytest.mark.parametrize("route", [CHAT, *TOKEN_ROUTES])
async def test_large_bodies_are_capped_and_small_ones_still_served(rig, engine, route):
    release = hold_answers(engine)
    held = await hold(rig, engine, 3)
    engine.play(Reply(GOOD))

    refused = await rig.send("POST", route, json=BODY)
    assert (refused.refusal, refused.headers["Retry-After"]) == ((429, "too_many_bytes"), "1")
    assert await rig.ask(CHAT, "triage") == GOOD

    release.set()
    assert [answer.status for answer in await asyncio.gather(*held)] == [200] * 3
    assert await rig.metric("spyreform_bytes_in_flight") == 0
    assert (await rig.send("POST", route, json=BODY)).status == 200


async def test_a_body_of_unknown_length_is_capped_too(rig, engine):
    async def chunks():
        yield json.dumps(BODY).encode()

    release = hold_answers(engine)
    held = await hold(rig, engine, 3)
    assert (await rig.send("POST", CHAT, data=chunks())).refusal == (429, "too_many_bytes")
    release.set()
    await asyncio.gather(*held)


async def test_one_tenant_cannot_take_anothers_room(support, billing, engine):
    release = hold_answers(engine)
    held = await hold(support, engine, 3)
    too_large_now = BODY | {"user": "a" * LARGE}

    assert (await support.send("POST", CHAT, json=BODY)).refusal == (429, "too_many_bytes")
    assert (await billing.send("POST", CHAT, json=too_large_now)).refusal == (503, "overloaded")
    held += await hold(billing, engine, 1)

    release.set()
    assert [answer.status for answer in await asyncio.gather(*held)] == [200] * 4


async def test_a_body_that_waits_for_the_compiler_counts_as_parsed(rig, analyzer):
    analyzer.may_answer.clear()
    fields = {"guided_regex": ".+", "vendor": [[]] * 50_000}
    waiting = asyncio.create_task(rig.post(**fields))
    await until(lambda: analyzer.asked)

    assert (await rig.post(**fields)).refusal == (429, "too_many_bytes")
    analyzer.may_answer.set()
    assert (await waiting).status == 200


async def test_answers_take_room_too(rig, engine):
    engine.play(Reply(GOOD, reasoning="a" * 4 * LARGE))
    assert (await rig.post(CHAT, "triage")).refusal == (503, "overloaded")


async def test_token_routes_take_a_place(rig, engine):
    rig.table.policy = Policy(max_concurrent_requests=1)
    release = hold_answers(engine)
    held = await hold(rig, engine, 1)
    assert (await rig.send("POST", "/tokenize", json={})).refusal == (429, "too_many_requests")
    release.set()
    await asyncio.gather(*held)


@pytest.mark.parametrize(
    ("content_type", "piece"),
    [
        ("application/json", b" " * 1000),
        ("text/event-stream", b" " * 1000),
        ("text/event-stream", b'data: {"choices":[{"index":0,"text":"%b"}]}\n\n' % (b"a" * 1000)),
        ("text/event-stream", b"data: [DONE]\n\n" * 100),
    ],
    ids=["answer", "event", "text", "ending"],
)
@pytest.mark.parametrize("limits", [Limits(answer_bytes=100_000)], ids=["small"])
async def test_an_endless_answer_is_cut_off_while_it_is_read(rig, engine, content_type, piece):
    async def endless(path, body):
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(engine.received[-1][0])
        while True:
            await response.write(piece)
            await asyncio.sleep(0)

    engine.responder = endless

    assert (await rig.post(CHAT, "triage")).error["code"] == "answer_too_large"
    await until(lambda: not engine.active)


async def test_a_large_answer_that_needs_no_check_passes_without_being_kept(rig, engine):
    engine.play(Reply(text := "a" * (Limits().answer_bytes + 1), token_length=LARGE))
    assert await rig.ask(CHAT, None) == text


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("limits", [Limits(answer_bytes=1000)], ids=["small"])
async def test_its_tokens_are_counted_and_budgeted_all_the_same(rig, engine, route):
    rig.table.policy = Policy(max_tokens_per_minute=1)
    engine.play(reply := Reply('"prompt_tokens":1,"output_tokens":1}' * 100))

    assert await rig.ask(route, None) == reply.text

    spent = PROMPT_TOKENS + reply.token_count
    assert await rig.metric("spyreform_tokens_total") == spent
    assert int((await rig.post(route)).headers["Retry-After"]) == pytest.approx(60 * spent, abs=59)
