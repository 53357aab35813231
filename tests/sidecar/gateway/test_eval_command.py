"""`spyreform eval` on a sidecar, and on a bare engine, which stands for any other server."""

import asyncio
import json
import socket
from xml.etree import ElementTree

import pytest
from aiohttp import web

from spyreform.constraint import Kind
from spyreform.verdict import Policy
from tests.harness.evaluating import (
    SEV1,
    SEV2,
    answer_by_prompt,
    evaluate,
    first_schema,
    passes,
    write_schema,
)
from tests.harness.gateway import BAD, TRIAGE
from tests.scripted_engine import Refusal, Reply, ScriptedEngine


def rows(result):
    return [line.split() for line in result.stdout.splitlines()]


def busy():
    return web.json_response({"error": {"message": "Busy."}}, status=429, headers={"Retry-After": "0"})


async def test_cases_go_by_name_at_temperature_zero(rig, engine, tmp_path):
    answer_by_prompt(engine, mild=SEV2, broken=BAD)
    file = write_schema(tmp_path, "down", "mild", "broken")

    result = await evaluate(file, f"--url={rig.url}/v1", "--format=json")

    schema = first_schema(result)
    assert result.exit_code == 1
    assert (schema["name"], schema["namespace"], schema["sent"], schema["notes"]) == (
        "triage",
        "default",
        "name",
        [],
    )
    assert schema["passPercent"] == pytest.approx(100 / 3)
    assert [(each["name"], each["passed"], each["output"]) for each in schema["cases"]] == [
        ("down", True, SEV1),
        ("mild", False, SEV2),
        ("broken", False, BAD),
    ]
    reasons = [each["reason"] for each in schema["cases"]]
    assert reasons[:2] == [None, '/severity differs; expected /severity: "sev1"; actual /severity: "sev2"']
    assert "breaks the schema" in reasons[2]
    assert {each["temperature"] for each in engine.requests} == {0}
    assert await rig.metric("spyreform_requests_total", schema="triage") == 3
    assert "3/3 cases" in result.stderr


async def test_the_table_has_the_rate_its_interval_and_the_retries(rig, engine, tmp_path):
    answer_by_prompt(engine, mild=SEV2, late=iter([BAD, SEV1, SEV1]).__next__)
    file = write_schema(tmp_path, "a", "b", "late", "mild", percent=75)

    result = await evaluate(file, f"--url={rig.url}", env={"TTY_COMPATIBLE": "1", "TERM": "xterm"})

    assert result.exit_code == 0
    assert ["by", "name", "3/4", "75.0%", "30.1-95.4%", "75%", "passes"] in [row[2:] for row in rows(result)]
    assert ["expected", "/severity:", '"sev1"'] in rows(result)
    assert ["actual", "/severity:", '"sev2"'] in rows(result)
    assert "only at a further attempt: late." in result.stdout
    assert "4/4" in result.stderr
    assert (await evaluate(file, f"--url={rig.url}", "--min-pass-percent=76")).exit_code == 1


async def test_an_edit_that_is_not_served_is_named_and_can_go_inline(rig, engine, tmp_path):
    edited = TRIAGE | {"required": ["severity"]}
    file = write_schema(tmp_path, "down", jsonSchema=json.dumps(edited))

    by_name = await evaluate(file, f"--url={rig.url}")
    inline = await evaluate(file, f"--url={rig.url}", "--send=inline")

    for stream in (by_name.stdout, by_name.stderr):
        assert "support/triage is served at revision" in stream
        assert "--send inline" in stream
    assert "is served at" not in inline.output
    assert [json.loads(each["structured_outputs"]["json"]) for each in engine.requests] == [TRIAGE, edited]


async def test_other_generation_settings_are_named_though_the_revision_is_the_same(rig, tmp_path):
    file = write_schema(tmp_path, "down", generation={"describeInPrompt": True})
    assert "other generation settings" in (await evaluate(file, f"--url={rig.url}")).stdout


async def test_another_server_gets_the_schema_and_its_answers_are_validated(engine, tmp_path):
    answer_by_prompt(engine, extra='{"severity": "sev1"}', prose="Sure!", cut=Reply(SEV1, finish="length"))
    generation = {"maxTokens": 50, "describeInPrompt": True}
    file = write_schema(tmp_path, "down", "extra", "prose", "cut", name="a.b", generation=generation)

    result = await evaluate(file, f"--url={engine.url}/v1", "--format=json")

    assert passes(result) == [True, False, False, False]
    request = engine.requests[0]
    assert request["response_format"] == {
        "type": "json_schema",
        "json_schema": {"name": "a-b", "schema": TRIAGE},
    }
    assert (request["model"], request["max_tokens"]) == ("scripted", 50)
    assert "following this JSON Schema" in request["messages"][0]["content"]


@pytest.mark.parametrize(
    "constraint", [{"choice": ["red", "rose"]}, {"regex": "r[a-z]+"}, {"grammar": 'root ::= "red" | "rose"'}]
)
async def test_a_text_constraint_goes_in_vllms_field(engine, tmp_path, constraint):
    answer_by_prompt(engine, a="red", b="rose")
    cases = [{"name": name, "prompt": name, "expect": "red"} for name in "ab"]

    result = await evaluate(
        write_schema(tmp_path, *cases, **constraint), f"--url={engine.url}", "--format=json"
    )

    assert passes(result) == [True, False]
    assert engine.requests[0]["structured_outputs"] == constraint


async def test_variants_show_what_the_constraint_and_the_description_do(rig, engine, tmp_path):
    async def responder(path, body):
        is_described = body["messages"][0]["role"] == "system"
        if "structured_outputs" in body:
            return Reply(SEV1 if is_described else SEV2)
        return Reply(f"```json\n{SEV1}\n```\n" if is_described else "It is bad.")

    engine.responder = responder
    file = write_schema(tmp_path, "down")

    result = await evaluate(file, f"--url={rig.url}", "--variants")
    rig.table.policy = Policy(inline_schemas="Deny")
    rig.serve("triage", TRIAGE | {"title": "Other"})
    denied = await evaluate(file, f"--url={rig.url}", "--variants", "--format=json")

    assert [row[:3] for row in rows(result)[-4:]] == [
        ["yes", "yes", "1/1"],
        ["yes", "no", "0/1"],
        ["no", "yes", "1/1"],
        ["no", "no", "0/1"],
    ]
    assert [each["sent"] for each in first_schema(denied)["variants"]] == ["unconstrained"] * 2


async def test_two_servers_and_two_saved_runs_compare_alike(engine, tmp_path):
    file, old, new = write_schema(tmp_path, "a", "b", "c", percent=50), tmp_path / "old", tmp_path / "new"
    answer_by_prompt(engine, a=SEV2)
    async with ScriptedEngine(model="older") as older:
        answer_by_prompt(older, b=SEV2)
        await evaluate(file, f"--url={older.url}", f"--save={old}")
        live = await evaluate(file, f"--url={engine.url}", f"--against={older.url}", f"--save={new}")

    saved = await evaluate(f"--saved={new}", f"--against={old}")

    assert (saved.stdout, saved.exit_code) == (live.stdout, 0)
    assert ["default/triage", "3", "2", "2", "1", "1", "1.000", "may", "be", "chance"] in rows(saved)
    assert [row[:3] for row in rows(saved)[-2:]] == [
        ["broken", "default/triage", "a"],
        ["mended", "default/triage", "b"],
    ]


async def test_a_case_that_was_edited_is_not_compared(engine, tmp_path):
    await evaluate(
        write_schema(tmp_path, "a", "b", "gone"), f"--url={engine.url}", f"--save={tmp_path / 'old'}"
    )
    file = write_schema(tmp_path, "a", {"name": "b", "prompt": "b", "expect": "severity: sev2"})

    result = await evaluate(file, f"--url={engine.url}", f"--against={tmp_path / 'old'}", "--format=json")

    changes = json.loads(result.stdout)["changes"]["default/triage"]
    assert (changes["compared"], changes["broken"], changes["leftOut"]) == (1, [], ["b", "gone"])


async def test_unnamed_cases_are_compared_after_their_lines_have_moved(engine, tmp_path):
    file, cases, old = write_schema(tmp_path), tmp_path / "cases.jsonl", tmp_path / "old"

    async def run(prompts, option):
        cases.write_text("\n".join(json.dumps({"prompt": each, "expect": SEV1}) for each in prompts))
        return await evaluate(file, f"--url={engine.url}", f"--cases={cases}", option)

    answer_by_prompt(engine, a=SEV2)
    await run("abb", f"--save={old}")
    answer_by_prompt(engine)
    result = await run("cabb", f"--against={old}")

    assert ["default/triage", "3", "2", "3", "0", "1", "1.000", "may", "be", "chance"] in rows(result)
    assert ["mended", "default/triage", "line-2", "/severity", "differs"] in rows(result)
    assert result.stdout.endswith("unanswered: line-1.\n")


async def test_a_run_is_reported_though_the_other_server_is_down(engine, tmp_path):
    other = "--against=http://127.0.0.1:0/v1"

    result = await evaluate(write_schema(tmp_path, "a"), f"--url={engine.url}", other, "--format=json")

    assert (passes(result), result.exit_code) == ([True], 2)
    assert "Cannot reach" in result.stderr


async def test_nothing_that_was_written_acts_on_a_terminal_or_breaks_xml(engine, tmp_path):
    nasty = "\x1b[2J\x00]]><b>&[red]\u202e\ud800"
    engine.responder = lambda path, body: asyncio.sleep(
        0, web.json_response({"choices": [{"message": {"content": nasty}}]})
    )
    file = write_schema(tmp_path, {"name": "<a>\x1b[/x]", "prompt": "Go", "expect": "{}"})

    text = await evaluate(file, f"--url={engine.url}", f"--save={tmp_path / 'run'}")
    junit = await evaluate(f"--saved={tmp_path / 'run'}", "--format=junit")

    assert not set(text.output) & set("\x1b\x00\u202e")
    assert r"\x1b[2J\x00]]><b>&[red]" in text.stdout
    suites = ElementTree.fromstring(junit.stdout)
    assert (suites.get("tests"), suites.get("failures"), junit.exit_code) == ("1", "1", 1)
    assert suites.find(".//testcase").get("name") == r"<a>\x1b[/x]"
    assert "]]><b>&" in suites.find(".//failure").text


async def test_cases_run_together_and_keep_their_order(engine, tmp_path):
    last_has_come = asyncio.Event()

    async def responder(path, body):
        if body["messages"][0]["content"] == "c":
            last_has_come.set()
            return Reply(SEV2)
        await last_has_come.wait()
        return Reply(SEV1)

    engine.responder = responder
    options = ("--concurrency=3", "--timeout=20", "--format=json")

    result = await evaluate(write_schema(tmp_path, "a", "b", "c"), f"--url={engine.url}", *options)

    assert passes(result) == [True, True, False]


async def test_a_busy_server_is_asked_again_but_not_for_ever(engine, tmp_path):
    file = write_schema(tmp_path, "a")
    engine.play(*(busy() for _ in range(5)), Reply(SEV1))
    patient = await evaluate(file, f"--url={engine.url}")
    answer_by_prompt(engine, a=busy)
    tired = await evaluate(file, f"--url={engine.url}")

    assert (patient.exit_code, patient.stderr.count("Waiting, because")) == (0, 1)
    assert (tired.exit_code, tired.stdout) == (2, "")
    assert "429: Busy." in tired.stderr.splitlines()[-1]


async def test_a_prompt_that_is_refused_fails_its_case_alone(rig, engine, tmp_path):
    answer_by_prompt(engine, long=Refusal(message="too long"))

    result = await evaluate(write_schema(tmp_path, "long", "a"), f"--url={rig.url}", "--format=json")

    assert (passes(result), result.exit_code) == ([False, True], 1)
    assert "too long" in first_schema(result)["cases"][0]["reason"]


@pytest.mark.parametrize(("percent", "exit_code"), [(30, 0), (60, 2), (90, 1)])
async def test_a_server_fault_never_counts_against_the_model(engine, tmp_path, percent, exit_code):
    answer_by_prompt(engine, poison=Refusal(500), mild=SEV2)
    file = write_schema(tmp_path, "poison", "a", "mild", percent=percent)

    result = await evaluate(file, f"--url={engine.url}", "--format=junit")

    suites = ElementTree.fromstring(result.stdout)
    assert (suites.get("errors"), suites.get("failures"), result.exit_code) == ("1", "1", exit_code)


async def test_a_key_chooses_the_tenant(keyless, tmp_path):
    arguments = (write_schema(tmp_path, "a"), f"--url={keyless.url}")

    right = await evaluate(*arguments, env={"SPYREFORM_API_KEY": "sk-support\n"})
    other = await evaluate(*arguments, "--api-key=sk-billing")

    assert (right.exit_code, other.exit_code) == (0, 2)
    assert "has no schema" in other.stderr
    for options in ([], ["--api-key=sk-wrong"], ["--model=scripted"]):
        wrong = await evaluate(*arguments, *options)
        assert (wrong.exit_code, wrong.stdout) == (2, "")
        assert "Check --api-key" in wrong.stderr


async def test_a_namespace_tells_schemas_of_one_name_apart(rig, tmp_path):
    rig.serve("triage", ["yes"], Kind.CHOICE, namespace="billing")
    url = f"--url={rig.url}"

    assert "add --namespace" in (await evaluate(write_schema(tmp_path, "a"), url)).stderr
    assert (await evaluate(write_schema(tmp_path, "a"), url, "-n", "support")).exit_code == 0
    assert (await evaluate(write_schema(tmp_path, "a", namespace="support"), url)).exit_code == 0


async def test_a_server_that_cannot_answer_is_named(rig, engine, tmp_path):
    file = write_schema(tmp_path, *"abcdef")

    async def cause(url):
        result = await evaluate(file, f"--url={url}")
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        assert "Cannot reach" in await cause(f"http://127.0.0.1:{unanswered.getsockname()[1]}")
    assert "none can be named" in (await evaluate(file, f"--url={engine.url}", "--send=name")).stderr
    assert "Is it an OpenAI-compatible server?" in await cause(f"{engine.url}/elsewhere")
    engine.play(Refusal(message="no response_format here"))
    assert "answered no case of default/triage" in await cause(engine.url)
    engine.responder = lambda path, body: asyncio.sleep(0, web.Response(text="<html>Sign in</html>"))
    assert "Sign in" in await cause(engine.url)


async def test_a_server_that_goes_down_ends_the_run_and_its_answers_are_kept(engine, tmp_path):
    write_schema(tmp_path, *"abcdef", percent=10)
    write_schema(tmp_path, "g", name="unreached")
    engine.play(Reply(SEV1), Refusal(500, "out of memory"))

    result = await evaluate(tmp_path, f"--url={engine.url}", "--variants", f"--save={tmp_path / 'run'}")

    assert result.exit_code == 2 and "500: out of memory" in result.stderr
    assert {each["messages"][0]["content"] for each in engine.requests} == set("abcd")
    assert "The run ended before these cases of default/triage: d, e, f." in result.stdout
    saved = await evaluate(f"--saved={tmp_path / 'run'}", "--format=json")
    assert (passes(saved), saved.exit_code) == ([True] + [False] * 5, 2)
    assert first_schema(saved)["variants"] == []


async def test_an_edit_during_the_run_ends_it(rig, engine, tmp_path):
    answer_by_prompt(engine, a=lambda: rig.serve("triage", TRIAGE | {"title": "New"}) and SEV1)

    result = await evaluate(write_schema(tmp_path, "a", "b"), f"--url={rig.url}")

    assert result.exit_code == 2
    assert "changed during the run" in result.stderr
