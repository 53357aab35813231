"""A JSON Schema that goes to the engine as a grammar is still a JSON Schema to its caller."""

import json
import re
from types import SimpleNamespace

import pytest

from spyreform.analysis.verdicts import Analyzer
from spyreform.api.deployment import Backend, Whitespace
from spyreform.verdict import Policy
from spyreform_sidecar.gateway.dialects.messages_as_chat import as_chat_request
from spyreform_sidecar.gateway.plan.tools import MAX_JOINED_CHARACTERS
from tests.harness.analysis import running_analyzer
from tests.harness.gateway import CHAT, HELLO, MESSAGES, RESPONSES, ROUTES, offering
from tests.harness.manifests import closed_object
from tests.scripted_engine import Reply

NOTE = closed_object(note={"type": "string", "maxLength": 8, "description": "What to say"})
FLAG = closed_object(urgent={"type": "boolean"})
QUOTED, TOO_LONG = json.dumps({"note": 'Say "go"'}), json.dumps({"note": "a" * 9})

routes_with_tools = pytest.mark.parametrize("route", [CHAT, RESPONSES, MESSAGES])
streamed_and_not = pytest.mark.parametrize("stream", [False, True])


def calling(name, arguments, **options):
    return Reply("", tool_calls=[(name, arguments)], **options)


@pytest.fixture(scope="module")
def analyzer():
    """Real verdicts, given in this process, since each test has a loop of its own."""
    with running_analyzer("xgrammar") as local:
        real = Analyzer(local.compiler, Backend.XGRAMMAR, Whitespace.COMPACT)

        async def verdict(definition, policy):
            return real.verdict(definition, policy)

        async def backend():
            return Backend.XGRAMMAR

        yield SimpleNamespace(verdict=verdict, backend=backend)


@streamed_and_not
@pytest.mark.parametrize("route", ROUTES)
async def test_an_inline_schema_is_sent_as_a_grammar_and_may_have_stop_strings(rig, engine, route, stream):
    engine.play(Reply(QUOTED))
    stop = {"stop_sequences" if route == MESSAGES else "stop": ["END"]}

    assert await rig.ask(route, None, stream=stream, guided_json=NOTE, **stop) == QUOTED
    assert list(engine.requests[-1]["structured_outputs"]) == ["grammar"]
    assert engine.requests[-1]["stop"] == ["END"]


@streamed_and_not
async def test_messages_says_when_an_inline_answer_was_cut_off(rig, engine, stream):
    engine.play(Reply('{"note": "a', finish="length"))
    answer = await rig.post(MESSAGES, guided_json=NOTE, stream=stream)

    assert answer.status == 200
    assert '"stop_reason":"max_tokens"' in answer.text.replace(" ", "")


@routes_with_tools
async def test_a_forced_tool_gets_a_grammar_and_keeps_its_own_schema_for_the_prompt(rig, engine, route):
    engine.play(calling("say", QUOTED))

    assert (await rig.post(route, **offering(route, "say", say=NOTE, flag=FLAG))).status == 200

    sent = engine.requests[-1]
    assert (list(sent["structured_outputs"]), sent["tool_choice"]) == (["grammar"], "none")
    assert sent["tools"][0].get("function", sent["tools"][0])["parameters"] == NOTE


async def test_required_tools_go_as_grammars_until_the_whole_is_too_long(rig, engine):
    note = {"type": "string", "maxLength": 900, "pattern": "^[^,]+$"}
    notes = {f"say{n}": closed_object(note=note, more={"const": "a" * 4000}) for n in range(40)}
    engine.play(calling("say39", json.dumps({"note": "a" * 901, "more": "a" * 4000})))

    answer = await rig.post(**offering(CHAT, "required", flag=FLAG, **notes))

    tag = engine.requests[-1]["structured_outputs"]["structural_tag"]
    kinds = re.findall(r'"type":"(grammar|json_schema)"', tag)
    assert (kinds[0], kinds[-1], len(kinds)) == ("grammar", "json_schema", 41)
    assert len(tag) < 1.5 * MAX_JOINED_CHARACTERS
    assert answer.error["violation"]["keyword"] == "maxLength"


@routes_with_tools
async def test_the_length_in_a_strict_tool_with_no_schema_beside_it_is_left_to_the_guard(rig, engine, route):
    rig.table.policy = Policy(disable_fallback=True)
    engine.play(calling("say", TOO_LONG), calling("say", QUOTED))

    assert (await rig.post(route, **offering(route, "auto", "say", say=NOTE))).status == 200

    sent = json.dumps(engine.requests[-1])
    assert len(engine.requests) == 2
    assert "What to say" in sent and "maxLength" not in sent and "structured_outputs" not in sent


def test_a_conversation_with_tools_and_images_is_translated_in_order():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
    use = {"type": "tool_use", "id": "a", "name": "look", "input": {"at": 1}}
    result = {
        "type": "tool_result",
        "tool_use_id": "a",
        "content": [{"type": "text", "text": "Seen."}, image],
    }
    turns = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]

    assert as_chat_request({"messages": HELLO + turns})["messages"][1:] == [
        {
            "role": "assistant",
            "tool_calls": [
                {"id": "a", "type": "function", "function": {"name": "look", "arguments": '{"at": 1}'}}
            ],
        },
        {"role": "tool", "tool_call_id": "a", "content": "Seen."},
        {
            "role": "user",
            "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}],
        },
    ]
