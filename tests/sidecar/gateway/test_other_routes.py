"""The routes of the API port that generate nothing."""

import json

import anthropic
import openai
import pytest

from spyreform_sidecar.gateway.credentials.keys import ApiKeys
from spyreform_sidecar.gateway.routes.tokens import TOKEN_ROUTES
from tests.harness.gateway import CHAT, HELLO, MESSAGES, TRIAGE, running_gateway
from tests.harness.secret import mount_secret


@pytest.fixture
async def keyed(engine, analyzer, tmp_path):
    mount_secret(tmp_path, support="sk-support", billing="sk-billing")
    await (keys := ApiKeys(tmp_path)).reload()
    async with running_gateway(engine, analyzer, keys) as rig:
        rig.serve("triage", TRIAGE, describe_in_prompt=True)
        yield rig


@pytest.mark.parametrize("route", TOKEN_ROUTES)
async def test_tokens_are_counted_behind_the_same_keys(keyed, engine, route):
    async def ask(rig, model):
        return await rig.send("POST", route, json={"model": model, "messages": HELLO})

    assert (await ask(keyed, "scripted")).refusal == (401, "invalid_api_key")
    assert (await ask(keyed.holding("sk-billing"), "scripted:support/triage")).refusal == (
        404,
        "schema_not_found",
    )
    assert list((await ask(keyed.holding("sk-support"), "scripted:triage")).json.values()) == [7]

    [sent] = [json.loads(raw) for request, raw in engine.received if request.path == route]
    assert sent["model"] == "scripted"
    assert ("following this JSON Schema" in str(sent)) is (route != "/detokenize")


async def test_the_load_needs_no_key_and_shows_nothing_else(keyed):
    answer = await keyed.send("GET", "/metrics")

    assert (answer.status, answer.text) == (
        200,
        "vllm:num_requests_running 0\nvllm:num_requests_waiting 0.0\n",
    )


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Forwarded"])
async def test_the_load_is_not_shown_through_a_proxy(keyed, header):
    assert (await keyed.send("GET", "/metrics", headers={header: "192.0.2.1"})).refusal == (
        404,
        "route_not_found",
    )


async def test_anthropics_client_gets_the_error_types_and_the_request_id_that_it_reads(keyless, support):
    for rig, name, expected in (
        (keyless, "triage", "authentication_error"),
        (support, "nope", "not_found_error"),
    ):
        with pytest.raises(anthropic.APIStatusError) as raised:
            await rig.ask(MESSAGES, name)

        assert raised.value.body["error"]["type"] == expected
        assert raised.value.request_id == raised.value.response.headers["x-request-id"]


@pytest.mark.parametrize("route", [CHAT, MESSAGES])
async def test_a_client_with_retries_sends_a_wrong_revision_once(rig, route):
    rig.openai, rig.anthropic = (each.with_options(max_retries=2) for each in (rig.openai, rig.anthropic))

    with pytest.raises((openai.ConflictError, anthropic.ConflictError)):
        await rig.ask(route, "triage@0")

    assert await rig.metric("spyreform_requests_total") == 1
