"""A pod's part in the gate. The test plays the operator, which chooses a runner and records its result."""

import asyncio
import json

import pytest

from spyreform.catalog import EvaluationRun
from spyreform.rules import Expression
from spyreform.verdict import Policy
from spyreform_sidecar.gateway.check.rules import QUICK_COST
from tests.harness.gateway import until
from tests.harness.secret import mount_secret
from tests.harness.sidecar import start_sidecar
from tests.scripted_engine import Refusal, Reply
from tests.sidecar.lifecycle.stage import A, B, text_of

KEY, ENGINE = "team/letter", "engine-1"


def with_cases(regex, *expected, **evaluation):
    cases = [
        {"name": f"Private name {number}", "prompt": f"Private prompt {number}", "expect": text}
        for number, text in enumerate(expected, start=1)
    ]
    return {"regex": regex, "evaluation": {"cases": cases, **evaluation}}


def record(folder, engine=ENGINE, **fields):
    entry = folder.catalog.entries[KEY]
    run = EvaluationRun(version=entry.candidate.id, engine=engine, **fields)
    entries = folder.catalog.entries | {KEY: entry.model_copy(update={"evaluations": [run]})}
    folder.show(folder.catalog.updated(folder.catalog.policy, entries))


async def awaiting(sidecar):
    return await sidecar.until(
        lambda report: KEY in report.schemas and report.schemas[KEY].awaiting_evaluation
    )


async def choose(sidecar, folder):
    record(folder, runner=(await awaiting(sidecar)).identity.instance)


async def result_of(sidecar):
    report = await sidecar.until(lambda report: report.schemas[KEY].evaluations)
    return report.schemas[KEY].evaluations[0]


async def metrics_of(sidecar):
    async with sidecar.session.get(f"{sidecar.admin_url}/metrics") as response:
        return await response.text()


def cases_sent(engine):
    return [request for request in engine.requests if "Private prompt" in str(request)]


@pytest.fixture
async def sidecar(folder, analyzer, engine):
    folder.write(letter=A)
    async with start_sidecar(folder, analyzer, engine.url, engine_id=ENGINE, slots=1) as sidecar:
        await sidecar.settled(folder)
        engine.scripts["[bc]"] = Reply("b")
        yield sidecar


@pytest.mark.parametrize(("percent", "served"), [(100, "a"), (66.7, "a"), (66, "b")])
async def test_an_edit_is_served_only_once_the_catalog_says_that_it_passed(
    sidecar, folder, engine, percent, served
):
    folder.write(letter=with_cases("[bc]", "b", "c", "b", minPassPercent=percent))
    await choose(sidecar, folder)

    result = await result_of(sidecar)
    assert (result.passed, [each.number for each in result.failed]) == (2, [2])
    assert [request["temperature"] for request in cases_sent(engine)] == [0, 0, 0]
    assert await text_of(sidecar, "letter") == "a"

    record(folder, passed=result.passed)
    await sidecar.settled(folder)
    assert await text_of(sidecar, "letter") == served


async def test_costly_asserts_are_not_run_in_the_process_that_serves(sidecar, folder, monkeypatch):
    steps = []
    run = Expression.metered_failure

    def counted(expression, value, meter):
        steps.append(meter.left)
        return run(expression, value, meter)

    monkeypatch.setattr(Expression, "metered_failure", counted)
    costly = "size(lists.range(50000)) > 0"
    asserts = [[costly, "self == 'b'"], [costly, "self == 'c'", "false"]]
    cases = [{"name": str(at), "prompt": "Go", "assert": each} for at, each in enumerate(asserts)]
    folder.write(letter={"regex": "[bc]", "evaluation": {"cases": cases}})
    await choose(sidecar, folder)

    [failed] = (await result_of(sidecar)).failed

    assert (failed.number, failed.reason) == (2, "assert 2 does not hold")
    assert max(steps) <= QUICK_COST


async def test_a_pod_acts_on_the_result_of_another(sidecar, folder, engine):
    folder.write(letter=with_cases("[bc]", "b"))
    record(folder, runner="another")
    await awaiting(sidecar)

    record(folder, passed=0)

    [finding] = (await sidecar.settled(folder)).schemas[KEY].findings
    assert finding.code == "evaluation_failed"
    assert (await text_of(sidecar, "letter"), cases_sent(engine)) == ("a", [])


async def test_cases_wait_for_callers(sidecar, folder, engine):
    folder.write(letter=with_cases("[bc]", "b"), slow=B)
    await awaiting(sidecar)
    await sidecar.until(lambda report: report.schemas["team/slow"].serving_revision)
    release = engine.hold("b")
    caller = asyncio.create_task(text_of(sidecar, "slow"))
    await until(lambda: engine.active)

    await choose(sidecar, folder)
    async with asyncio.timeout(60):
        while "spyreform_requests_waiting 1" not in await metrics_of(sidecar):
            await asyncio.sleep(0.01)
    assert not cases_sent(engine)

    release.set()
    assert (await caller, (await result_of(sidecar)).passed) == ("b", 1)


@pytest.mark.parametrize(
    ("script", "reason", "requests"),
    [
        (Reply("z"), "the request got 422 output_invalid", 2),
        (Refusal(400, "Private prompt is too long."), "the request got 400 engine_refused", 1),
        (Refusal(500), "the engine failed 3 times", 3),
    ],
)
async def test_a_case_without_an_answer_has_not_passed(sidecar, folder, engine, script, reason, requests):
    folder.write(letter=with_cases("[bc]", "b"))
    await awaiting(sidecar)
    engine.scripts["[bc]"] = script
    await choose(sidecar, folder)

    assert [each.reason for each in (await result_of(sidecar)).failed] == [reason]
    assert len(cases_sent(engine)) == requests


async def test_cases_count_against_their_tenant_and_nobody_else_can_read_them(
    folder, analyzer, engine, tmp_path_factory
):
    mount_secret(keys := tmp_path_factory.mktemp("keys"), team="sk-team", other="sk-other")
    engine.scripts["[bc]"] = Reply("b")
    folder.write(Policy(namespace="team"), letter=with_cases("[bc]", "c"))  # So it is shared.
    async with start_sidecar(folder, analyzer, engine.url, keys=keys, engine_id=ENGINE) as sidecar:
        await choose(sidecar, folder)
        record(folder, passed=(await result_of(sidecar)).passed)
        await sidecar.settled(folder)

        texts = {}
        for url in (
            f"{sidecar.url}/v1/schemas/{KEY}",
            f"{sidecar.admin_url}/status",
            f"{sidecar.admin_url}/metrics",
        ):
            async with sidecar.session.get(url, headers={"x-api-key": "sk-other"}) as response:
                texts[url.rpartition("/")[2]] = await response.text()

    assert "evaluation_failed" in texts["letter"]
    assert "Private" not in json.dumps(texts)
    assert 'spyreform_tokens_total{schema="letter",tenant="team",type="completion"} 1' in texts["metrics"]
    assert [request["cache_salt"] for request in cases_sent(engine)] == ["team/"]


@pytest.mark.parametrize(
    ("expected", "may_break", "phase"),
    [("a", False, "Ready"), ("b", False, "SchemaLost"), ("b", True, "Ready")],
)
async def test_a_new_model_takes_no_request_until_it_has_passed(
    folder, analyzer, engine, expected, may_break, phase
):
    engine.scripts["[ab]"] = Reply("a")
    folder.write(letter=with_cases("[ab]", expected))
    folder.mark_serving(may_break=may_break)
    record(folder, engine="the old one", passed=1)
    async with start_sidecar(folder, analyzer, engine.url, engine_id=ENGINE) as sidecar:
        await sidecar.in_phase("Ready" if may_break else "Evaluating")
        await choose(sidecar, folder)
        result = await result_of(sidecar)
        assert await text_of(sidecar, "letter") == ("schema_warming" if may_break else "not_ready")

        record(folder, passed=result.passed)

        await sidecar.until(lambda report: report.phase == phase and report.schemas[KEY].state != "Warming")
        assert (await text_of(sidecar, "letter") == "a") == (expected == "a")


async def test_a_pod_starts_without_the_operator_while_an_edit_waits_for_it(folder, analyzer, engine):
    folder.write(letter=with_cases("a", "a"))
    folder.mark_serving()
    record(folder, passed=1)
    good = folder.catalog.entries[KEY]
    folder.write(letter=with_cases("b", "b"))
    edited = good.model_copy(
        update={"candidate": folder.catalog.entries[KEY].candidate, "last_good": good.candidate}
    )
    folder.show(folder.catalog.updated(folder.catalog.policy, {KEY: edited}))

    async with start_sidecar(folder, analyzer, engine.url, engine_id=ENGINE) as sidecar:
        await sidecar.in_phase("Ready")
        assert (await text_of(sidecar, "letter"), cases_sent(engine)) == ("a", [])


async def test_a_pod_that_has_served_does_not_wait_for_cases_when_its_engine_restarts(
    sidecar, folder, engine
):
    folder.write(letter=A, added=with_cases("b", "b"))
    folder.mark_serving()  # By other replicas.
    await sidecar.until(
        lambda report: (
            report.catalog == folder.catalog.digest and report.schemas["team/added"].awaiting_evaluation
        )
    )
    release = engine.hold("a")

    engine.start_time += 1
    await sidecar.in_phase("Warming")
    release.set()

    assert (await sidecar.until(lambda report: report.phase != "Warming")).phase == "Ready"


async def test_outside_a_cluster_cases_hold_nothing_back(folder, analyzer, engine):
    engine.scripts["[ab]"] = Reply("a")
    folder.write(letter=with_cases("[ab]", "b"))
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.settled(folder)
        assert (await text_of(sidecar, "letter"), cases_sent(engine)) == ("a", [])
