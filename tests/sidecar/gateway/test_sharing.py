"""The queue, token budgets and the count of who used what, as callers and the platform team see them."""

import asyncio
import json
import logging

import openai
import pytest
from aiohttp import web

from spyreform.api.deployment import TenantOverride
from spyreform.verdict import Policy
from spyreform_sidecar.settings import Limits
from tests.harness.gateway import (
    BAD,
    CHAT,
    GOOD,
    HELLO,
    MESSAGES,
    RESPONSES,
    ROUTES,
    TRIAGE,
    access_log,
    hold_answers,
    offering,
    running_gateway,
    until,
)
from tests.scripted_engine import PROMPT_TOKENS, Refusal, Reply

COST = PROMPT_TOKENS + Reply(GOOD).token_count


@pytest.fixture
def limits():
    return Limits(queue_size=4)


@pytest.fixture
async def keyless(engine, analyzer, keys, limits):
    async with running_gateway(engine, analyzer, keys, limits, slots=2) as rig:
        rig.serve("triage", TRIAGE)
        yield rig


async def queued(rig, count, *args, **fields):
    """Returns once each request is at the engine, in the queue, or answered."""
    tasks = []
    for _ in range(count):
        before = rig.gateway.in_flight
        tasks.append(task := asyncio.create_task(rig.post(*args, **fields)))
        await until(lambda task=task, before=before: task.done() or rig.gateway.in_flight > before)
    return tasks


async def test_a_small_tenant_passes_a_busy_one_which_alone_is_refused(support, billing, engine):
    release = hold_answers(engine)
    busy = await queued(support, 6, user="busy")
    await until(lambda: (engine.active, support.services.queue.waiting) == (2, 4))

    small = asyncio.create_task(billing.post(user="small"))

    refused = await busy.pop()
    assert refused.refusal == (429, "over_share") and int(refused.headers["Retry-After"]) >= 1
    release.set()
    assert {each.status for each in await asyncio.gather(small, *busy)} == {200}
    assert [sent["user"] for sent in engine.requests].index("small") in (2, 3)
    assert await support.metric("spyreform_queue_seconds_total", tenant="billing") > 0
    assert await support.metric("spyreform_requests_total", tenant="support", outcome="refused") == 1


async def test_a_caller_that_hangs_up_leaves_the_queue(support, engine):
    release = hold_answers(engine)
    *running, waiting = await queued(support, 3)
    await until(lambda: support.services.queue.waiting == 1)
    scrape = (await support.send("GET", f"{support.admin_url}/metrics")).text
    assert (
        "spyreform_requests_waiting 1" in scrape and 'spyreform_tenant_waiting{tenant="support"} 1' in scrape
    )
    assert "vllm:num_requests_waiting 1.0" in (await support.send("GET", "/metrics")).text

    waiting.cancel()

    await until(lambda: not support.services.queue.waiting)
    release.set()
    await asyncio.gather(*running)
    assert len(engine.requests) == 2


async def test_an_override_needs_no_restart_and_leaves_others_alone(support, billing, engine):
    hold_answers(engine)
    override = TenantOverride(namespace="support", max_queue_seconds=1, max_concurrent_requests=3)
    support.table.policy = Policy(overrides=[override])
    *running, waiting = await queued(support, 3)
    await until(lambda: support.services.queue.waiting == 1)

    assert (await support.post()).refusal == (429, "too_many_requests")
    others = await queued(billing, 2)
    assert (await waiting).refusal == (429, "over_share")
    assert not any(each.done() for each in others)
    for task in (*running, *others):
        task.cancel()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", ROUTES)
async def test_tokens_are_counted_and_budgeted_whatever_the_caller_asks_to_see(
    support, billing, route, stream
):
    support.table.policy = Policy(max_tokens_per_minute=1)

    answer = await support.post(route, stream=stream)

    assert answer.status == 200
    assert await support.metric("spyreform_tokens_total", tenant="support") == COST
    if stream and route.endswith("completions"):
        assert all(event["choices"] for event in answer.events)
    refused = await support.post(route)
    assert refused.refusal == (429, "rate_limit_exceeded")
    assert int(refused.headers["Retry-After"]) == pytest.approx(60 * COST, abs=60)
    assert (await billing.post(route)).status == 200


@pytest.mark.parametrize(
    "fields", [{"stream": 1}, {"stream": "yes"}, {"stream": True, "stream_options": {"include_usage": "no"}}]
)
async def test_a_stream_is_counted_in_every_spelling_that_the_engine_takes(support, engine, fields):
    answer = await support.post(**fields)

    assert engine.requests[0].get("stream_options") == {"include_usage": True}
    assert all(event["choices"] for event in answer.events)
    assert await support.metric("spyreform_tokens_total", tenant="support") == COST


async def test_the_budget_is_in_the_headers_that_openai_s_client_knows(support, billing, engine):
    support.table.policy = Policy(overrides=[TenantOverride(namespace="support", max_tokens_per_minute=30)])
    create = support.openai.chat.completions.with_raw_response.create
    engine.play(Reply(BAD), Reply(GOOD))

    headers = (await create(model="scripted:triage", messages=HELLO)).headers

    assert (headers["x-ratelimit-limit-tokens"], headers["x-ratelimit-remaining-tokens"]) == ("30", "0")
    assert int(headers["x-ratelimit-reset-tokens"].removesuffix("s")) == pytest.approx(4 * COST, abs=10)
    support.table.policy = Policy(max_tokens_per_minute=1)
    with pytest.raises(openai.RateLimitError):
        await create(model="scripted:triage", messages=HELLO)
    support.table.policy = Policy()
    assert "x-ratelimit-limit-tokens" not in (await billing.post()).headers


async def test_a_burst_cannot_spend_far_past_the_budget(support, engine):
    support.table.policy = Policy(max_tokens_per_minute=1)
    release = hold_answers(engine)
    burst = await queued(support, 6)
    await until(lambda: support.services.queue.waiting == 4)

    release.set()

    assert sorted(each.status for each in await asyncio.gather(*burst)) == [200] * 2 + [429] * 4


async def test_a_new_budget_holds_for_the_requests_that_wait(support, engine):
    release = hold_answers(engine)
    burst = await queued(support, 6)
    await until(lambda: support.services.queue.waiting == 4)

    support.table.policy = Policy(max_tokens_per_minute=1)

    release.set()
    # The budget is whole for the first two of those that waited.
    assert sorted(each.status for each in await asyncio.gather(*burst))[-2:] == [429] * 2


async def test_a_case_does_not_get_its_tenant_s_callers_refused(support, engine):
    support.table.policy = Policy(max_concurrent_requests=1)
    release = hold_answers(engine)
    case = asyncio.create_task(support.gateway.answer_case(support.table.get("support", "triage"), HELLO))
    await until(lambda: engine.active)

    caller = asyncio.create_task(support.post())
    await until(lambda: caller.done() or engine.active == 2)
    release.set()

    assert ((await caller).status, await case) == (200, GOOD)
    assert not await support.metric("spyreform_tenant_in_flight")


async def test_a_stream_that_is_dropped_is_counted_as_far_as_it_got(support, engine):
    async def pause(request, number):
        if number == 4:
            await asyncio.Event().wait()

    engine.before_event = pause
    stream = await support.openai.chat.completions.create(model="scripted", messages=HELLO, stream=True)
    for _ in range(4):  # The first has no token.
        await anext(stream)

    await stream.close()

    assert await support.metric("spyreform_tokens_total", type="completion") == 3


@pytest.mark.parametrize(("length", "status"), [(40, 200), (4000, 429)])
async def test_hanging_up_does_not_make_a_prompt_free(support, engine, length, status):
    support.table.policy = Policy(max_tokens_per_minute=100)
    release = hold_answers(engine)
    dropped = asyncio.create_task(support.post(messages=[{"role": "user", "content": "a" * length}]))
    await until(lambda: engine.active)

    dropped.cancel()

    await until(lambda: not support.gateway.in_flight)
    release.set()
    assert (await support.post()).status == status


async def test_hanging_up_does_not_make_a_retry_s_prompt_free(support, engine, monkeypatch):
    async def responder(path, body):
        return Reply(BAD) if len(engine.requests) == 1 else await asyncio.Future()

    monkeypatch.setattr("tests.scripted_engine.PROMPT_TOKENS", 10**6)
    support.table.policy = Policy(max_tokens_per_minute=60)
    engine.responder = responder
    dropped = asyncio.create_task(support.post(CHAT, "triage"))
    await until(lambda: len(engine.requests) == 2)

    dropped.cancel()

    await until(lambda: not support.gateway.in_flight)
    assert int((await support.post()).headers["Retry-After"]) == pytest.approx(2 * 10**6, rel=0.1)


@pytest.mark.parametrize("n", [1, 3])
@pytest.mark.parametrize("limits", [Limits(answer_bytes=100)], ids=["small"])
async def test_an_answer_that_is_too_large_does_not_make_its_prompt_free(support, n):
    support.table.policy = Policy(max_tokens_per_minute=500)
    messages = [{"role": "user", "content": "a" * 4000}]

    assert (await support.post(CHAT, "triage", messages=messages, n=n)).refusal == (400, "answer_too_large")

    assert (await support.post()).refusal == (429, "rate_limit_exceeded")


@pytest.mark.parametrize("fields", [{}, {"stream": True}, {"n": 3}], ids=["whole", "stream", "batch"])
@pytest.mark.parametrize(("status", "outcome"), [(400, "refused"), (422, "refused"), (500, "error")])
async def test_the_engine_s_refusals_and_failures_spend_nothing(
    support, billing, engine, fields, status, outcome
):
    support.table.policy = Policy(max_tokens_per_minute=1)
    engine.play(Reply("a" * 10_000, token_length=1), Refusal(status))
    await billing.post()  # The queue now knows how fast the engine writes.

    answer = await support.post(**fields)

    assert answer.headers["x-ratelimit-reset-tokens"] == "0s"
    assert await support.metric("spyreform_requests_total", tenant="support", outcome=outcome) == 1


def cut_streams(engine, events):
    async def cut(request, number):
        if number == events:
            request.transport.close()
            await asyncio.Future()

    engine.before_event = cut


@pytest.mark.parametrize("route", ROUTES)
async def test_a_stream_that_is_cut_counts_only_the_events_that_have_tokens(support, engine, route):
    engine.play(Reply("word" * 100))
    cut_streams(engine, 10)

    answer = await support.post(route, stream=True)

    assert answer.error["code"] == "engine_failed"
    assert await support.metric("spyreform_tokens_total") == answer.text.count("word") > 0


@pytest.mark.parametrize("route", [CHAT, RESPONSES, MESSAGES])
@pytest.mark.parametrize("name", [None, "triage"])
async def test_a_stream_that_is_cut_counts_the_calls_after_the_first(support, engine, route, name):
    engine.play(Reply("", tool_calls=[("f", GOOD), ("f", json.dumps({"note": "word" * 200}))]))
    cut_streams(engine, 100)

    answer = await support.post(route, name, stream=True, **offering(route, "auto", f=TRIAGE))

    assert answer.error["code"] == "engine_failed"
    # The rest of the events frame the calls.
    assert 75 < await support.metric("spyreform_tokens_total") < 100


async def test_a_usage_that_has_come_counts_even_if_the_caller_leaves_before_the_end(support, engine):
    async def hold_the_end(request, number):
        if number == Reply(GOOD).token_count + 3:
            await asyncio.Future()

    engine.before_event = hold_the_end
    stream = await support.openai.chat.completions.create(
        model="scripted", messages=HELLO, stream=True, stream_options={"include_usage": True}
    )
    while not (await anext(stream)).usage:
        pass

    await stream.close()

    assert await support.metric("spyreform_tokens_total") == COST


@pytest.mark.parametrize("limits", [Limits(), Limits(answer_bytes=10)], ids=["kept", "passed on"])
async def test_a_prompt_counts_whole_when_messages_reports_its_cached_part_apart(support, engine):
    usage = {
        "input_tokens": 1,
        "cache_read_input_tokens": 20,
        "cache_creation_input_tokens": 300,
        "output_tokens": 1,
    }
    engine.play(web.json_response({"content": [], "stop_reason": "end_turn", "usage": usage}))

    await support.post(MESSAGES)

    assert await support.metric("spyreform_tokens_total", type="prompt") == 321


async def test_every_call_leaves_a_line_that_says_who_called_what(keyless, support, caplog, capsys):
    caplog.set_level(logging.INFO, "spyreform_sidecar")
    await support.post(CHAT, "triage")
    await support.send("GET", "/v1/schemas/triage")
    await keyless.send("GET", "/a-caller's-text")

    lines = await access_log(capsys, 3)

    assert [[each[key] for key in ("client", "tenant", "route", "status", "outcome")] for each in lines] == [
        ["127.0.0.1", "support", CHAT, 200, "valid"],
        ["127.0.0.1", "support", "/v1/schemas", 200, "unchecked"],
        ["127.0.0.1", "", "(unknown)", 401, "refused"],
    ]
    assert (lines[0]["schema"], lines[0]["prompt_tokens"]) == ("triage", PROMPT_TOKENS)


async def test_a_client_that_reads_slowly_holds_no_slot_and_loses_nothing(support, billing, engine):
    text = "abcdefg" * 100_000
    engine.play(Reply(text, token_length=200))
    create = support.openai.chat.completions.create
    unread = [await create(model="scripted", messages=HELLO, stream=True) for _ in range(2)]
    engine.play(Reply(GOOD))

    async with asyncio.timeout(20):  # Less than it takes to drop them as stalled.
        assert (await billing.post()).status == 200

    for stream in unread:
        assert "".join([chunk.choices[0].delta.content or "" async for chunk in stream]) == text


@pytest.mark.parametrize("budget", [None, 10**6])
async def test_a_budget_that_is_raised_holds_for_the_requests_that_wait(support, engine, budget):
    support.table.policy = Policy(max_tokens_per_minute=1)
    release = hold_answers(engine)
    burst = await queued(support, 4)
    await until(lambda: support.services.queue.waiting == 2)

    support.table.policy = Policy(max_tokens_per_minute=budget)

    release.set()
    answers = await asyncio.gather(*burst)
    assert [each.status for each in answers] == [200] * 4
    assert answers[-1].headers.get("x-ratelimit-limit-tokens") == (budget and str(budget))


async def test_counting_tokens_needs_no_budget(support):
    support.table.policy = Policy(max_tokens_per_minute=1)
    await support.post()

    assert [(await support.send("POST", path, json={})).status for path in ("/tokenize", CHAT)] == [200, 429]
