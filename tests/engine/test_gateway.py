"""Real clients, through the gateway, against the real engine. Its weights are random."""

import json
import re
from typing import Literal

import openai
import pytest
import pytest_asyncio
from langchain_openai import ChatOpenAI
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel

from hack.engine import engine_pins
from spyreform.api.deployment import Backend, StructuredOutputs, Versions, Whitespace
from spyreform.constraint import Kind
from spyreform.engine.versions import salts_every_route
from spyreform.verdict import Policy
from spyreform_sidecar.analysis.local_compiler import local_analyzer
from spyreform_sidecar.gateway.credentials.keys import ApiKeys
from spyreform_sidecar.gateway.routes.engine_load import PICKER_METRICS
from tests.harness.gateway import (
    CHAT,
    COMPLETIONS,
    GOOD,
    HELLO,
    MESSAGES,
    RESPONSES,
    ROUTES,
    TRIAGE,
    Received,
    offering,
    request_for,
    running_gateway,
    token_limit,
)
from tests.harness.manifests import closed_object
from tests.harness.secret import mount_secret
from tests.scripted_engine import Refusal, Reply, ScriptedEngine

pytestmark = pytest.mark.asyncio(loop_scope="module")

# No object: inside a tag xgrammar allows any whitespace there, and random weights would write only that.
TAG = {
    "type": "tag",
    "begin": "<t>",
    "content": {"type": "json_schema", "json_schema": {"enum": [1, 2]}},
    "end": "</t>",
}
TRIAGE_TEXT = r'\{"severity": ?"sev[123]", ?"urgent": ?(true|false)\}'
KINDS = {
    Kind.JSON: (TRIAGE, TRIAGE_TEXT),
    Kind.REGEX: ("T-[0-9]{3}", "T-[0-9]{3}"),
    Kind.CHOICE: (["port", "晴れ"], "port|晴れ"),
    Kind.GRAMMAR: ('root ::= digit "+" digit\ndigit ::= [0-9]', r"\d\+\d"),
    Kind.STRUCTURAL_TAG: ({"type": "structural_tag", "format": TAG}, "<t>[12]</t>"),
}
TOOL = {"type": "function", "function": {"name": "report", "parameters": TRIAGE}}
TWICE = '{"days": ["mon", "mon"]}'
streamed_and_not = pytest.mark.parametrize("stream", [False, True])


class Triage(BaseModel):
    severity: Literal["sev1", "sev2", "sev3"]
    urgent: bool


class LooseTriage(BaseModel):
    """Under this schema the model would write noise, so a proper severity shows that the name won."""

    severity: str


@pytest.fixture(scope="module")
def engine(start_engine, tiny_model):
    store = {"VLLM_ENABLE_RESPONSES_API_STORE": "1"}
    with start_engine(tiny_model, StructuredOutputs(tool_call_parser="granite"), env=store) as engine:
        yield engine


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def analyzer(engine_python):
    async with local_analyzer(Backend.XGRAMMAR, Whitespace.COMPACT, python=engine_python) as analyzer:
        yield analyzer


@pytest_asyncio.fixture(loop_scope="module")
async def rig(engine, analyzer):
    async with running_gateway(engine, analyzer) as rig:
        rig.serve("triage", TRIAGE, max_tokens=100)
        yield rig
    assert engine.is_healthy()


@streamed_and_not
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kind", KINDS)
async def test_every_kind_by_name_on_every_route(rig, kind, route, stream):
    source, expected = KINDS[kind]
    rig.serve("wanted", source, kind, max_tokens=100, describe_in_prompt=True)

    assert re.fullmatch(expected, await rig.ask(route, "wanted", stream=stream))
    assert await rig.metric("spyreform_requests_total", schema="wanted", outcome="valid") == 1
    assert await rig.metric("spyreform_tokens_total", schema="wanted", type="completion") > 0
    asked = kind is Kind.GRAMMAR and route != RESPONSES
    assert rig.gateway.guard.grammars.engine_constrains_at_once is (True if asked else None)


@pytest.mark.parametrize(
    ("route", "fields"),
    [
        (CHAT, {"response_format": {"type": "json_schema", "json_schema": {"name": "triage"}}}),
        (COMPLETIONS, {"response_format": {"type": "json_schema", "json_schema": {"name": "triage"}}}),
        (RESPONSES, {"text": {"format": {"type": "json_schema", "name": "triage"}}}),
        (MESSAGES, {"output_config": {"format": {"type": "json_schema", "name": "triage"}}}),
        *((route, {"structured_outputs": {"name": "triage"}}) for route in ROUTES),
    ],
)
async def test_a_name_in_a_field(rig, route, fields):
    assert re.fullmatch(TRIAGE_TEXT, await rig.ask(route, None, **fields))


async def test_typed_helpers_get_the_registered_schema(rig):
    model = f"{rig.model}:triage"
    chat = await rig.openai.chat.completions.parse(model=model, messages=HELLO, response_format=LooseTriage)
    response = await rig.openai.responses.parse(model=model, input="Down.", text_format=LooseTriage)
    async with rig.openai.chat.completions.stream(
        model=model, messages=HELLO, response_format=LooseTriage
    ) as s:
        streamed_chat = await s.get_final_completion()
    async with rig.openai.responses.stream(model=model, input="Down.", text_format=LooseTriage) as s:
        streamed_response = await s.get_final_response()
    langchain = ChatOpenAI(model=model, base_url=f"{rig.url}/v1", api_key="unused", max_retries=0)

    results = [
        chat.choices[0].message.parsed,
        response.output_parsed,
        streamed_chat.choices[0].message.parsed,
        streamed_response.output_parsed,
        await langchain.with_structured_output(LooseTriage).ainvoke("Down."),
    ]

    assert {result.severity for result in results} <= {"sev1", "sev2", "sev3"}


async def test_anthropics_stream_helper_follows_a_translated_stream(rig):
    rig.serve("ticket", "T-[0-9]{3}", Kind.REGEX)
    request = request_for(MESSAGES, f"{rig.model}:ticket") | {
        "system": [{"type": "text", "text": "Be brief."}]
    }

    async with rig.anthropic.messages.stream(**request) as stream:
        message = await stream.get_final_message()

    assert re.fullmatch("T-[0-9]{3}", message.content[0].text)
    assert (message.stop_reason, message.usage.input_tokens > 0) == ("end_turn", True)


@streamed_and_not
async def test_several_choices(rig, stream):
    answer = await rig.post(CHAT, "triage", n=3, stream=stream)

    texts = ["", "", ""]
    for part in answer.events if stream else [answer.json]:
        for choice in part["choices"]:
            texts[choice["index"]] += choice["delta" if stream else "message"].get("content") or ""
    assert all(re.fullmatch(TRIAGE_TEXT, text) for text in texts)


@streamed_and_not
@pytest.mark.parametrize("route", ROUTES)
async def test_a_cut_off_answer_is_an_error(rig, route, stream):
    answer = await rig.post(route, "triage", stream=stream, **token_limit(route, 4))

    assert (answer.error["code"], answer.error["cause"]) == ("output_truncated", "token_limit")
    assert answer.error["output"].startswith("{")


async def test_the_retry_has_more_room_and_both_tries_are_counted(rig):
    rig.serve("triage", TRIAGE, max_tokens=3, retry_max_tokens=100)
    once = (await rig.post(CHAT, "triage", max_tokens=100, temperature=0)).json
    twice = (await rig.post(CHAT, "triage", temperature=0)).json

    assert twice["choices"][0]["message"] == once["choices"][0]["message"]
    assert twice["usage"]["prompt_tokens"] == 2 * once["usage"]["prompt_tokens"]
    assert twice["usage"]["completion_tokens"] == 3 + once["usage"]["completion_tokens"]


async def test_a_retry_that_does_not_fit_the_context_reports_the_first_try(rig):
    rig.serve("triage", TRIAGE, max_tokens=3, retry_max_tokens=100_000)
    assert (await rig.post(CHAT, "triage")).refusal == (422, "output_truncated")


async def test_a_stop_string_cannot_pass_off_half_an_answer(rig):
    assert (await rig.post(CHAT, "triage", stop=",")).error["cause"] == "stop_string"


async def test_a_keyword_that_decoding_skips_is_caught(rig):
    days = {"type": "array", "items": {"const": "mon"}, "minItems": 2, "maxItems": 2}
    rig.serve("days", days | {"uniqueItems": True}, engine_text=json.dumps(days))

    with pytest.raises(openai.UnprocessableEntityError) as whole:
        await rig.ask(CHAT, "days")
    with pytest.raises(openai.APIError) as streamed:
        await rig.ask(CHAT, "days", stream=True)

    for error in (whole.value, streamed.value):
        assert (error.code, error.body["violation"]["keyword"]) == ("output_invalid", "uniqueItems")


@streamed_and_not
@pytest.mark.parametrize(
    "fields",
    [
        {"min_tokens": 60},
        {"allowed_token_ids": [100]},
        {"logit_bias": {"0": 100}},
        {"skip_special_tokens": False, "include_stop_str_in_output": True},
    ],
    ids=lambda fields: next(iter(fields)),
)
async def test_options_that_fight_the_grammar_give_a_valid_answer_or_an_error(rig, fields, stream):
    try:
        text = await rig.ask(CHAT, "triage", stream=stream, **fields)
    except openai.APIError as error:
        assert error.code != "internal_error"
    else:
        assert re.fullmatch(TRIAGE_TEXT, text)
    assert re.fullmatch(TRIAGE_TEXT, await rig.ask(CHAT, "triage")), "the option outlived its request"


async def test_bad_words_are_refused_because_they_outlive_their_request(rig, engine):
    async def on_the_bare_engine(bad_words):
        body = request_for(CHAT, rig.model) | {"max_tokens": 1, "bad_words": bad_words}
        return await rig.send("POST", engine.url + CHAT, json=body)

    assert (await rig.post(CHAT, bad_words=["{", '{"'])).refusal == (400, "unsupported_parameter")
    assert (await rig.post(CHAT, "triage")).status == 200
    try:
        await on_the_bare_engine(["{", '{"'])
        assert (await rig.post(CHAT, "triage")).status == 500, "the plugin is fixed, so the refusal can go"
    finally:
        await on_the_bare_engine(["zebra"])


@pytest.mark.parametrize("route", [CHAT, COMPLETIONS])
async def test_an_unknown_stop_token_does_not_kill_the_engine(rig, route):
    unknown = {"stop_token_ids": [10**7, -(10**7)], "max_tokens": 100}
    assert (await rig.post(route, min_tokens=2, **unknown)).refusal == (400, "unsupported_parameter")
    assert (await rig.post(route, "triage", **unknown)).refusal == (400, "unsupported_parameter")
    assert (await rig.post(route, **unknown)).status == 200


@pytest.mark.parametrize("route", ROUTES)
async def test_an_error_before_the_first_token_is_an_http_error(rig, route):
    rig.serve("broken", TRIAGE, engine_text='{"$ref": "#/nowhere"}')
    answer = await rig.post(route, "broken", stream=True)
    # On the other two routes, the engine's stream does not say that the request was at fault.
    assert answer.status == (400 if route in (CHAT, COMPLETIONS) else 502)


async def engine_metric(rig, name):
    scrape = await rig.send("GET", f"{rig.admin_url}/metrics/engine")
    return float(re.search(rf"^vllm:{name}\S* (\S+)$", scrape.text, re.MULTILINE)[1])


async def test_hanging_up_frees_the_engines_slot(rig):
    rig.serve("endless", "(a[0-9]){450}", Kind.REGEX)
    before = await engine_metric(rig, "generation_tokens_total")
    stream = await rig.openai.chat.completions.create(
        model=f"{rig.model}:endless", messages=HELLO, stream=True
    )
    await anext(stream)
    await stream.close()

    assert await rig.metric("spyreform_requests_total", outcome="cancelled") == 1
    for _ in range(5000):
        if not await engine_metric(rig, "num_requests_running"):
            break
    assert await engine_metric(rig, "num_requests_running") == 0
    assert await engine_metric(rig, "generation_tokens_total") - before < 450


@pytest.mark.parametrize("route", [CHAT, COMPLETIONS, RESPONSES])
@pytest.mark.parametrize("kind", [Kind.JSON, Kind.REGEX, Kind.CHOICE, Kind.GRAMMAR])
async def test_retired_guided_fields_constrain_again(rig, route, kind):
    rig.table.remove("support", "triage")
    source, expected = KINDS[kind]
    assert re.fullmatch(expected, await rig.ask(route, None, max_tokens=100, **{f"guided_{kind}": source}))


async def test_inline_schemas_and_forced_tools_work_as_on_a_bare_engine(rig):
    rig.table.remove("support", "triage")
    chat = await rig.openai.chat.completions.parse(model=rig.model, messages=HELLO, response_format=Triage)
    response = await rig.openai.responses.parse(model=rig.model, input="Down.", text_format=Triage)
    message = await rig.ask(
        MESSAGES, None, output_config={"format": {"type": "json_schema", "schema": TRIAGE}}
    )
    call = await rig.openai.chat.completions.create(
        model=rig.model,
        messages=HELLO,
        tools=[TOOL],
        tool_choice={"type": "function", "function": {"name": "report"}},
    )

    assert isinstance(chat.choices[0].message.parsed, Triage)
    assert isinstance(response.output_parsed, Triage)
    assert re.fullmatch(TRIAGE_TEXT, message)
    assert re.fullmatch(TRIAGE_TEXT, call.choices[0].message.tool_calls[0].function.arguments)
    assert await rig.metric("spyreform_requests_total", schema="(inline)", outcome="valid") == 4


@pytest.mark.parametrize("choice", ["required", "auto"])
async def test_tools_keep_their_definitions_apart(rig, choice):
    def parameters(name):
        node = {"type": "object", "properties": {name: {"$ref": f"#/$defs/{name}"}}}
        return {"type": "object", "properties": {"first": {"$ref": f"#/$defs/{name}"}}, "$defs": {name: node}}

    tools = offering(CHAT, choice, "left", left=parameters("left"), right=parameters("right"))

    assert (await rig.post(**tools, max_tokens=2)).refusal == (200, None)


async def test_an_inline_schema_respects_disable_fallback(rig):
    unique = {"type": "array", "items": {"type": "integer"}, "maxItems": 2, "uniqueItems": True}

    assert (await rig.post(guided_json=unique, max_tokens=1)).status == 200
    rig.table.policy = Policy(disable_fallback=True)
    refused = await rig.post(guided_json=unique, max_tokens=5)

    assert refused.refusal == (400, "schema_rejected")
    assert refused.error["findings"][0]["pointer"] == "/uniqueItems"


@streamed_and_not
@pytest.mark.parametrize("route", ROUTES)
async def test_plain_requests_work(rig, route, stream):
    assert await rig.ask(route, None, stream=stream, **token_limit(route, 8))
    assert await rig.metric("spyreform_requests_total", schema="(none)", outcome="unchecked") == 1


async def test_tokens_are_converted_both_ways_and_counted_as_a_request_would_be(rig):
    rig.serve("described", TRIAGE, max_tokens=100, describe_in_prompt=True)
    text, model = 'Größe "晴れ"', f"{rig.model}:described"

    tokens = (await rig.send("POST", "/tokenize", json={"prompt": text})).json["tokens"]
    in_chat = await rig.send("POST", "/tokenize", json={"model": model, "messages": HELLO})
    counted = await rig.anthropic.messages.count_tokens(model=model, messages=HELLO)

    assert (await rig.send("POST", "/detokenize", json={"tokens": tokens})).json == {"prompt": text}
    assert in_chat.json["count"] == (await rig.post(CHAT, "described")).json["usage"]["prompt_tokens"]
    assert counted.input_tokens == (await rig.post(MESSAGES, "described")).json["usage"]["input_tokens"]
    assert (await rig.send("POST", "/detokenize", json={"tokens": [2**62]})).status >= 400


async def test_an_endpoint_picker_finds_the_series_that_it_reads(rig):
    families = text_string_to_metric_families((await rig.send("GET", "/metrics")).text)

    assert {family.name for family in families if family.samples} == set(PICKER_METRICS)


async def test_a_media_url_is_not_fetched(rig, engine):
    async with ScriptedEngine() as elsewhere:
        content = [{"type": "image_url", "image_url": {"url": f"{elsewhere.url}/cat.png"}}]
        answer = await rig.post(CHAT, messages=[{"role": "user", "content": content}])

    assert (answer.status >= 400, elsewhere.received) == (True, [])
    assert "'allowed_media_domains': ['none.invalid']" in engine.log.read_text()


async def test_models_are_listed(rig):
    assert [model.id async for model in rig.openai.models.list()] == [rig.model]


@pytest.mark.parametrize("route", ROUTES)
async def test_tenants_do_not_share_the_prefix_cache(engine, analyzer, tmp_path, route):
    """Where this vLLM would let them, a deployment with keys turns the cache off."""
    pins = Versions(vllm=engine_pins()["vllm"].partition("+")[0], plugin=engine_pins()["sendnn-inference"])
    is_salted = route != MESSAGES or salts_every_route(pins)
    mount_secret(tmp_path, support="sk-support", billing="sk-billing")
    await (keys := ApiKeys(tmp_path)).reload()
    text = f"{route} " + "A confidential report. " * 60
    request = {
        COMPLETIONS: {"prompt": text, "max_tokens": 1},
        RESPONSES: {"input": text, "max_output_tokens": 1},
    }.get(route, {"messages": [{"role": "user", "content": text}], "max_tokens": 1})

    async with running_gateway(engine, analyzer, keys) as rig:

        async def is_cached(key, **fields):
            before = await engine_metric(rig, "prefix_cache_hits_total")
            await rig.holding(key).ask(route, None, **request, **fields)
            return await engine_metric(rig, "prefix_cache_hits_total") > before

        assert not await is_cached("sk-support")
        assert await is_cached("sk-support")
        for key, fields in (
            ("sk-billing", {"cache_salt": "support/"}),
            ("sk-billing", {}),
            ("sk-support", {"cache_salt": "one-user"}),
        ):
            assert await is_cached(key, **fields) is not is_salted


async def test_a_stored_response_is_continued_only_by_its_tenant(engine, analyzer, tmp_path):
    mount_secret(tmp_path, support="sk-support", billing="sk-billing")
    await (keys := ApiKeys(tmp_path)).reload()
    async with running_gateway(engine, analyzer, keys) as rig:

        async def respond(key, **fields):
            return await rig.holding(key).post(RESPONSES, max_output_tokens=2, **fields)

        first = (await respond("sk-support", input="A confidential report. " * 20)).json
        stolen = await respond("sk-billing", previous_response_id=first["id"])
        await respond("sk-billing", request_id=first["id"])
        continued = (await respond("sk-support", previous_response_id=first["id"])).json

    assert stolen.status == 404
    assert continued["usage"]["input_tokens"] > first["usage"]["input_tokens"]


async def test_an_aborted_grammar_answer_is_caught_on_responses(analyzer):
    """Nothing makes the real engine abort on demand, so only the compiler is real here."""
    async with ScriptedEngine() as scripted, running_gateway(scripted, analyzer) as rig:
        rig.serve("sum", KINDS[Kind.GRAMMAR][0], Kind.GRAMMAR)
        scripted.play(Reply("1+1"), Reply("1+", finish="abort"))

        assert await rig.ask(RESPONSES, "sum") == "1+1"
        assert (await rig.post(RESPONSES, "sum")).refusal == (422, "output_invalid")


@pytest_asyncio.fixture(params=["real", "scripted"], loop_scope="module")
async def either(request, engine, analyzer):
    """A rig on each engine, and a way to tell the scripted one what the real one is bound to write."""
    async with (
        ScriptedEngine() as scripted,
        running_gateway(engine if request.param == "real" else scripted, analyzer) as rig,
    ):
        yield rig, scripted.play


def holding_days(*, unique):
    days = {"type": "array", "items": {"const": "mon"}, "minItems": 2, "maxItems": 2, "uniqueItems": unique}
    return {
        "type": "object",
        "properties": {"days": days},
        "required": ["days"],
        "additionalProperties": False,
    }


def output_format(schema):
    return {"output_format": {"type": "json_schema", "schema": schema}}


@streamed_and_not
@pytest.mark.parametrize("route", ROUTES)
async def test_on_both_engines_an_inline_answer_is_guarded(either, route, stream):
    rig, play = either
    play(Reply(TWICE), Reply('{"da', finish="length"), Reply(TWICE))

    async def post(tokens, unique):
        fields = output_format(holding_days(unique=unique)) | token_limit(route, tokens)
        return await rig.post(route, stream=stream, **fields)

    valid, cut, invalid = await post(100, False), await post(2, False), await post(100, True)

    assert (valid.refusal, valid.says_token_limit) == ((200, None), False)
    assert (cut.refusal, cut.says_token_limit) == ((200, None), True)
    assert invalid.error["violation"]["keyword"] == "uniqueItems"


@streamed_and_not
@pytest.mark.parametrize("route", [CHAT, RESPONSES, MESSAGES])
async def test_on_both_engines_a_forced_tool_is_guarded(either, route, stream):
    rig, play = either
    play(Reply("", tool_calls=[("plan", TWICE)]))

    async def post(unique):
        fields = offering(route, "plan", plan=holding_days(unique=unique)) | token_limit(route, 100)
        return await rig.post(route, stream=stream, **fields)

    assert (await post(False)).refusal == (200, None)
    error = (await post(True)).error
    assert (error["tool"], error["violation"]["keyword"]) == ("plan", "uniqueItems")


@pytest.mark.parametrize("route", [CHAT, RESPONSES, MESSAGES])
async def test_on_both_engines_required_calls_that_meet_the_limit_say_so(either, route):
    rig, play = either
    play(Reply("", "length", tool_calls=[("plan", '{"days": [' + '"mon", ' * 50)]))
    endless = {"type": "array", "items": {"const": "mon"}, "minItems": 100}
    tools = offering(route, "required", plan={"properties": {"days": endless}, "required": ["days"]})

    answer = await rig.post(route, stream=True, **tools, **token_limit(route, 60))

    assert (answer.refusal, answer.says_token_limit, "mon" in answer.text) == ((200, None), True, True)


@streamed_and_not
@pytest.mark.parametrize("route", ROUTES)
async def test_on_both_engines_a_stop_string_cannot_shorten_a_number(either, route, stream):
    rig, play = either
    play(Reply("12", stop_reason="5"))
    rig.serve("count", {"type": "integer"}, engine_text='{"const": 125}')

    stop = {"stop_sequences" if route == MESSAGES else "stop": ["5"]}
    error = (await rig.post(route, "count", stream=stream, **stop)).error

    assert (error["cause"], error["output"]) == ("stop_string", "12")


async def test_a_forced_tool_without_parameters_is_given_none(rig):
    answer = await rig.post(**offering(CHAT, "now", now=None), max_tokens=20)
    assert json.loads(answer.json["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]) == {}


async def test_an_empty_schema_reaches_the_decoder_on_messages(rig):
    answer = await rig.post(MESSAGES, **output_format({}), max_tokens=1, temperature=0)
    assert re.match(r'[-\d"\[{tfn]', answer.json["content"][0]["text"])


def shape(value, path=""):
    """Every place that holds something, with the type of what it holds."""
    if isinstance(value, dict):
        return {place for key, member in value.items() for place in shape(member, f"{path}.{key}")}
    if isinstance(value, list):
        return {place for item in value for place in shape(item, f"{path}[]")}
    return set() if value is None else {(path, value if path.endswith(".type") else type(value))}


def order_of_events(answer: Received):
    return list(dict.fromkeys(event.get("type") or bool(event.get("choices")) for event in answer.events))


@streamed_and_not
@pytest.mark.parametrize(
    ("route", "schema", "script"),
    [
        *((route, TRIAGE, Reply(GOOD)) for route in ROUTES),
        *((route, TRIAGE, Reply("", tool_calls=[("report", GOOD)])) for route in (CHAT, RESPONSES, MESSAGES)),
        (CHAT, {"$ref": "#/nowhere"}, Refusal()),
    ],
)
async def test_the_scripted_engine_has_the_real_ones_shape(rig, engine, route, schema, script, stream):
    body = request_for(route, rig.model) | {
        "stream": stream,
        "stream_options": {"include_usage": True} if stream else None,
        "max_tokens": 100,
    }
    if isinstance(script, Reply) and script.tool_calls:
        body |= offering(route, "report", report=schema)
    else:
        body["structured_outputs"] = {"json": schema}
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    real = await rig.send("POST", engine.url + route, json=body)
    async with ScriptedEngine() as scripted:
        scripted.play(script)
        played = await rig.send("POST", scripted.url + route, json=body)

    assert played.status == real.status
    assert played.headers["content-type"].split(";")[0] == real.headers["content-type"].split(";")[0]
    assert shape(played.events if stream else played.json) <= shape(real.events if stream else real.json)
    assert order_of_events(played) == order_of_events(real)
    assert played.text.endswith("[DONE]\n\n") == real.text.endswith("[DONE]\n\n")


# Only a grammar of ours can hold xgrammar to this, since its converter writes no escape in a pattern.
QUOTED = closed_object(text={"type": "string", "pattern": '^["\\n]+$', "minLength": 2, "maxLength": 3})


def assert_quoted(value):
    assert re.fullmatch('["\n]{2,3}', value["text"])


async def test_a_string_with_a_length_keeps_the_quotes_that_the_model_wants(rig):
    [quote] = (await rig.send("POST", "/tokenize", json={"prompt": '\\"'})).json["tokens"]
    schema = {"type": "string", "maxLength": 20}

    text = json.loads(await rig.ask(CHAT, None, guided_json=schema, logit_bias={quote: 100}, temperature=0))

    # The token that opens the string may bring a few characters with it.
    assert (len(text), text[-10:]) == (20, '"' * 10)


@streamed_and_not
@pytest.mark.parametrize("route", ROUTES)
async def test_a_schema_that_goes_as_a_grammar_works_on_every_route_with_a_stop_string(rig, route, stream):
    stop = {MESSAGES: {"stop_sequences": ["END"]}}.get(route, {"stop": ["END"]})
    text = await rig.ask(route, None, stream=stream, guided_json=QUOTED, **stop, **token_limit(route, 60))

    assert_quoted(json.loads(text))


@streamed_and_not
async def test_a_forced_tool_is_held_to_its_grammar_on_messages(rig, stream):
    request = {
        "model": rig.model,
        "max_tokens": 60,
        "tools": [{"name": "say", "input_schema": QUOTED}],
        "tool_choice": {"type": "tool", "name": "say"},
        "messages": [
            *HELLO,
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "say", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Again."}]},
        ],
    }
    if stream:
        async with rig.anthropic.messages.stream(**request) as events:
            message = await events.get_final_message()
    else:
        message = await rig.anthropic.messages.create(**request)

    [call] = message.content
    assert (message.stop_reason, call.name, bool(call.id)) == ("tool_use", "say", True)
    assert_quoted(call.input)


async def test_a_forced_tool_is_held_to_its_grammar_on_chat_and_responses(rig):
    say = {"name": "say", "parameters": QUOTED}
    chat = {"model": rig.model, "messages": HELLO, "max_tokens": 200, "parallel_tool_calls": False}

    named = await rig.openai.chat.completions.create(
        **chat,
        tools=[{"type": "function", "function": say}],
        tool_choice={"type": "function", "function": {"name": "say"}},
    )
    required = await rig.openai.chat.completions.create(
        **chat, tools=[{"type": "function", "function": say}, TOOL], tool_choice="required", n=4
    )
    response = await rig.openai.responses.create(
        model=rig.model,
        input="Hello",
        max_output_tokens=60,
        tools=[{"type": "function", **say}],
        tool_choice={"type": "function", "name": "say"},
    )

    assert_quoted(json.loads(named.choices[0].message.tool_calls[0].function.arguments))
    assert_quoted(json.loads(response.output[-1].arguments))
    for call in (each.function for choice in required.choices for each in choice.message.tool_calls):
        if call.name == "say":
            assert_quoted(json.loads(call.arguments))
        else:
            assert re.fullmatch(TRIAGE_TEXT, call.arguments)
    assert all(choice.message.tool_calls for choice in required.choices)


@streamed_and_not
@pytest.mark.parametrize(
    ("route", "batch"), [(CHAT, {"n": 4}), (COMPLETIONS, {"n": 2, "prompt": ["Go", "Stop"]})]
)
async def test_a_batch_that_is_split_gives_what_the_engine_would_have(engine, analyzer, route, batch, stream):
    async def answer(slots):
        async with running_gateway(engine, analyzer, slots=slots) as rig:
            rig.serve("ticket", "T-[0-9]{6}", Kind.REGEX, max_tokens=20)
            options = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
            received = await rig.post(route, "ticket", seed=7, temperature=1, **batch, **options)
        texts, responses = [""] * 4, received.events if stream else [received.json]
        for choice in (choice for each in responses for choice in each["choices"]):
            texts[choice["index"]] += (choice.get("delta") or choice.get("message") or {}).get(
                "content"
            ) or ""
            texts[choice["index"]] += choice.get("text", "")
        usage = responses[-1]["usage"]
        return texts, usage["prompt_tokens"], usage["total_tokens"], len({each["id"] for each in responses})

    whole = await answer(4)

    assert await answer(2) == whole
    assert len(set(whole[0])) > 1
