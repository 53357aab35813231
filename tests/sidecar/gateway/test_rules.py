"""A schema's rules hold for every answer that is asked for by name."""

import asyncio

import pytest

from spyreform.api.schema import Validation
from spyreform.constraint import Kind
from spyreform_sidecar.gateway.check import rules
from tests.harness.gateway import CHAT, MESSAGES, RESPONSES, ROUTES, offering, until
from tests.harness.rules import ADDS_UP, INVOICE, invoice
from tests.scripted_engine import Reply

POSITIVE = Validation(name="positive", rule="self.total > 0")
HAS_NOTE = Validation(name="has-note", rule="has(self.note)", message="Add a note.", action="Warn")
ENDLESS = Validation(name="endless", rule="lists.range(9999).all(a, lists.range(9999).all(b, true))")
RIGHT, WRONG, UNNOTED = invoice(note="Paid."), invoice(-1), invoice()
WARNINGS = "X-Spyreform-Warnings"


@pytest.fixture(autouse=True)
def served(rig):
    rig.serve("invoice", INVOICE, validations=[ADDS_UP, POSITIVE, HAS_NOTE])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", ROUTES)
async def test_the_error_names_every_rule_that_failed(rig, engine, route, stream):
    engine.play(Reply(WRONG))

    answer = await rig.post(route, "invoice", stream=stream)

    error = answer.error
    assert (answer.status, error["code"], error["cause"]) == (
        200 if stream else 422,
        "output_invalid",
        "rule",
    )
    assert error["rules"] == [
        {"name": "adds-up", "message": ADDS_UP.message},
        {"name": "positive", "message": POSITIVE.rule},
    ]
    assert error["warnings"] == [{"name": "has-note", "message": "Add a note."}]
    assert "adds-up" in error["message"] and "positive" in error["message"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", ROUTES)
async def test_a_warning_is_named_and_the_official_client_gets_the_answer(rig, engine, route, stream):
    engine.play(Reply(UNNOTED))

    answer = await rig.post(route, "invoice", stream=stream)

    if stream:
        assert "\n\n: x-spyreform-warnings: has-note\n\n" in answer.text
    else:
        assert answer.headers[WARNINGS] == "has-note"
    assert await rig.ask(route, "invoice", stream=stream) == UNNOTED


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", [CHAT, RESPONSES, MESSAGES])
async def test_they_hold_for_a_forced_tool_that_carries_a_name(rig, engine, route, stream):
    options = {"stream": stream, **offering(route, "file", file={"type": "object"})}
    engine.play(Reply(WRONG))
    denied = await rig.post(route, "invoice", **options)
    engine.play(Reply(UNNOTED))
    warned = await rig.post(route, "invoice", **options)

    assert (denied.error["cause"], denied.error["tool"]) == ("rule", "file")
    assert warned.error is None
    assert "has-note" in (warned.text if stream else warned.headers[WARNINGS])


async def test_the_model_is_told_the_messages_and_only_the_delivered_answer_warns(rig, engine):
    engine.play(Reply(WRONG), Reply(RIGHT))

    answer = await rig.post(CHAT, "invoice")

    correction = engine.requests[1]["messages"][-1]["content"]
    assert f"{ADDS_UP.message} This must be true: self.total > 0." in correction
    assert "note" not in correction
    assert answer.status == 200 and WARNINGS not in answer.headers
    assert (
        await rig.metric("spyreform_rule_checks_total", rule="adds-up", outcome="failed", action="Deny") == 1
    )
    assert (
        await rig.metric("spyreform_rule_checks_total", rule="has-note", outcome="passed", action="Warn") == 1
    )
    assert await rig.metric("spyreform_output_failures_total", cause="rule") == 1


async def test_they_run_after_the_schema_and_before_a_rendering(rig, engine):
    as_yaml = {"structured_outputs": {"name": "invoice", "render": "yaml"}}
    engine.play(Reply("{}"))
    assert (await rig.post(CHAT, **as_yaml)).error["cause"] == "violation"
    assert await rig.metric("spyreform_rule_checks_total") == 0

    engine.play(Reply(WRONG))
    error = (await rig.post(CHAT, **as_yaml)).error
    assert (error["cause"], error["output"]) == ("rule", WRONG)


async def test_a_rule_that_cannot_be_evaluated_has_not_passed(rig, engine):
    rig.serve("invoice", INVOICE, validations=[Validation(name="noted", rule="size(self.note) > 0")])
    engine.play(Reply(UNNOTED))

    [broken] = (await rig.post(CHAT, "invoice")).error["rules"]

    assert "the field note is missing" in broken["reason"]
    assert await rig.metric("spyreform_rule_checks_total", rule="noted", outcome="error") == 2


async def test_a_text_is_self(rig, engine):
    rig.serve("even", "[0-9]+", Kind.REGEX, validations=[Validation(name="even", rule="int(self) % 2 == 0")])
    engine.play(Reply("13"), Reply("14"))

    assert await rig.ask(CHAT, "even") == "14"


@pytest.mark.parametrize(("total", "status"), [(30, 200), (31, 422)])
async def test_a_long_answer_is_judged_alike_in_a_worker(rig, engine, total, status):
    engine.play(Reply(invoice(total, lines=[{"price": 0.01, "count": 3}] * 1000)))

    assert (await rig.post(CHAT, "invoice")).status == status


async def test_a_costly_rule_fails_alone_and_others_are_served_meanwhile(rig, engine):
    rig.serve("slow", INVOICE, namespace="other", validations=[POSITIVE, ENDLESS, ADDS_UP], max_attempts=1)
    engine.play(Reply(RIGHT))
    slots = rig.gateway.guard._workers.slots

    async with slots.slot("other"):
        slow = asyncio.create_task(rig.post(CHAT, "slow"))
        await until(lambda: engine.requests)
        assert (await rig.post(CHAT, "invoice")).status == 200
        assert not slow.done()

    [broken] = (await slow).error["rules"]
    assert (broken["name"], broken["reason"]) == ("endless", "it ran past its cost limit")


async def test_rules_that_were_evicted_are_built_again(rig, engine):
    rig.gateway.guard._rules._free_bytes -= rules.CACHE_BYTES
    engine.play(Reply(WRONG), Reply(RIGHT))

    assert await rig.ask(CHAT, "invoice") == RIGHT


async def test_many_warnings_fit_in_a_header(rig, engine):
    many = [Validation(name=f"{number:063}", rule="false", action="Warn") for number in range(64)]
    rig.serve("invoice", INVOICE, validations=many)
    engine.play(Reply(RIGHT))

    names = (await rig.post(CHAT, "invoice")).headers[WARNINGS].split(", ")

    assert names == [each.name for each in many[:15]] + ["..."]


async def test_the_series_of_a_removed_rule_go(rig, engine):
    engine.play(Reply(RIGHT))
    await rig.post(CHAT, "invoice")

    rig.serve("invoice", INVOICE, validations=[ADDS_UP])

    assert await rig.metric("spyreform_rule_checks_total") == 1


async def test_callers_can_read_the_rules_and_not_the_cases(rig):
    described = (await rig.send("GET", "/v1/schemas/invoice")).json

    assert described["validations"][0] == ADDS_UP.to_wire()
    assert "evaluation" not in described
