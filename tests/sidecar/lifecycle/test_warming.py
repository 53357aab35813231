"""Warm-ups on a pod that takes traffic. benchmarks/scale has what neighbours feel on the real engine."""

import asyncio

import pytest

from spyreform.api.deployment import Backend, Whitespace
from spyreform.constraint import Constraint
from spyreform.verdict import Policy
from spyreform_sidecar.analysis.local_compiler import local_analyzer
from spyreform_sidecar.engine.client import CANARY
from spyreform_sidecar.gateway.check import validation
from tests.harness.gateway import until
from tests.harness.sidecar import start_sidecar
from tests.scripted_engine import Reply
from tests.sidecar.lifecycle.stage import A, B, text_of


@pytest.fixture
def slow_compiles(analyzer, monkeypatch):
    verdict = analyzer.verdict

    async def slow_verdict(*arguments):
        return (await verdict(*arguments)).model_copy(update={"compile_seconds": 0.3})

    monkeypatch.setattr(analyzer, "verdict", slow_verdict)


async def call_inline(sidecar, pattern):
    body = {"model": "scripted", "prompt": "Go", "structured_outputs": {"regex": pattern}}
    async with sidecar.session.post(f"{sidecar.url}/v1/completions", json=body) as response:
        return (await response.json())["choices"][0]["text"]


async def test_a_slow_warm_up_hangs_up_and_is_served_only_once_confirmed(
    folder, analyzer, engine, slow_compiles
):
    folder.write(one=A)
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.settled(folder)
        compiled = engine.hold("b")

        folder.write(one=A, two=B)
        await engine.receives("b")
        await sidecar.until(lambda _: engine.active == 0)

        assert await text_of(sidecar, "two") == "schema_warming"
        compiled.set()
        await sidecar.settled(folder)
        assert engine.patterns().count("b") >= 2
        # Before the pod is ready, there is no one to make way for.
        assert engine.patterns().count("a") == 1


@pytest.mark.parametrize(
    "pattern", ["a", "(?:a|b{300})", "(?:a|b{9000})"], ids=["here", "both", "in a worker"]
)
async def test_a_slow_schemas_first_request_finds_its_validator_built(
    folder, analyzer, engine, slow_compiles, monkeypatch, pattern
):
    engine.scripts[pattern] = Reply("a")
    folder.write(one={"regex": pattern})
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.settled(folder)
        monkeypatch.delattr(validation, "OutputValidator")
        monkeypatch.delattr(asyncio, "create_subprocess_exec")

        assert await text_of(sidecar, "one") == "a"


async def test_a_slow_inline_schema_reaches_the_engine_only_once_warm(
    folder, analyzer, engine, slow_compiles
):
    folder.write()
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.settled(folder)
        compiled, before = engine.hold("b"), len(engine.requests)

        request = asyncio.create_task(call_inline(sidecar, "b"))
        await engine.receives("b")
        await engine.receives("b")
        assert [each["max_tokens"] for each in engine.requests[before:]] == [1, 1]

        compiled.set()
        assert await request == "b"
        sent = len(engine.requests)
        assert (await call_inline(sidecar, "b"), len(engine.requests)) == ("b", sent + 1)


async def test_a_warm_up_waits_for_a_slot(folder, analyzer, engine):
    folder.write(one=A)
    async with start_sidecar(folder, analyzer, engine.url, slots=1) as sidecar:
        await sidecar.settled(folder)
        release = engine.hold("a")
        request = asyncio.create_task(text_of(sidecar, "one"))
        await sidecar.until(lambda _: engine.active)

        # One tenant's schemas are analyzed in order, so the second's verdict shows that the first is waiting.
        folder.write(one=A, two=B)
        await sidecar.until(lambda report: "team/two" in report.schemas)
        folder.write(one=A, two=B, three={"regex": "("})
        await sidecar.until(lambda report: any(each.state == "Rejected" for each in report.schemas.values()))
        assert "b" not in engine.patterns()

        release.set()
        await sidecar.settled(folder)
        assert (await request, await text_of(sidecar, "two")) == ("a", "b")


async def test_idle_schemas_are_used_again_when_inline_ones_crowd_the_cache(folder, analyzer, engine):
    folder.write(Policy(grammar_cache_megabytes=4, inline_schemas="Allow"), idle=A, busy=B)
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        assert (await sidecar.settled(folder)).grammar_bytes > 0

        # The first round finds both just warmed.
        async with asyncio.timeout(60):
            while engine.patterns().count("a") == 1:
                # Around the inline request, so that no round can see that one alone.
                (answer := engine.hold("b")).clear()
                sent = len(engine.requests)
                busy = asyncio.create_task(text_of(sidecar, "busy"))
                await until(
                    lambda sent=sent: B in [each["structured_outputs"] for each in engine.requests[sent:]]
                )
                await call_inline(sidecar, f"c{sent}")
                answer.set()
                await busy

    warm_ups = [
        request["structured_outputs"] for request in engine.requests if request.get("max_tokens") == 1
    ]
    assert warm_ups.count(B) == 1


async def test_guidance_gets_no_warm_ups(folder, engine):
    folder.write(one=A)
    async with (
        local_analyzer(Backend.GUIDANCE, Whitespace.COMPACT) as analyzer,
        start_sidecar(folder, analyzer, engine.url) as sidecar,
    ):
        await sidecar.settled(folder)

        assert engine.patterns() == [CANARY]
        assert await text_of(sidecar, "one") == "a"


async def test_one_tenants_slow_compile_does_not_hold_up_another(folder, analyzer, engine, monkeypatch):
    verdict, release = analyzer.verdict, asyncio.Event()

    async def held_verdict(definition, policy):
        if definition.constraint.text == "a":
            await release.wait()
        return await verdict(definition, policy)

    monkeypatch.setattr(analyzer, "verdict", held_verdict)
    folder.write()
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.settled(folder)
        slow = {f"slow/{number}": A for number in range(5)}
        folder.write(**slow)
        await sidecar.until(lambda report: len(report.schemas) == 5)

        folder.write(**slow, quick=B)

        await engine.receives("b")
        release.set()


async def test_the_pool_asks_the_compiler_whether_a_grammar_accepts_a_text(analyzer):
    grammar = Constraint(kind="grammar", text='root ::= "1+1"')
    assert [await analyzer.accepts(grammar, text, 30) for text in ("1+1", "1+")] == [True, False]
