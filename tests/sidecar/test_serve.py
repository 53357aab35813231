"""`spyreform serve` beside a scripted engine."""

import json
import os
import socket
import subprocess
import sys

import pytest

from spyreform_sidecar.engine.client import CANARY
from spyreform_sidecar.readiness.canary import ROUTE_CANARY
from tests.harness.checking import manifest
from tests.harness.manifests import deployment, schema
from tests.harness.serving import COMMAND, save, start_serve
from tests.scripted_engine import Reply, ScriptedEngine

pytestmark = pytest.mark.slow

# It starts in a tenth of xgrammar's time.
GUIDANCE = {"backend": "guidance"}
SET = {"type": "array", "items": {"type": "string"}, "uniqueItems": True}


@pytest.fixture
async def engine():
    async def first_choice(path, body):
        if ROUTE_CANARY in str(body):
            return Reply(f'"{ROUTE_CANARY}"')
        constraint = body["structured_outputs"]
        return Reply("zq123xj" if constraint.get("regex") == CANARY else constraint["choice"][0])

    async with ScriptedEngine(first_choice) as engine:
        yield engine


async def answer(serve, name="mood"):
    _, body = await serve.sidecar.complete(name, "scripted")
    return body["error"]["code"] if "error" in body else body["choices"][0]["text"]


async def test_edits_are_followed_and_bad_ones_change_nothing(engine, tmp_path):
    file = tmp_path / "mood.yaml"
    save(file, schema("mood", choice=["first"]))
    async with start_serve(tmp_path, "--backend=guidance", f"--engine-url={engine.url}/v1") as serve:
        await serve.says("^Ready")
        assert await answer(serve) == "first"

        save(file, schema("mood", choice=["second"]))
        revision = (await serve.says(r"Serving default/mood@(\w+) \(Full\)"))[1]
        assert await answer(serve) == "second"

        for text, complaint in [
            (json.dumps(schema("mood", regex="(")), f"Rejected default/mood, still serving {revision}"),
            (json.dumps(schema("mood", jsonSchema="{a: [")), r"mood.yaml:1: error \[invalid_syntax\]"),
            (json.dumps(schema("mood", choise=["a"])), "Did you mean choice"),
            (json.dumps(schema("Mood", choice=["a"])), "not a valid name"),
            ("nothing: [of ours", "Nothing changes"),
        ]:
            file.write_text(text)
            await serve.says(complaint)
            assert (await answer(serve), await serve.sidecar.is_ready()) == ("second", True)

        (tmp_path / "more").mkdir()
        save(tmp_path / "more/other.yaml", schema("other", choice=["third"]))
        file.unlink()
        await serve.says("Serving default/other")
        assert (await answer(serve), await answer(serve, "other")) == ("schema_not_found", "third")

    assert serve.process.returncode == 0
    assert "Traceback" not in "".join(serve.lines)


async def test_a_file_that_is_being_written_keeps_its_last_good_revision(engine, tmp_path):
    file, whole = tmp_path / "mood.yaml", manifest("mood", "choice:\n- first\n- second")
    file.write_text(whole)
    async with start_serve(tmp_path, "--backend=guidance", f"--engine-url={engine.url}") as serve:
        revision = (await serve.says(r"Serving default/mood@(\w+)"))[1]
        await serve.sidecar.in_phase("Ready")

        for text in ("", whole[:20], whole.removesuffix("  - second\n")):
            file.write_text(text)
            await serve.says("half written")
            assert await answer(serve) == "first"

        file.write_text(manifest("mood", "regex: ("))
        await serve.says(f"Rejected default/mood, still serving {revision}")

        file.unlink()
        await serve.says("Deleted default/mood")
        file.write_text(manifest("mood", "regex: ("))
        await serve.says(f"Rejected default/mood, still serving {revision}")


async def test_a_flag_wins_over_a_deployment(engine, tmp_path):
    save(tmp_path / "all.yaml", deployment(), schema("days", jsonSchema=SET))
    flags = ("--backend=guidance", "--disable-fallback", f"--engine-url={engine.url}")
    async with start_serve(tmp_path, *flags) as serve:
        await serve.says(r"error \[not_enforced\] /uniqueItems: guidance")

    assert "Restart serve" not in "".join(serve.lines)


async def test_a_deployment_gives_the_settings_and_its_policy_is_followed(engine, tmp_path):
    schemas = [schema("days", {"team": "a"}, jsonSchema=SET), schema("unselected", choice=["a"])]
    spec = {"structuredOutputs": GUIDANCE, "schemas": {"selector": {"matchLabels": {"team": "a"}}}}
    save(
        file := tmp_path / "all.yaml",
        deployment(environment="staging", **spec),
        deployment("other"),
        *schemas,
    )
    async with start_serve(file, "--deployment=granite", f"--engine-url={engine.url}") as serve:
        await serve.says(r"error \[not_enforced\] /uniqueItems: guidance")
        assert list((await serve.sidecar.in_phase("Ready")).schemas) == ["default/days"]

        save(file, deployment(**spec), *schemas)
        await serve.says(r"Serving default/days@\w+ \(Partial\)")

        save(file, deployment(), *schemas)
        await serve.says("Restart serve")


async def test_an_engine_that_ignores_constraints_gets_no_requests(engine, tmp_path):
    engine.play(Reply("whatever it likes"))
    save(tmp_path / "mood.yaml", schema("mood", choice=["first"]))
    async with start_serve(tmp_path, "--backend=guidance", f"--engine-url={engine.url}") as serve:
        await serve.says("^BackendBroken")
        assert (await serve.sidecar.complete("mood", "scripted"))[0] == 503


def failure(*arguments, **environment):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        timeout=120,
    )
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("manifests", "flags", "complaint"),
    [
        ([schema("mood", choice=["a"])], [], "vLLM is not installed"),
        ([schema("mood", choice=["a"])], ["--engine-url=127.0.0.1:1"], "must begin with http"),
        ([schema("mood", choice=["a"])], ["--engine-python=/no/python"], "is not a program"),
        ([schema("mood", choice=["a"])], ["--engine-python", sys.executable], "vLLM cannot be imported"),
        ([deployment("one"), deployment("two")], [], "default/one, default/two"),
        ([deployment(replica=1)], [], "Did you mean replicas"),
    ],
)
def test_what_keeps_it_from_starting_is_named(tmp_path, manifests, flags, complaint):
    save(tmp_path / "all.yaml", *manifests)
    nowhere = dict.fromkeys(["PATH", "XDG_CACHE_HOME"], str(tmp_path))
    assert complaint in failure(tmp_path, "--backend=guidance", *flags, **nowhere)


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use. Change --host or --port" in failure(
            tmp_path, "--port", taken.getsockname()[1]
        )
