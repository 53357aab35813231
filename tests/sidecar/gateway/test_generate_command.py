"""What `spyreform generate` writes, run against the gateway."""

import asyncio
import json
import socket
import subprocess

import openai
import pytest
from jsonschema import Draft202012Validator

from spyreform.api.schema import SchemaState
from spyreform.constraint import Kind
from spyreform.documents import compact_json
from spyreform_sidecar.schema_table import TableEntry
from tests.harness import generating
from tests.harness.gateway import BAD, CHAT, GOOD, HELLO, TRIAGE
from tests.scripted_engine import Reply

pytestmark = pytest.mark.slow

TAG = {"type": "structural_tag", "format": {"type": "const_string", "value": "done"}}
SCHEMAS = {
    "triage": (Kind.JSON, "jsonSchema", TRIAGE),
    "count": (Kind.JSON, "jsonSchema", {"type": "integer"}),
    "answer": (Kind.CHOICE, "choice", ["yes", '"no"']),
    "code": (Kind.REGEX, "regex", "[0-9]+"),
    "query": (Kind.GRAMMAR, "grammar", 'root ::= "SELECT 1"'),
    "call": (Kind.STRUCTURAL_TAG, "structuralTag", compact_json(TAG)),
}
REPLIES = [GOOD, "1e30", '"no"', "007", "SELECT 1", "done"]
MANIFESTS = generating.stream({f"support/{name}": {field: it} for name, (_, field, it) in SCHEMAS.items()})
EDITED = TRIAGE | {"description": "Edited."}


async def generate(*arguments, **options):
    return await asyncio.to_thread(generating.generate, *arguments, **options)


async def generated(*arguments, **options):
    return await asyncio.to_thread(generating.generated, *arguments, **options)


@pytest.fixture
def served(rig, engine):
    for name, (kind, _, source) in SCHEMAS.items():
        rig.serve(name, source, kind)
    engine.play(*map(Reply, REPLIES))
    return rig


async def test_python_calls_give_typed_answers_and_assert_the_revision(served, engine, tmp_path, monkeypatch):
    await generated("python", "-", "-o", tmp_path / "client.py", input=MANIFESTS)
    module = generating.load(tmp_path / "client.py", monkeypatch)
    request = {"model": served.model, "messages": HELLO}

    answers = [await getattr(module, f"async_ask_{name}")(served.openai, **request) for name in SCHEMAS]
    assert answers == [module.Triage(severity="sev1", urgent=True), 10**30, *REPLIES[2:]]

    with openai.OpenAI(base_url=f"{served.url}/v1", api_key="any", max_retries=0) as client:
        engine.play(Reply(GOOD))
        assert await asyncio.to_thread(module.ask_triage, client, **request, temperature=0.5) == answers[0]
        assert engine.requests[-1]["temperature"] == 0.5

        engine.play(Reply(BAD))
        with pytest.raises(openai.UnprocessableEntityError) as refusal:
            await asyncio.to_thread(module.ask_triage, client, **request)
        assert refusal.value.code == "output_invalid"

        served.serve("triage", EDITED)
        with pytest.raises(openai.ConflictError) as refusal:
            await asyncio.to_thread(module.ask_triage, client, **request)
        assert refusal.value.code == "revision_mismatch"


async def test_typescript_calls_give_answers_and_assert_the_revision(served, node_project):
    await generated("typescript", f"--url={served.url}/v1", "-o", node_project / "client.ts")
    (node_project / "main.ts").write_text(
        f"""
        import OpenAI from "openai";
        import * as schemas from "./client.ts";

        const client = new OpenAI({{baseURL: "{served.url}/v1", apiKey: "any", maxRetries: 0}});
        const request = {json.dumps({"model": served.model, "messages": HELLO})};
        const answers = [];
        for (const ask of [{", ".join(f"schemas.ask{name.title()}" for name in SCHEMAS)}]) {{
          answers.push(await ask(client, request).catch((error) => error.code ?? String(error)));
        }}
        console.log(JSON.stringify(answers));
        """
    )

    async def answers():
        output = await asyncio.to_thread(subprocess.check_output, ["node", "main.ts"], cwd=node_project)
        return json.loads(output)

    assert await answers() == [json.loads(GOOD), 1e30, *REPLIES[2:]]
    served.serve("triage", EDITED)
    assert (await answers())[0] == "revision_mismatch"


async def test_openapi_describes_the_requests_and_answers(served):
    document = json.loads(await generated("openapi", "-", input=MANIFESTS))
    schemas, operation = document["components"]["schemas"], document["paths"][CHAT]["post"]

    def validate(value, schema):
        Draft202012Validator({"components": document["components"], **schema}).validate(value)

    async def ask(name):
        reference = schemas[f"{name.title()}Request"]["properties"]["structured_outputs"]["properties"][
            "name"
        ]
        body = {"model": served.model, "messages": HELLO, "structured_outputs": {"name": reference["const"]}}
        validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
        reply = await served.send("POST", CHAT, json=body)
        validate(
            reply.json, operation["responses"][str(reply.status)]["content"]["application/json"]["schema"]
        )
        return reply

    for name in SCHEMAS:
        validate((await ask(name)).json, schemas[f"{name.title()}Completion"])
    served.serve("triage", EDITED)
    assert (await ask("triage")).refusal == (409, "revision_mismatch")


@pytest.mark.parametrize("target", ["python", "openapi"])
async def test_a_deployment_gives_what_its_manifests_do(served, target):
    assert await generated(target, f"--url={served.url}/v1/") == await generated(target, "-", input=MANIFESTS)


async def test_a_key_gives_its_tenants_schemas_and_the_shared_ones(keyless):
    keyless.serve("language", ["en"], Kind.CHOICE, namespace="models", deprecated="Use locale.")
    keyless.serve("invoice", TRIAGE, namespace="billing")
    url = f"--url={keyless.url}/v1"

    text = await generated("openapi", url, env={"SPYREFORM_API_KEY": "sk-support"})

    assert [key in text for key in ("support/triage@", "models/language@", "billing")] == [True, True, False]
    assert "Deprecated: Use locale." in text
    assert "401" in (await generate("openapi", url)).stderr


async def test_what_a_deployment_cannot_give_is_named(rig, engine, tmp_path):
    async def cause(url, *arguments):
        result = await generate("openapi", f"--url={url}", "-o", tmp_path / "out", *arguments)
        assert (result.exit_code, (tmp_path / "out").exists()) == (2, False)
        return result.stderr

    rig.table.put(TableEntry("support", "bad", SchemaState.REJECTED, [], None))
    result = await generate("openapi", f"--url={rig.url}")
    assert (result.exit_code, "support/bad is left out" in result.stderr) == (0, True)
    assert "There is no schema bad" in await cause(rig.url, "--schema=bad")

    rig.table.put(TableEntry("support", "new", SchemaState.WARMING, [], None))
    assert "support/new is still being compiled" in await cause(rig.url)
    assert "support/triage@" in await generated("openapi", f"--url={rig.url}", "--schema=triage")

    assert "Is it a Spyreform deployment?" in await cause(engine.url)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        assert "Cannot reach" in await cause(f"http://127.0.0.1:{unanswered.getsockname()[1]}")


@pytest.mark.parametrize("target", ["python", "typescript", "openapi"])
async def test_a_reference_fetches_nothing(node_project, target):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        remote = {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"}
        as_data = {"$id": remote["$ref"], "enum": [remote], "default": remote, "x-other": remote}

        statuses = [
            (await generate(target, "-", input=generating.stream({"a": {"jsonSchema": each}}))).exit_code
            for each in (remote, as_data)
        ]

        assert statuses == [2, 0]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
