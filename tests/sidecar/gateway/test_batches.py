"""Requests for more answers than the engine has free slots."""

import asyncio
import json

import pytest
import yaml

from spyreform.verdict import Policy
from tests.harness.gateway import BAD, CHAT, COMPLETIONS, GOOD, TRIAGE, hold_answers, running_gateway, until
from tests.scripted_engine import PROMPT_TOKENS, Refusal, Reply

SLOTS = 2
streamed_and_not = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
async def keyless(engine, analyzer, keys):
    async with running_gateway(engine, analyzer, keys, slots=SLOTS) as rig:
        rig.serve("triage", TRIAGE)
        yield rig


async def echo(path, body):
    return Reply(f"{body['prompt']} {body.get('seed')}")


async def test_a_small_tenant_passes_a_batch(support, billing, engine):
    release = hold_answers(engine)
    batch = asyncio.create_task(support.post(n=20, user="batch"))
    await until(lambda: engine.active == SLOTS)
    small = asyncio.create_task(billing.post(user="small"))
    await until(lambda: support.services.queue.waiting)

    release.set()

    assert ((await small).status, len((await batch).json["choices"])) == (200, 20)
    assert [sent["user"] for sent in engine.requests].index("small") in (SLOTS, SLOTS + 1)


@streamed_and_not
@pytest.mark.parametrize("prompts", [["a", "b", "c"], [[1, 2], [3], [4]]])
async def test_answers_have_the_places_seeds_and_usage_of_one_request(support, engine, prompts, stream):
    engine.responder = echo
    options = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}

    answer = await support.post(COMPLETIONS, prompt=prompts, n=2, seed=10, **options)

    texts, responses = [""] * 6, answer.events if stream else [answer.json]
    for choice in (choice for each in responses for choice in each["choices"]):
        texts[choice["index"]] += choice["text"]
    assert texts == [f"{prompt} {seed}" for prompt in prompts for seed in (10, 11)]
    read, written = 3 * PROMPT_TOKENS, sum(Reply(text).token_count for text in texts)
    [usage] = [each["usage"] for each in responses if each.get("usage")]
    assert usage == {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    assert await support.metric("spyreform_tokens_total") == read + written
    assert answer.text.count("[DONE]") == stream


@pytest.mark.parametrize(
    ("fields", "sent"),
    [
        ({"n": SLOTS}, [SLOTS]),
        ({"n": 3, "seed": -1}, [1, 1, 1]),
        ({"n": 3, "prompt": ["a", "b"], "use_beam_search": True}, [3, 3]),
    ],
)
async def test_only_what_is_too_large_and_independent_is_split(support, engine, fields, sent):
    assert (await support.post(COMPLETIONS, **fields)).status == 200
    assert [(body["n"], body.get("seed")) for body in engine.requests] == [
        (n, fields.get("seed")) for n in sent
    ]


async def test_what_does_not_fit_beside_others_takes_the_free_slots_and_no_more(support, billing, engine):
    release = hold_answers(engine)
    other = asyncio.create_task(billing.post())
    await until(lambda: engine.active)
    batch = asyncio.create_task(support.post(n=SLOTS))
    await until(lambda: engine.active == SLOTS)

    assert (engine.requests[-1]["n"], support.services.queue.waiting) == (1, 1)

    release.set()
    assert [len(each.json["choices"]) for each in await asyncio.gather(other, batch)] == [1, SLOTS]


async def test_every_choice_is_checked_and_retried(support, engine):
    engine.play(Reply(GOOD), Reply(GOOD), Reply(BAD), Reply(GOOD))

    answer = await support.post(CHAT, "triage", n=3)

    assert [each["message"]["content"] for each in answer.json["choices"]] == [GOOD] * 3
    assert (answer.headers["x-spyreform-attempts"], len(engine.requests)) == ("2", 6)
    assert answer.json["usage"]["prompt_tokens"] == 2 * PROMPT_TOKENS


async def test_no_choice_of_a_stream_ends_before_all_have_passed(support, engine):
    engine.play(Reply(GOOD), Reply(GOOD), Reply(BAD))

    answer = await support.post(CHAT, "triage", n=3, stream=True)

    assert answer.error["code"] == "output_invalid"
    assert not any(choice["finish_reason"] for each in answer.events[:-1] for choice in each["choices"])


@streamed_and_not
async def test_a_forced_tool_is_called_in_every_choice(support, engine, stream):
    engine.play(Reply(GOOD))
    tools = [{"type": "function", "function": {"name": "report", "parameters": TRIAGE}}]
    request = {"model": "scripted:triage", "messages": [], "n": 3, "tools": tools, "tool_choice": "required"}

    if stream:
        async with support.openai.chat.completions.stream(**request) as events:
            answer = await events.get_final_completion()
    else:
        answer = await support.openai.chat.completions.create(**request)

    calls = [each.message.tool_calls[0].function for each in answer.choices]
    assert [(call.name, json.loads(call.arguments)) for call in calls] == [("report", json.loads(GOOD))] * 3


@streamed_and_not
async def test_one_refusal_ends_the_whole_request_and_frees_its_slots(support, engine, stream):
    async def responder(path, body):
        return Refusal(message="too long") if body["prompt"] == "b" else await asyncio.Event().wait()

    engine.responder = responder

    answer = await support.post(COMPLETIONS, prompt=["a", "b", "c"], stream=stream)

    assert (answer.refusal, answer.error["message"]) == ((400, "engine_refused"), "too long")
    await until(lambda: not engine.active)
    engine.responder = echo
    assert (await support.post(COMPLETIONS, n=3)).status == 200


async def test_a_caller_that_hangs_up_ends_every_part(support, engine):
    hold_answers(engine)
    batch = asyncio.create_task(support.post(n=20))
    await until(lambda: engine.active == SLOTS)

    batch.cancel()

    await until(lambda: not engine.active)
    assert await support.metric("spyreform_requests_total", outcome="cancelled") == 1
    assert len(engine.requests) == SLOTS


async def test_a_batch_s_later_answers_show_as_waiting(support, engine):
    hold_answers(engine)
    batch = asyncio.create_task(support.post(n=20))
    await until(lambda: engine.active == SLOTS)

    scrape = (await support.send("GET", f"{support.admin_url}/metrics")).text

    assert "spyreform_requests_waiting 18" in scrape and 'tenant_waiting{tenant="support"} 18' in scrape
    assert "vllm:num_requests_waiting 18.0" in (await support.send("GET", "/metrics")).text
    batch.cancel()
    assert await support.metric("spyreform_requests_waiting") == 0


async def test_a_batch_that_has_begun_is_not_refused_for_waiting(support, billing, engine):
    release = hold_answers(engine)
    other = asyncio.create_task(billing.post())
    await until(lambda: engine.active)
    support.table.policy = Policy().model_copy(update={"max_queue_seconds": 0.01})
    batch = asyncio.create_task(support.post(n=5))
    await until(lambda: engine.active == SLOTS)

    assert (await support.post(n=5)).refusal == (429, "over_share")

    release.set()
    assert [each.status for each in await asyncio.gather(batch, other)] == [200, 200]
    assert len(engine.requests) == 6


async def test_a_tenant_s_own_requests_take_turns_with_its_batch(support, engine):
    release = hold_answers(engine)
    batch = asyncio.create_task(support.post(n=20, user="batch"))
    await until(lambda: engine.active == SLOTS)
    singles = [asyncio.create_task(support.post(user="single")) for _ in range(6)]
    await until(lambda: support.services.queue.waiting == 6)

    release.set()

    await asyncio.gather(batch, *singles)
    assert [sent["user"] for sent in engine.requests[: SLOTS + 7]].count("single") == 6


async def test_a_stream_that_is_dropped_is_counted_as_far_as_each_part_got(support, engine):
    async def pause(request, number):
        if number == 4:
            await asyncio.Event().wait()

    engine.before_event = pause
    stream = await support.openai.chat.completions.create(model="scripted", messages=[], n=3, stream=True)
    for _ in range(4 * SLOTS):  # The first of each has no token.
        await anext(stream)

    await stream.close()

    assert await support.metric("spyreform_tokens_total", type="completion") == 3 * SLOTS


@streamed_and_not
async def test_every_choice_is_rendered_and_budgeted(support, engine, stream):
    support.table.policy = Policy(max_tokens_per_minute=1)

    answer = await support.post(
        COMPLETIONS, n=3, stream=stream, structured_outputs={"name": "triage", "render": "yaml"}
    )

    texts = [""] * 3
    for choice in (each for part in (answer.events if stream else [answer.json]) for each in part["choices"]):
        texts[choice["index"]] += choice["text"]
    assert list(map(yaml.safe_load, texts)) == [json.loads(GOOD)] * 3
    spent = PROMPT_TOKENS + 3 * Reply(GOOD).token_count
    assert int(answer.headers["x-ratelimit-reset-tokens"][:-1]) == pytest.approx(60 * spent, abs=59)


@streamed_and_not
@pytest.mark.parametrize(("status", "answers"), [(400, SLOTS), (500, 0)])
async def test_only_a_failure_of_the_engine_leaves_a_batch_s_schema_suspect(
    support, engine, stream, status, answers
):
    async def fail_the_second(path, body):
        return Refusal(status) if len(engine.requests) == SLOTS else await asyncio.Future()

    engine.responder = fail_the_second
    await support.post(CHAT, "triage", n=SLOTS + 1, stream=stream)

    traffic = support.services.engine.traffic
    assert (traffic.in_flight, traffic.answers["support/triage"]) == ({}, answers)
