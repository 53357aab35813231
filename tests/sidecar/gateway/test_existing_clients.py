import asyncio
import json
from types import SimpleNamespace

import pytest

from spyreform.api.deployment import InlineSchemas
from spyreform.constraint import Kind
from spyreform.findings import Finding
from spyreform.verdict import EngineConstraint, Policy, Verdict
from spyreform_sidecar.analysis.pool import CompilerUnavailable
from spyreform_sidecar.gateway import token_buckets
from spyreform_sidecar.gateway.plan import inline
from spyreform_sidecar.settings import Limits
from tests.harness.gateway import CHAT, COMPLETIONS, MESSAGES, RESPONSES, ROUTES, TRIAGE, request_for, until
from tests.scripted_engine import Reply

SCHEMA = {"type": "object", "properties": {"at": {"type": "string"}}, "required": ["at"]}
FORMAT = {"type": "json_schema", "json_schema": {"name": "Look", "schema": SCHEMA}}
LOOK = '{"at": "logs"}'
REJECTION = Verdict(findings=[Finding(severity="error", code="no", pointer="/not", message="It is ignored.")])
CHAT_TOOL = {"type": "function", "function": {"name": "look", "parameters": SCHEMA}}
RESPONSES_TOOL = {"type": "function", "name": "look", "parameters": SCHEMA}

EVERY_INLINE_PLACE = [
    (CHAT, {"response_format": FORMAT}),
    (CHAT, {"response_format": {"type": "structural_tag", "structures": [], "triggers": []}}),
    (CHAT, {"structured_outputs": {"json": json.dumps(SCHEMA)}}),
    (CHAT, {"structured_outputs": {"grammar": 'root ::= "a"'}}),
    (CHAT, {"tools": [CHAT_TOOL], "tool_choice": "required"}),
    (CHAT, {"tools": [CHAT_TOOL], "tool_choice": {"type": "function", "function": {"name": "look"}}}),
    (CHAT, {"tools": [{"function": CHAT_TOOL["function"] | {"strict": True}}]}),
    (RESPONSES, {"text": {"format": {"type": "json_schema", "name": "Look", "schema": SCHEMA}}}),
    (RESPONSES, {"tools": [RESPONSES_TOOL], "tool_choice": {"type": "function", "name": "look"}}),
    (RESPONSES, {"tools": [{"type": "namespace", "tools": [RESPONSES_TOOL]}], "tool_choice": "required"}),
    (MESSAGES, {"output_config": {"format": {"schema": SCHEMA}}}),
    (MESSAGES, {"tools": [{"name": "look", "input_schema": SCHEMA}], "tool_choice": {"type": "any"}}),
]


async def passes_untouched(rig, engine, route, fields):
    raw = json.dumps(request_for(route, rig.model) | fields, indent=3).encode()
    await rig.send("POST", route, data=raw)
    return any(body == raw for _, body in engine.received)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "fields",
    [
        {"vendor": {"big": 10**30, "lone": "\ud800"}, "echo": True},
        {"response_format": {"type": "text"}, "structured_outputs": None, "guided_json": None},
        {"tools": [CHAT_TOOL]},
    ],
)
async def test_plain_requests_pass_byte_for_byte(rig, engine, route, fields):
    rig.table.policy = Policy(inline_schemas=InlineSchemas.DENY)
    assert await passes_untouched(rig, engine, route, fields)


async def test_json_mode_is_no_inline_schema(rig, engine):
    rig.table.policy = Policy(inline_schemas=InlineSchemas.DENY)
    assert await passes_untouched(rig, engine, CHAT, {"response_format": {"type": "json_object"}})


@pytest.mark.parametrize(("route", "fields"), EVERY_INLINE_PLACE)
async def test_the_policy_covers_every_place_for_an_inline_schema(rig, engine, analyzer, route, fields):
    analyzer.outcome = REJECTION
    checked = await rig.post(route, **fields)
    assert checked.refusal == (400, "schema_rejected")
    assert "/not: It is ignored." in checked.error["message"]

    rig.table.policy = Policy(inline_schemas=InlineSchemas.DENY)
    assert (await rig.post(route, **fields)).refusal == (400, "inline_schema_denied")
    assert not engine.requests

    rig.table.policy = Policy(inline_schemas=InlineSchemas.ALLOW)
    assert await passes_untouched(rig, engine, route, fields) == ("tool_choice" not in fields)
    assert engine.requests and len(analyzer.asked) == 1


@pytest.mark.parametrize("policy", [InlineSchemas.CHECK, InlineSchemas.ALLOW])
@pytest.mark.parametrize(
    ("route", "fields", "expected"),
    [
        (CHAT, {"guided_json": {"type": "null"}}, {"json": '{"type":"null"}'}),
        (CHAT, {"guided_json": '{"type": "null"}'}, {"json": '{"type":"null"}'}),
        (CHAT, {"guided_regex": "a+"}, {"regex": "a+"}),
        (CHAT, {"guided_choice": ["a", "b"]}, {"choice": ["a", "b"]}),
        (CHAT, {"guided_grammar": 'root ::= "a"'}, {"grammar": 'root ::= "a"'}),
        (CHAT, {"guided_regex": "a+", "structured_outputs": {"regex": "a+"}}, {"regex": "a+"}),
        (RESPONSES, {"response_format": {"type": "json_object"}}, {"json": '{"type":"object"}'}),
    ],
)
async def test_what_the_engine_would_ignore_is_translated(rig, engine, policy, route, fields, expected):
    rig.table.policy = Policy(inline_schemas=policy)
    await rig.post(route, **fields)
    assert engine.requests[0] == request_for(route, rig.model) | {"structured_outputs": expected}


@pytest.mark.parametrize(
    "fields",
    [
        {"guided_json": SCHEMA, "guided_regex": "a"},
        {"guided_choice": ["a"], "response_format": FORMAT},
        {"structured_outputs": {"json": {"type": "null"}}, "response_format": FORMAT},
        {"structured_outputs": {"regex": "a", "choice": ["a"]}},
        {"guided_regex": "a", "tools": [CHAT_TOOL], "tool_choice": "required"},
    ],
)
async def test_conflicting_constraints_are_refused(rig, fields):
    assert (await rig.post(**fields)).refusal == (400, "conflicting_constraints")


async def test_a_forced_tool_sets_aside_an_agents_final_format(rig, engine):
    engine.play(Reply(LOOK))
    final = {"type": "json_schema", "json_schema": {"name": "Triage", "schema": TRIAGE}}

    assert (await rig.post(response_format=final, tools=[CHAT_TOOL], tool_choice="required")).status == 200
    assert "response_format" not in engine.requests[0]
    assert json.loads(engine.requests[0]["structured_outputs"]["json"]) == SCHEMA


async def test_a_repeated_field_cannot_smuggle_a_schema_past_the_policy(rig, engine):
    rig.table.policy = Policy(inline_schemas=InlineSchemas.DENY)
    raw = b'{"structured_outputs": null, "structured_\\u006futputs": {"regex": "a"}}'
    assert (await rig.send("POST", CHAT, data=raw)).refusal == (400, "inline_schema_denied")


@pytest.mark.parametrize("policy", InlineSchemas)
async def test_an_inline_schema_equal_to_a_registered_one_uses_its_warm_text(rig, engine, analyzer, policy):
    rig.table.policy = Policy(inline_schemas=policy)
    rig.serve("triage", TRIAGE, engine_text='{"title": "warm"}')

    await rig.post(structured_outputs={"json": json.dumps(TRIAGE, indent=2)})

    assert engine.requests[0]["structured_outputs"] == {"json": '{"title": "warm"}'}
    assert not analyzer.asked


async def test_the_engine_gets_the_text_that_the_compiler_passed(rig, engine, analyzer):
    analyzer.outcome = Verdict(engine=EngineConstraint(kind=Kind.JSON, text='{"type":"object"}'))

    await rig.post(response_format=FORMAT)
    await rig.post(tools=[CHAT_TOOL], tool_choice="required")
    assert [each["structured_outputs"] for each in engine.requests] == [{"json": '{"type":"object"}'}] * 4

    await rig.post(tools=[{"function": CHAT_TOOL["function"] | {"strict": True}}])
    assert engine.requests[-1]["tools"][0]["function"]["parameters"] == {"type": "object"}


async def test_a_lowered_tool_keeps_its_descriptions(rig, engine, analyzer):
    node = {
        "description": "A stop.",
        "properties": {"next": {"$ref": "#/$defs/Stop", "description": "Then."}},
    }
    original = {"properties": {"stops": {"items": {"$ref": "#/$defs/Stop"}}}, "$defs": {"Stop": node}}
    lowered = {
        "properties": {"stops": {"items": {"$ref": "#/$defs/0"}}},
        "$defs": {"0": {"properties": {"next": {"$ref": "#/$defs/0"}}}},
    }
    analyzer.outcome = Verdict(engine=EngineConstraint(kind=Kind.JSON, text=json.dumps(lowered)))

    await rig.post(tools=[{"function": {"name": "route", "parameters": original, "strict": True}}])

    sent = engine.requests[0]["tools"][0]["function"]["parameters"]
    assert sent["properties"]["stops"]["items"]["description"] == "A stop."
    assert sent["$defs"]["0"]["properties"]["next"]["description"] == "Then."


async def test_a_schema_is_compiled_once_for_each_policy(rig, engine, analyzer):
    engine.play(Reply(LOOK))
    analyzer.may_answer.clear()
    requests = [asyncio.create_task(rig.post(response_format=FORMAT)) for _ in range(5)]
    await until(lambda: rig.gateway.in_flight == 5 and analyzer.asked)
    requests.pop(0).cancel()
    await until(lambda: rig.gateway.in_flight == 4)
    analyzer.may_answer.set()

    assert [answer.status for answer in await asyncio.gather(*requests)] == [200] * 4
    await rig.post(guided_json=SCHEMA)
    assert len(analyzer.asked) == 1
    rig.table.policy = Policy(disable_fallback=True)
    await rig.post(guided_json=SCHEMA)
    assert len(analyzer.asked) == 2


async def test_the_queue_is_bounded_and_never_delays_a_name(rig, analyzer):
    analyzer.may_answer.clear()
    requests = [asyncio.create_task(rig.post(guided_regex=f".+|{n}")) for n in range(inline.MAX_QUEUED + 1)]

    refused = await next(asyncio.as_completed(requests))
    assert refused.refusal == (429, "compiler_busy")
    assert "Retry-After" in refused.headers
    assert (await rig.post(CHAT, "triage")).status == 200
    assert len(analyzer.asked) == 1

    analyzer.may_answer.set()
    assert sum(answer.status == 200 for answer in await asyncio.gather(*requests)) == inline.MAX_QUEUED


@pytest.mark.parametrize("limits", [Limits(inline_cache_entries=2), Limits(inline_cache_characters=2)])
async def test_the_least_recently_used_verdict_is_forgotten(rig, analyzer):
    for regex in "abacab":
        await rig.post(guided_regex=regex)
    assert "".join(constraint.text for constraint in analyzer.asked) == "abcb"


async def test_an_absent_compiler_is_no_verdict(rig, engine, analyzer):
    engine.play(Reply("a"))
    analyzer.outcome = CompilerUnavailable()
    assert (await rig.post(guided_regex="a")).refusal == (503, "compiler_unavailable")
    analyzer.outcome = None
    assert (await rig.post(guided_regex="a")).status == 200


async def test_new_inline_schemas_have_a_quota_of_compile_time(support, billing, engine, analyzer):
    anything = EngineConstraint(kind=Kind.REGEX, text=".+")
    analyzer.outcome = Verdict(engine=anything, compile_seconds=inline.COMPILE_BURST_SECONDS * 0.6)

    *admitted, refused = [await support.post(guided_regex=f".+|{n}") for n in range(3)]

    assert [answer.status for answer in admitted] == [200, 200]
    assert refused.refusal == (429, "compile_quota")
    assert (
        0 < int(refused.headers["Retry-After"]) <= 0.2 * inline.COMPILE_BURST_SECONDS / inline.COMPILE_SHARE
    )
    assert (await support.post(guided_regex=".+|0")).status == 200
    assert (await support.post(CHAT, "triage")).status == 200
    assert (await billing.post(guided_regex=".+|2")).status == 200


async def test_compile_time_comes_back(support, engine, analyzer, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(token_buckets, "time", clock)
    anything = EngineConstraint(kind=Kind.REGEX, text=".+")
    analyzer.outcome = Verdict(engine=anything, compile_seconds=inline.COMPILE_BURST_SECONDS + 10)
    await support.post(guided_regex=".+|0")
    wait = int((await support.post(guided_regex=".+|1")).headers["Retry-After"])

    clock.monotonic = lambda: wait - 1
    assert (await support.post(guided_regex=".+|1")).refusal == (429, "compile_quota")
    clock.monotonic = lambda: wait
    assert (await support.post(guided_regex=".+|1")).status == 200
    assert wait == 10 / inline.COMPILE_SHARE


@pytest.mark.parametrize("route", ROUTES)
async def test_anthropics_output_format_is_enforced(rig, engine, route):
    engine.play(Reply(LOOK))
    await rig.post(route, output_format={"type": "json_schema", "schema": SCHEMA})

    [sent] = engine.requests
    assert "output_format" not in sent
    if route == MESSAGES:
        assert sent["output_config"]["format"]["schema"] == SCHEMA
    else:
        assert json.loads(sent["structured_outputs"]["json"]) == SCHEMA


@pytest.mark.parametrize(
    ("route", "fields", "param"),
    [
        *(
            (CHAT, {"structured_outputs": {"json": SCHEMA, key: value}}, f"structured_outputs.{key}")
            for key, value in {
                "whitespace_pattern": "",
                "disable_any_whitespace": True,
                "disable_additional_properties": True,
                "_backend": "outlines",
                "regx": "a",
            }.items()
        ),
        (CHAT, {"guided_json": SCHEMA, "guided_whitespace_pattern": " "}, "guided_whitespace_pattern"),
        (CHAT, {"response_format": {"type": "json_object", "schema": SCHEMA}}, "response_format.type"),
        (CHAT, {"response_format": FORMAT | {"type": "text"}}, "response_format.type"),
        (CHAT, {"functions": [CHAT_TOOL["function"]], "function_call": {"name": "look"}}, "function_call"),
        (CHAT, {"functions": [CHAT_TOOL["function"]]}, "functions"),
        (COMPLETIONS, {"tools": [CHAT_TOOL], "tool_choice": "required"}, "tool_choice"),
        (MESSAGES, {"tool_choice": {"type": "any"}}, "tool_choice"),
        (RESPONSES, {"tools": [{"type": "web_search"}], "tool_choice": "required"}, "tool_choice"),
        (RESPONSES, {"tools": [RESPONSES_TOOL], "tool_choice": {"type": "web_search"}}, "tool_choice"),
        (RESPONSES, {"tools": [{"type": "custom", "name": "sql", "format": {"type": "grammar"}}]}, "tools"),
        (CHAT, {"response_format": FORMAT, "use_beam_search": True}, "use_beam_search"),
        (CHAT, {"tools": [CHAT_TOOL], "tool_choice": "required", "ignore_eos": True}, "ignore_eos"),
        (COMPLETIONS, {"response_format": {"type": "json_object"}, "echo": True}, "echo"),
        (CHAT, {"guided_grammar": 'root ::= "a"+', "stop": "a"}, "stop"),
        (RESPONSES, {"guided_regex": "[0-9]+", "stop": "5"}, "stop"),
    ],
)
async def test_a_constraint_that_the_engine_would_drop_is_refused(rig, engine, route, fields, param):
    answer = await rig.post(route, **fields)
    assert (answer.status, answer.error["param"], engine.requests) == (400, param, [])


async def test_options_that_are_left_at_their_defaults_are_no_constraint(rig):
    defaults = {"regex": None, "whitespace_pattern": None, "disable_any_whitespace": False}
    assert (await rig.post(structured_outputs={"json": TRIAGE, **defaults})).status == 200


async def test_an_empty_schema_still_constrains_messages(rig, engine):
    await rig.post(MESSAGES, output_config={"format": {"type": "json_schema", "schema": {}}})
    assert engine.requests[0]["output_config"]["format"]["schema"]


@pytest.mark.parametrize("name", [None, "triage"])
async def test_an_empty_list_of_tools_is_the_same_as_none(rig, engine, name):
    assert (await rig.post(CHAT, name, tools=[], tool_choice="auto")).status == 200
    assert not engine.requests[0].keys() & {"tools", "tool_choice"}
