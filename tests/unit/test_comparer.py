"""The process in which edits are compared."""

import asyncio
import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from spyreform.api.schema import Compatibility
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform_operator.comparer import COMPARISON_FAILED, LIMITS, Comparer
from tests.harness.manifests import endless_comparison
from tests.harness.memory import schema_that_takes


def choice(*texts):
    return Constraint(kind=Kind.CHOICE, text=json.dumps(texts))


def json_schema(schema):
    return Constraint(kind=Kind.JSON, text=json.dumps(schema))


ENDLESS = [json_schema(each) for each in endless_comparison()]


async def review(comparer, old, new, *, also_served=(), previous=(), mode=Compatibility.FORWARD):
    served = [Definition(constraint=each) for each in (old, *also_served) if each]
    new = Definition(constraint=new)
    return await comparer.review(new, served=served, previous=previous, mode=mode, tolerant_clients=False)


def codes(findings):
    return [finding.code for finding in findings]


def workers():
    """Only the main thread starts them. The threads that reap them can vanish while /proc is read."""
    return set(Path(f"/proc/self/task/{os.getpid()}/children").read_text().split())


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.fixture
def running():
    """The processes that the test has started and not yet reaped."""
    before = workers()
    yield lambda: workers() - before
    assert workers() <= before


async def test_revisions_and_the_mode_settle_some_edits_without_a_process(running):
    old, new = choice("a"), choice("b")
    async with Comparer() as comparer:
        assert await review(comparer, None, new) == []
        assert await review(comparer, new, new) == []
        assert await review(comparer, old, new, mode=Compatibility.NONE) == []
        [revert] = await review(comparer, old, new, previous=[new.revision])
        assert (revert.severity, revert.code) == ("warning", "reverted")
        assert not running()


async def test_an_edit_must_suit_every_revision_that_is_being_served(running):
    lagging = choice("a")
    async with Comparer() as comparer:
        [finding] = await review(comparer, choice("a", "b", "c"), choice("a", "b"), also_served=[lagging])

    assert lagging.revision in finding.message


async def test_an_old_revision_that_one_deployment_has_stayed_with_is_not_free_to_return_to(running):
    lagging, previous = choice("a", "b", "c"), choice("a", "b")
    async with Comparer() as comparer:
        findings = await review(
            comparer, choice("a"), lagging, also_served=[lagging], previous=[previous.revision]
        )

    assert set(codes(findings)) == {"breaking_change"}


async def test_concurrent_edits_share_one_process_and_each_gets_its_own_answer(running):
    async with Comparer() as comparer:
        answers = await asyncio.gather(*(review(comparer, choice("a"), choice(each)) for each in "xyz"))
        assert len(running()) == 1

    assert [finding.message[-2] for [finding] in answers] == list("xyz")


async def test_an_endless_comparison_is_not_proven_and_the_next_one_works(running):
    async with Comparer(replace(LIMITS, cpu_seconds=0.5)) as comparer:
        [finding] = await review(comparer, *ENDLESS)
        assert finding.code == "compatibility_not_proven" and "more time or memory" in finding.message
        assert codes(await review(comparer, choice("a"), choice("b"))) == ["breaking_change"]


@pytest.mark.slow
async def test_a_comparison_past_the_memory_limit_is_not_proven_and_a_smaller_one_is(running):
    old = json_schema({"type": "null"})
    async with Comparer(replace(LIMITS, cpu_seconds=600)) as comparer:
        [finding] = await review(comparer, old, json_schema(schema_that_takes(2 * LIMITS.memory_bytes)))
        assert finding.code == "compatibility_not_proven" and "more time or memory" in finding.message
        assert await review(comparer, old, json_schema(schema_that_takes(LIMITS.memory_bytes // 10))) == []


async def test_cancelling_kills_the_process_and_its_answer_reaches_no_one(running):
    async with Comparer(replace(LIMITS, cpu_seconds=600)) as comparer:
        endless = asyncio.create_task(review(comparer, *ENDLESS))
        await until(running)
        endless.cancel()
        await asyncio.wait([endless])
        await until(lambda: not running())
        assert await review(comparer, choice("a", "b"), choice("a")) == []


async def test_an_idle_process_is_let_go(running):
    async with Comparer(replace(LIMITS, idle_seconds=0)) as comparer:
        await review(comparer, choice("a"), choice("b"))
        await until(lambda: not running())


async def test_a_process_that_cannot_start_says_nothing_about_the_edit(running, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    async with Comparer() as comparer:
        assert await review(comparer, choice("a"), choice("b")) == [COMPARISON_FAILED]
