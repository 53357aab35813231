"""examples/invoice, on sidecars whose engines say what they are told to."""

import asyncio
import json
import sys
from dataclasses import replace

import pytest

from hack.machine import ROOT
from spyreform.definition import Definition
from spyreform_cli.manifests import read_schemas
from tests.harness.checking import by_name, check
from tests.harness.evaluating import evaluate, first_schema
from tests.harness.gateway import running_gateway, table_entry
from tests.scripted_engine import Reply, ScriptedEngine

pytestmark = pytest.mark.slow

FOLDER = ROOT / "examples/invoice"


def invoice(number, issued, due, currency, lines, tax, total, supplier="Nordlys AS"):
    items = [{"item": "Thing", "count": count, "price": price} for count, price in lines]
    dates = {"issued": f"2026-{issued}", "due": f"2026-{due}"}
    fields = {"supplier": supplier, "number": number, **dates, "currency": currency, "lines": items}
    return json.dumps(fields | {"tax": tax, "total": total})


# One for each of the manifest's cases, and then for each in cases.jsonl.
ANSWERS = [
    RIGHT := invoice("A-17", "03-02", "04-01", "EUR", [(3, 19.9)], 11.94, 71.64),
    invoice("HP/2291", "02-09", "02-23", "GBP", [(500, 0.12), (2, 45), (1, 7.5)], 31.5, 189),
    invoice("2026-044", "01-05", "01-19", "EUR", [(1, 1250)], 237.5, 1487.5),
    invoice("88412", "06-01", "07-01", "USD", [(12, 9.99)], 0, 119.88),
    invoice("T-6", "05-11", "05-25", "EUR", [(20, 12.5)], 22.5, 272.5),
    invoice("301", "09-01", "09-15", "GBP", [(4, 35)], 0, 140),
    invoice("B-9", "08-03", "08-17", "USD", [(1, 0.1), (1, 0.2)], 0, 0.3),
    LARGE := invoice("K-2026-7", "10-05", "11-04", "EUR", [(2, 6000)], 2280, 14280),
]
WRONG_SUM = RIGHT.replace("71.64", "71.65")


def serve_invoice(rig):
    [manifest] = read_schemas([FOLDER])
    definition = Definition.from_spec(manifest.resource.spec)
    entry = table_entry("invoice", definition.constraint.text, namespace="default")
    rig.table.put(replace(entry, served=replace(entry.served, definition=definition)))


@pytest.fixture
async def large():
    async with ScriptedEngine(model="large") as large:
        yield large


@pytest.fixture
async def client(rig, large, analyzer, tmp_path):
    """Gives the exit code, what was printed, and the attempts that were queued."""
    queue = tmp_path / "review.jsonl"

    async def run():
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, FOLDER / "client.py", "Invoice A-17."),
            *(f"--first={rig.url}/v1", f"--fallback={fallback.url}/v1", f"--review-queue={queue}"),
            stdout=asyncio.subprocess.PIPE,
        )
        printed = (await process.communicate())[0].decode().strip()
        return process.returncode, printed, queue.exists() and json.loads(queue.read_text())["attempts"]

    async with running_gateway(large, analyzer) as fallback:
        serve_invoice(rig)
        serve_invoice(fallback)
        yield run


def test_it_passes_check_without_a_warning():
    schema = by_name(check(FOLDER, "--format=json", cwd=ROOT))["invoice"]
    assert (schema["enforcement"], schema["findings"]) == ("Full", [])


@pytest.mark.parametrize("send", ["name", "inline"])
async def test_right_answers_pass_every_case(rig, engine, send):
    serve_invoice(rig)
    engine.play(*map(Reply, ANSWERS))
    arguments = (FOLDER, f"--url={rig.url}", f"--send={send}", "--format=json")

    own = first_schema(await evaluate(*arguments))
    more = first_schema(await evaluate(*arguments, f"--cases={FOLDER / 'cases.jsonl'}"))

    assert [case["reason"] for case in own["cases"] + more["cases"]] == [None] * len(ANSWERS)
    assert [case["warnings"] for case in more["cases"]] == [[], [], ["usual-amount"]]


@pytest.mark.parametrize("send", ["name", "inline"])
async def test_a_broken_rule_fails_a_case(rig, engine, send):
    serve_invoice(rig)
    engine.play(Reply(RIGHT.replace("11.94", "12")))

    result = await evaluate(FOLDER, f"--url={rig.url}", f"--send={send}", "--format=json")

    assert result.exit_code == 1
    assert "adds-up" in first_schema(result)["cases"][0]["reason"]


async def test_an_invoice_that_does_not_add_up_goes_to_the_fallback(client, engine, large):
    engine.play(Reply(WRONG_SUM))
    large.play(Reply(RIGHT))

    assert await client() == (0, RIGHT, False)


async def test_what_neither_model_reads_goes_to_a_person(client, engine, large):
    engine.play(Reply(WRONG_SUM))
    large.play(Reply("{", finish="length"))

    code, printed, attempts = await client()

    assert (code, printed) == (3, "")
    assert [(each["model"], each["error"]["cause"], each["error"]["output"]) for each in attempts] == [
        ("scripted", "rule", WRONG_SUM),
        ("large", "token_limit", "{"),
    ]


async def test_a_warning_goes_straight_to_a_person(client, engine, large):
    engine.play(Reply(LARGE))

    assert await client() == (3, "", [{"model": "scripted", "warnings": "usual-amount", "output": LARGE}])
    assert large.requests == []
