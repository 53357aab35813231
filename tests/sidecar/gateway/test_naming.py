import json

import pytest

from spyreform.api.schema import SchemaState
from spyreform.constraint import Kind
from spyreform.findings import Finding
from spyreform_sidecar.schema_table import TableEntry
from tests.harness.gateway import CHAT, COMPLETIONS, GOOD, HELLO, MESSAGES, RESPONSES, ROUTES, TRIAGE
from tests.scripted_engine import PROMPT_TOKENS, Reply

UNENFORCED = Finding(severity="error", code="not_enforced", pointer="/not", message="It is ignored.")
NAME_ONLY = {"type": "json_schema", "json_schema": {"name": "triage"}}
OTHER_INLINE = {"type": "json_schema", "json_schema": {"name": "Other", "schema": {"type": "string"}}}


@pytest.mark.parametrize("route", [CHAT, COMPLETIONS, RESPONSES])
@pytest.mark.parametrize(
    "fields",
    [
        {"model": "scripted:triage"},
        {"model": "scripted:support/triage", "response_format": OTHER_INLINE},
        {"structured_outputs": {"name": "triage"}},
        {"structured_outputs": {"name": "triage", "regex": "a"}, "guided_choice": ["a"]},
        {"response_format": NAME_ONLY},
        {"text": {"format": {"type": "json_schema", "name": "triage"}}},
        {"model": "scripted:triage", "structured_outputs": {"name": "support/triage"}},
    ],
)
async def test_the_engine_gets_the_warm_text_and_no_other_constraint(rig, engine, analyzer, route, fields):
    served = rig.serve("triage", TRIAGE, engine_text='{"title": "lowered"}')

    answer = await rig.post(route, **fields, vendor_field=10**30)

    assert answer.status == 200
    assert answer.headers["X-Spyreform-Schema"] == f"support/triage@{served.definition.revision}"
    [sent] = engine.requests
    assert sent["structured_outputs"] == {"json": '{"title": "lowered"}'}
    assert (sent["model"], sent["vendor_field"]) == ("scripted", 10**30)
    assert not (sent.keys() & {"response_format", "guided_choice"} or sent.get("text") or analyzer.asked)


@pytest.mark.parametrize("value", [float("-inf"), "\ud800", 0.1 + 0.2, [None], "晴れ"], ids=ascii)
async def test_unknown_fields_keep_their_exact_values(rig, engine, value):
    await rig.post(CHAT, "triage", vendor_field=value)
    assert engine.requests[0]["vendor_field"] == value


async def test_a_served_model_whose_name_has_a_colon_names_no_schema(rig, engine):
    engine.model = "granite:triage"

    await rig.post(model="granite:triage")
    await rig.post(model="granite:triage:triage")

    assert [sent["model"] for sent in engine.requests] == ["granite:triage"] * 2
    assert ["structured_outputs" in sent for sent in engine.requests] == [False, True]


async def test_a_revision_is_asserted(rig):
    revision = rig.serve("triage", TRIAGE).definition.revision

    assert await rig.ask(CHAT, f"triage@{revision}") == GOOD
    stale = await rig.post(CHAT, "triage@0123456789ab")
    assert stale.refusal == (409, "revision_mismatch")
    assert stale.error["revision"] == revision


async def test_a_misspelt_name_gets_near_ones(rig, engine):
    for number in range(200):
        rig.serve(f"invoice-{number}", TRIAGE)

    answer = await rig.post(CHAT, "Triaje")

    assert answer.refusal == (404, "schema_not_found")
    assert answer.error["suggestions"] == ["support/triage"]
    assert not engine.requests


async def test_a_bare_name_must_be_unique(rig):
    rig.serve("triage", TRIAGE, namespace="billing")

    assert (await rig.post(CHAT, "triage")).refusal == (400, "schema_ambiguous")
    assert (await rig.post(CHAT, "billing/triage")).headers["X-Spyreform-Schema"].startswith("billing/")
    assert (await rig.post(CHAT, "sales/triage")).refusal == (404, "schema_not_found")


@pytest.mark.parametrize("reference", ["", "a/b/c", "triage@", "tri\r\nage", "é", "x" * 300])
async def test_a_malformed_reference_is_refused(rig, reference):
    assert (await rig.post(structured_outputs={"name": reference})).refusal == (400, "invalid_reference")


async def test_a_schema_is_callable_only_while_some_revision_serves(rig):
    last_good = rig.table.get("support", "triage").served

    rig.table.put(TableEntry("support", "triage", SchemaState.WARMING, [], None))
    warming = await rig.post(CHAT, "triage")
    assert warming.refusal == (503, "schema_warming")
    assert int(warming.headers["Retry-After"]) > 0

    rig.table.put(TableEntry("support", "triage", SchemaState.REJECTED, [UNENFORCED], None))
    rejected = await rig.post(CHAT, "triage")
    assert rejected.refusal == (400, "schema_rejected")
    assert "/not: It is ignored." in rejected.error["message"]

    rig.table.put(TableEntry("support", "triage", SchemaState.REJECTED, [UNENFORCED], last_good))
    assert await rig.ask(CHAT, "triage") == GOOD

    rig.table.remove("support", "triage")
    assert (await rig.post(CHAT, "triage")).refusal == (404, "schema_not_found")


async def test_an_edit_changes_what_answers_are_held_to(rig):
    assert await rig.ask(CHAT, "triage") == GOOD
    rig.serve("triage", {"type": "array"})
    assert (await rig.post(CHAT, "triage")).refusal == (422, "output_invalid")


@pytest.mark.parametrize(
    "fields",
    [
        {"model": "scripted:other", "response_format": NAME_ONLY},
        {"model": "scripted:other", "structured_outputs": {"name": "triage"}},
        {"response_format": NAME_ONLY, "guided_regex": "a"},
    ],
)
async def test_a_name_that_disagrees_with_another_field_is_refused(rig, engine, fields):
    rig.serve("other", {"type": "string"})
    assert (await rig.post(**fields)).refusal == (400, "conflicting_constraints")
    assert not engine.requests


@pytest.mark.parametrize(
    ("route", "tool", "choice"),
    [
        (CHAT, {"type": "function", "function": {"name": "f"}}, "required"),
        (CHAT, {"type": "function", "function": {"name": "f"}}, {"function": {"name": "f"}}),
        (RESPONSES, {"type": "function", "name": "f"}, {"type": "function", "name": "f"}),
        (
            RESPONSES,
            {"type": "namespace", "name": "n", "tools": [{"name": "f"}]},
            {"type": "function", "name": "n__f"},
        ),
        (RESPONSES, {"type": "function", "name": "f"}, "required"),
        (MESSAGES, {"name": "f", "input_schema": {}}, {"type": "any"}),
        (MESSAGES, {"name": "f", "input_schema": {}}, {"type": "tool", "name": "f"}),
    ],
)
async def test_a_name_shapes_a_forced_tool_if_its_answers_are_objects(rig, engine, route, tool, choice):
    rig.serve("list", {"type": "array"})
    rig.serve("ticket", "T-[0-9]+", Kind.REGEX)
    fields = {"tools": [tool], "tool_choice": choice}

    assert (await rig.post(route, "triage", **fields)).status == 200
    assert json.loads(engine.requests[0]["structured_outputs"]["json"]) == TRIAGE
    for name in ("list", "ticket"):
        assert (await rig.post(route, name, **fields)).refusal == (400, "conflicting_constraints")


@pytest.mark.parametrize("param", ["echo", "use_beam_search", "ignore_eos", "background"])
@pytest.mark.parametrize("value", [True, 1, "yes"])
async def test_options_that_defeat_a_schema_are_refused(rig, param, value):
    answer = await rig.post(CHAT, "triage", **{param: value})
    assert (*answer.refusal, answer.error["param"]) == (400, "unsupported_parameter", param)


@pytest.mark.parametrize("fields", [{"stop": "."}, {"stop_sequences": ["."]}])
async def test_only_a_grammar_forbids_stops(rig, fields):
    rig.serve("sum", 'root ::= "1+1"', Kind.GRAMMAR)
    assert (await rig.post(CHAT, "sum", **fields)).refusal == (400, "unsupported_parameter")
    assert (await rig.post(CHAT, "triage", **fields)).status == 200


@pytest.mark.parametrize(
    ("route", "field"), [(CHAT, "max_tokens"), (COMPLETIONS, "max_tokens"), (RESPONSES, "max_output_tokens")]
)
async def test_max_tokens_fills_in_only_a_missing_limit(rig, engine, route, field):
    rig.serve("triage", TRIAGE, max_tokens=50)

    await rig.post(route, "triage")
    await rig.post(route, "triage", **{field: None})
    await rig.post(route, "triage", **{field: 900})

    assert [sent[field] for sent in engine.requests] == [50, 50, 900]


@pytest.mark.parametrize(
    ("prompt", "tokens"), [("Go", PROMPT_TOKENS), (["a", "Go"], PROMPT_TOKENS), ([[1], [1] * 24], 24)]
)
async def test_a_text_completion_with_no_limit_gets_half_of_the_free_context(rig, engine, prompt, tokens):
    await rig.post(COMPLETIONS, "triage", prompt=prompt)
    await rig.post(COMPLETIONS, prompt=prompt)

    assert [sent.get("max_tokens") for sent in engine.requests] == [(1024 - tokens) // 2, None]


async def test_that_limit_leaves_room_for_a_shorter_prompt_with_more_tokens(rig, engine, monkeypatch):
    tokens, counted = {"word " * 400: 400, "7" * 900: 900, "Go": 1}, []

    async def count_tokens(prompt):
        counted.append(tokens[prompt])
        return tokens[prompt]

    monkeypatch.setattr(rig.services.engine, "count_tokens", count_tokens)

    await rig.post(COMPLETIONS, "triage", prompt=list(tokens))

    assert (engine.requests[0]["max_tokens"], counted) == ((1024 - 900) // 2, [400, 900])


@pytest.mark.parametrize("tools", [{}, {"tools": []}])
@pytest.mark.parametrize("route", [CHAT, RESPONSES])
async def test_a_name_answers_a_request_that_requires_a_call_and_offers_no_tool(rig, engine, route, tools):
    assert await rig.ask(route, "triage", tool_choice="required", **tools) == GOOD
    assert not {"tools", "tool_choice"} & engine.requests[0].keys()
    assert (await rig.post(route, tool_choice="required", **tools)).status == 400


@pytest.mark.parametrize(
    ("route", "fields", "prompt_of", "kept"),
    [
        (CHAT, {}, lambda sent: sent["messages"][0]["content"], ""),
        (
            CHAT,
            {"messages": [{"role": "system", "content": "Be brief."}, *HELLO]},
            lambda sent: sent["messages"][-2]["content"],
            "Be brief.",
        ),
        (COMPLETIONS, {"prompt": ["Go."]}, lambda sent: sent["prompt"][0], "Go."),
        (RESPONSES, {"instructions": "Be brief."}, lambda sent: sent["instructions"], "Be brief."),
        (
            MESSAGES,
            {"system": [{"type": "text", "text": "Be brief."}]},
            lambda sent: str(sent["system"]),
            "Be",
        ),
    ],
)
async def test_describe_in_prompt_adds_to_the_clients_prompt(rig, engine, route, fields, prompt_of, kept):
    served = rig.serve("triage", TRIAGE, description="Sorts an incident.", describe_in_prompt=True)

    await rig.post(route, "triage", **fields)

    prompt = prompt_of(engine.requests[0])
    assert all(part in prompt for part in (kept, "Sorts an incident.", served.definition.constraint.text))


async def test_schemas_are_listed_and_shown(rig):
    served = rig.serve("ticket", "T-[0-9]+", Kind.REGEX, description="A ticket's number.")
    rig.table.put(TableEntry("billing", "new", SchemaState.REJECTED, [UNENFORCED], None))

    listed = (await rig.send("GET", "/v1/schemas")).json
    assert listed["object"] == "list"
    assert [(each["id"], each["state"]) for each in listed["data"]] == [
        ("billing/new", "Rejected"),
        ("support/ticket", "Serving"),
        ("support/triage", "Serving"),
    ]
    revision = served.definition.revision
    ticket = (await rig.send("GET", f"/v1/schemas/support/ticket@{revision}")).json
    assert (ticket["kind"], ticket["schema"], ticket["revision"]) == ("regex", "T-[0-9]+", revision)
    triage = (await rig.send("GET", "/v1/schemas/triage")).json
    assert list(triage["schema"].items()) == list(TRIAGE.items())
    assert (await rig.send("GET", "/v1/schemas/new")).json["findings"][0]["pointer"] == "/not"
    assert (await rig.send("GET", "/v1/schemas/nothing")).refusal == (404, "schema_not_found")


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("stream", [False, True])
async def test_text_outside_ascii_survives(rig, engine, route, stream):
    rig.serve("sky", {"enum": ["晴れ dünn 🌧\u2028"]})
    engine.play(Reply('"晴れ dünn 🌧\u2028"', token_length=1))
    assert await rig.ask(route, "sky", stream=stream) == '"晴れ dünn 🌧\u2028"'
