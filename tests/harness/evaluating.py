"""Runs `spyreform eval` beside servers that live in the test's own event loop."""

import asyncio
import json

from typer.testing import CliRunner

from spyreform_cli.api_client import RetryPolicy
from spyreform_cli.main import app
from tests.harness.gateway import TRIAGE
from tests.harness.serving import save
from tests.scripted_engine import Reply

SEV1, SEV2 = (json.dumps({"severity": each, "urgent": True}) for each in ("sev1", "sev2"))
NO_PAUSES = RetryPolicy(pauses=(0, 0))


async def evaluate(*arguments, **options):
    command = ["eval", *map(str, arguments)]
    return await asyncio.to_thread(
        CliRunner().invoke, app, command, obj=NO_PAUSES, catch_exceptions=False, **options
    )


def first_schema(result):
    assert result.stdout, result.stderr
    return json.loads(result.stdout)["schemas"][0]


def passes(result):
    return [case["passed"] for case in first_schema(result)["cases"]]


def outage(name):
    """A case whose prompt is its name."""
    return {"name": name, "prompt": name, "expect": '{"severity": "sev1"}'}


def write_schema(folder, *cases, percent=100, name="triage", namespace=None, **spec):
    """A text stands for the outage of that name."""
    if not spec.keys() & {"jsonSchema", "regex", "choice", "grammar"}:
        spec["jsonSchema"] = json.dumps(TRIAGE)
    cases = [outage(each) if isinstance(each, str) else each for each in cases]
    manifest = {
        "apiVersion": "spyreform.dev/v1alpha1",
        "kind": "StructuredSchema",
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec | {"evaluation": {"minPassPercent": percent, "cases": cases}},
    }
    save(file := folder / f"{name}.yaml", manifest)
    return file


def answer_by_prompt(engine, **scripts):
    """Other prompts are answered with sev1. A function is called for each request."""

    async def responder(path, body):
        prompt = next(each["content"] for each in body["messages"] if each["role"] == "user")
        script = scripts.get(prompt, SEV1)
        script = script() if callable(script) else script
        return Reply(script) if isinstance(script, str) else script

    engine.responder = responder
