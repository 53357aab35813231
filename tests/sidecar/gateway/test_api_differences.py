"""What OpenAI's and Anthropic's APIs take and give, and vLLM does not."""

import json

import pytest

from tests.harness.gateway import BAD, CHAT, GOOD, HELLO, MESSAGES, RESPONSES, ROUTES, TRIAGE, offering
from tests.harness.manifests import closed_object
from tests.harness.turns import take_turn
from tests.scripted_engine import PROMPT_TOKENS, Reply

CONTEXT = 1024
LOOKUP = closed_object(id={"type": "integer"})
FORMAT = {"type": "json_schema", "name": "Triage", "strict": True, "schema": TRIAGE}

streamed_and_not = pytest.mark.parametrize("stream", [False, True])
openai_routes_with_tools = pytest.mark.parametrize("route", [CHAT, RESPONSES])


def finished(answer, stream):
    return answer.events[-1]["response"] if stream else answer.json


def said(text):
    return {"type": "output_text", "text": text}


def allowing(route, mode, *names):
    """Two tools, of which only some may be called."""
    references = [offering(route, name, **{name: {}})["tool_choice"] for name in names]
    allowed = {"mode": mode, "tools": references}
    choice = {"type": "allowed_tools"} | ({"allowed_tools": allowed} if route == CHAT else allowed)
    return offering(route, "auto", lookup=LOOKUP, delete=LOOKUP) | {"tool_choice": choice}


@streamed_and_not
@pytest.mark.parametrize("name", ["triage", None])
async def test_the_details_of_a_responses_usage_are_numbers(rig, name, stream):
    answer = await rig.post(RESPONSES, name, stream=stream)
    assert finished(answer, stream)["usage"]["input_tokens_details"] == {"cached_tokens": 0}


@streamed_and_not
@pytest.mark.parametrize("name", ["triage", None])
async def test_a_response_repeats_the_format_of_its_own_request(rig, engine, name, stream):
    answer = await rig.post(RESPONSES, name, stream=stream, text={"format": FORMAT})
    later = await rig.post(RESPONSES, name, stream=stream)

    assert "format" not in engine.requests[0]["text"]
    assert finished(answer, stream)["text"] == {"format": FORMAT}
    assert "text" not in finished(later, stream)


async def test_a_retried_response_is_restated_too(rig, engine):
    engine.play(Reply(BAD), Reply(GOOD))
    response = (await rig.post(RESPONSES, text={"format": FORMAT})).json

    assert (response["usage"]["input_tokens"], response["text"]) == (2 * PROMPT_TOKENS, {"format": FORMAT})
    assert response["usage"]["input_tokens_details"] == {"cached_tokens": 0}


@pytest.mark.parametrize("name", ["triage", None])
@pytest.mark.parametrize(
    "turn",
    [
        {"content": [said('Ça "va"\n🙂')]},
        {"type": "message", "content": [said('Ça "va"'), said("\n🙂")]},
        {"content": [{"type": "input_text", "text": 'Ça "va"'}, {"type": "refusal", "refusal": "\n🙂"}]},
    ],
)
async def test_the_engine_gets_all_of_an_earlier_answer_in_one_part(rig, engine, name, turn):
    await rig.post(RESPONSES, name, input=[*HELLO, {"role": "assistant", **turn}, *HELLO])

    expected = {"type": "message", "role": "assistant", "content": [said('Ça "va"\n🙂')]}
    assert engine.requests[0]["input"] == [*HELLO, expected, *HELLO]


@pytest.mark.parametrize("reference", [{"type": "item_reference", "id": "msg_1"}, {"id": "msg_1"}])
async def test_a_reference_to_an_item_is_refused_with_the_way_out(rig, engine, reference):
    answer = await rig.post(RESPONSES, "triage", input=[*HELLO, reference, *HELLO])

    assert (answer.refusal, engine.requests) == ((400, "unsupported_parameter"), [])
    assert "`store`" in answer.error["message"]


async def test_nulls_that_the_engine_refuses_are_left_out(rig, engine):
    await rig.post(
        RESPONSES, tools=None, tool_choice=None, service_tier=None, truncation=None, background=None
    )
    assert engine.requests[0].keys() == {"model", "input"}


@openai_routes_with_tools
async def test_tools_that_are_allowed_need_not_be_called(rig, route):
    assert await take_turn(rig, route, "triage", **allowing(route, "auto", "lookup")) == (GOOD, [])


@openai_routes_with_tools
@pytest.mark.parametrize("mode", ["auto", "required"])
async def test_only_the_allowed_tools_can_be_called(rig, engine, route, mode):
    engine.play(Reply("", tool_calls=[("lookup", '{"id": 3}')]))

    turn = await take_turn(
        rig, route, None, response_format={"type": "json_object"}, **allowing(route, mode, "lookup")
    )

    assert turn == ("", [("lookup", {"id": 3})])
    assert "delete" not in json.dumps(engine.requests[0])


@openai_routes_with_tools
@pytest.mark.parametrize(("mode", "names"), [("auto", ["other"]), ("required", []), ("often", ["lookup"])])
async def test_allowed_tools_that_cannot_be_met_are_refused(rig, engine, route, mode, names):
    answer = await rig.post(route, **allowing(route, mode, *names))
    assert (answer.status, answer.error["param"], engine.requests) == (400, "tool_choice", [])


@pytest.mark.parametrize("route", ROUTES)
async def test_a_top_p_of_zero_leaves_only_the_likeliest_token(rig, engine, route):
    await rig.post(route, top_p=0)
    assert 0 < engine.requests[0]["top_p"] < 1 / 500_000


@pytest.mark.parametrize(
    ("name", "fields", "sent"),
    [
        (None, {}, CONTEXT - PROMPT_TOKENS),
        ("triage", {}, (CONTEXT - PROMPT_TOKENS) // 2),
        (None, {"output_config": {"format": FORMAT}}, (CONTEXT - PROMPT_TOKENS) // 2),
        ("short", {}, 50),
        (None, offering(MESSAGES, "report", report=TRIAGE), None),
        ("short", {"max_tokens": CONTEXT - 1}, CONTEXT - 1),
    ],
)
async def test_a_limit_on_messages_that_no_prompt_leaves_room_for_is_none(rig, engine, name, fields, sent):
    rig.serve("short", TRIAGE, max_tokens=50)

    answer = await rig.post(MESSAGES, name, **{"max_tokens": CONTEXT} | fields)

    assert (answer.status, engine.requests[0].get("max_tokens")) == (200, sent)
