import asyncio
import json
import socket

import pytest
from typer.testing import CliRunner

from spyreform_cli.bench.summary import Latency, Measurement
from spyreform_cli.main import app
from tests.harness.gateway import BAD, GOOD
from tests.scripted_engine import Refusal, Reply


async def bench(*arguments, **options):
    return await asyncio.to_thread(
        CliRunner().invoke, app, ["bench", *arguments], catch_exceptions=False, **options
    )


async def test_every_way_that_an_answer_ends_is_counted(rig, engine):
    cut = Reply("{", finish="length")
    engine.play(Reply(GOOD), Reply(BAD), Reply(GOOD), cut, Reply(BAD), Reply(BAD), Refusal(), Reply(GOOD))

    result = await bench(
        rig.url, "triage", "--prompt=Go", "--requests=6", f"--admin-url={rig.admin_url}", "-ojson"
    )

    summary = json.loads(result.stdout)
    assert summary["outcomes"] == {"valid": 2, "retried": 1, "truncated": 1, "invalid": 1, "error": 1}
    assert (summary["errors"], result.exit_code) == ({"400: refused": 1}, 1)
    assert summary["reference"].startswith("support/triage@")


async def test_plain_requests_have_the_same_prompts_and_lengths(rig, engine, tmp_path):
    (tmp_path / "prompts").write_bytes("\ufeffCafé is down.\r\n\r\nAll is well.\r\n".encode())

    result = await bench(f"{rig.url}/v1/", "triage", f"--prompts={tmp_path / 'prompts'}", "--requests=3")

    prompts = [each["messages"][-1]["content"] for each in engine.requests]
    assert prompts == ["Café is down.", "All is well.", "Café is down."] * 2
    assert ["structured_outputs" in each for each in engine.requests] == [True] * 3 + [False] * 3
    assert {each["max_tokens"] for each in engine.requests[3:]} == {Reply(GOOD).token_count}
    rows = [line.split() for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert ["valid", "3", "100.0%"] in rows
    assert ["retried", "-", "-"] in rows
    assert "--admin-url" in result.stderr


async def test_requests_after_the_first_run_together(rig, engine):
    together = asyncio.Barrier(3)

    async def responder(path, body):
        if "structured_outputs" in body and len(engine.requests) > 1:
            await together.wait()
        return Reply(GOOD)

    engine.responder = responder

    result = await bench(rig.url, "triage", "--prompt=Go", "--requests=7", "--concurrency=3", "--timeout=20")

    assert result.exit_code == 0, result.output


async def test_another_callers_retries_are_not_counted(rig, engine):
    async def responder(path, body):
        if len(engine.requests) == 1:
            await rig.post(name="triage")
        return Reply(GOOD)

    engine.responder = responder

    result = await bench(
        rig.url, "triage", "--prompt=Go", "--requests=2", f"--admin-url={rig.admin_url}", "-ojson"
    )

    assert json.loads(result.stdout)["outcomes"]["retried"] is None
    assert "other callers" in result.stderr


async def test_a_terminal_gets_a_progress_bar(rig):
    result = await bench(
        rig.url, "triage", "--prompt=Go", "--requests=2", env={"TTY_COMPATIBLE": "1", "TERM": "xterm"}
    )

    assert "4/4" in result.stderr


async def test_what_stops_it_is_named(rig, engine, tmp_path):
    async def cause(*arguments):
        result = await bench(*arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    assert "no prompt" in await cause(rig.url, "triage")
    assert "No such file" in await cause(rig.url, "triage", f"--prompts={tmp_path / 'gone'}")
    assert "is not a URL" in await cause("localhost", "triage", "--prompt=Go")
    assert "404" in await cause(rig.url, "triag", "--prompt=Go")
    assert "409" in await cause(rig.url, "triage@000000000000", "--prompt=Go")
    assert "Is it a Spyreform deployment?" in await cause(engine.url, "triage", "--prompt=Go")
    assert "admin port" in await cause(rig.url, "triage", "--prompt=Go", f"--admin-url={rig.url}")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        assert "Cannot reach" in await cause(
            f"http://127.0.0.1:{unanswered.getsockname()[1]}", "a", "--prompt=Go"
        )
    engine.play(Refusal(message="too long"))
    assert "first request failed: 400: too long" in await cause(rig.url, "triage", "--prompt=Go")


def test_the_first_request_and_errors_stay_out_of_the_percentiles():
    steady = [Measurement("valid", number / 1000, tokens=2) for number in range(100, 0, -1)]

    latency = Latency.of([Measurement("valid", 9), *steady, Measurement("error", 300, error="timeout")])

    assert dict(latency) == pytest.approx(
        {"first": 9000, "p50": 50, "p95": 95, "per_token": 25.25, "mean_tokens": 2}
    )
