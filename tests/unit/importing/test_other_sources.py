import json
import subprocess
import sys

import pytest

from tests.harness.manifests import closed_object

SCHEMA = closed_object(reason={"type": "string"}, answer={"type": "boolean"})
NAMED = {"name": "final_answer", "schema": SCHEMA}
TOOL = {"type": "function", "function": {"name": "final_answer", "parameters": SCHEMA}}
OTHER_TOOL = {"name": "search", "input_schema": closed_object(query={"type": "string"})}

OPENAPI = """
openapi: 3.0.3
paths: {/pets: {get: {responses: {200: {$ref: "https://example.com/responses.yaml"}}}}}
components:
  schemas:
    Pet:
      type: object
      xml: {name: pet}
      properties:
        xml: {type: string, enum: [no, yes], nullable: true}
        weight: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false}
        owner: {allOf: [{$ref: "#/components/schemas/Owner"}], nullable: true, description: If any.}
    Owner:
      type: object
      properties: {pet: {$ref: "#/components/schemas/Pet"}}
    Unused: {$ref: "https://example.com/unused.yaml"}
"""

MODELS = '''
from pydantic import BaseModel, Field
from .levels import Level
print("connecting")

class Person(BaseModel):
    name: str = Field(max_length=20, alias="fullName")

class IncidentReport(BaseModel):
    """Sorts an incident."""
    severity: Level
    on_call: Person | None = None
'''

OUTPUTS = [
    {"title": "a", "lines": [{"sku": "x", "count": 1}], "total": 1, "note": None},
    {"title": "b", "due": "soon", "lines": [], "total": 2.5, "note": "late"},
]


@pytest.fixture
def shop(project):
    project.write("shop/__init__.py", "")
    project.write("shop/levels.py", "from typing import Literal\nLevel = Literal['high', 'low']\n")
    project.write("shop/models.py", MODELS)


def test_an_openapi_component_keeps_its_meaning(project):
    imported = project.imports(project.write("api.yaml", OPENAPI), "--pick=Pet")

    assert list(imported.schema) == ["type", "properties", "$defs", "additionalProperties"]
    assert list(imported.schema["properties"]) == ["xml", "weight", "owner"]
    assert imported.accepts({"xml": None, "weight": 9, "owner": {"pet": {"xml": "no", "owner": None}}})
    assert not any(map(imported.accepts, [{"weight": 0}, {"owner": {"pet": {"xml": False}}}, {"owner": 1}]))


def test_the_components_are_offered(project):
    file = project.write("api.yaml", OPENAPI)

    assert "Pet, Owner, Unused" in project.refusal(file)
    assert "Did you mean Owner?" in project.refusal(file, "--pick=owner")
    assert project.imports(
        project.write("v2.json", {"swagger": "2.0", "definitions": {"A": SCHEMA}})
    ).names == ["a"]


@pytest.mark.parametrize(
    "request_",
    [
        {
            "model": "m",
            "response_format": {"type": "json_schema", "json_schema": NAMED},
            "tools": [OTHER_TOOL],
        },
        {"custom_id": "1", "body": {"text": {"format": {"type": "json_schema", **NAMED}}}},
        {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}},
        {"extra_body": {"structured_outputs": {"json": SCHEMA, "regex": None}}},
        {"guided_json": json.dumps(SCHEMA), "guided_regex": None},
        {
            "tools": [OTHER_TOOL, TOOL],
            "tool_choice": {"type": "function", "function": {"name": "final_answer"}},
        },
        {"type": "json_schema", "json_schema": NAMED},
        NAMED,
        TOOL,
        [TOOL],
        {"name": "final_answer", "inputSchema": SCHEMA},
        {"functions": [OTHER_TOOL, TOOL["function"]], "function_call": {"name": "final_answer"}},
        {"requests": [{"custom_id": "1", "params": {"tools": [TOOL], "max_tokens": -1}}]},
    ],
)
def test_a_request_gives_the_very_schema_that_it_sends(project, request_):
    imported = project.imports(project.write("final-answer.json", request_), "--no-default-bounds")

    assert (imported.names, json.dumps(imported.schema)) == (["final-answer"], json.dumps(SCHEMA))


@pytest.mark.parametrize(("written", "limit"), [(20.0, 20), ("20", 20), (-1, None), (True, None)])
def test_the_token_limit_is_any_spelling_of_a_positive_integer(project, written, limit):
    file = project.write("r.json", {"max_tokens": written, "guided_json": SCHEMA})

    assert project.imports(file).spec.generation.max_tokens == limit


def test_a_batch_file_gives_each_of_its_schemas_once(project):
    lines = [{"custom_id": "1", "body": {"tools": [tool]}} for tool in (TOOL, OTHER_TOOL, TOOL)]

    imported = project.imports(project.write("batch.jsonl", "\n".join(map(json.dumps, lines))))

    assert imported.names == ["final-answer", "search"]


@pytest.mark.parametrize(
    ("field", "constraint"),
    [("regex", r"\d{2}: #[a-z]+ "), ("choice", ["y", "no", "1e3"]), ("grammar", 'root ::= a\r\n\ta ::= "x"')],
)
def test_a_request_may_hold_any_kind_of_constraint(project, field, constraint):
    file = project.write("r.json", {"model": "m", "max_tokens": 20, f"guided_{field}": constraint})

    spec = project.imports(file).spec

    assert (getattr(spec, field), spec.generation.max_tokens) == (constraint, 20)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"model": "m", "response_format": {"type": "json_object"}}, "has no schema"),
        ({"tools": [TOOL, OTHER_TOOL]}, "Its tools are final_answer, search."),
        ({"guided_regex": "a", "guided_choice": ["b"]}, "different constraints"),
        ({"guided_choice": [1, 2]}, "must be text"),
        ({"guided_regex": "("}, "regex is not valid"),
        ({"guided_json": '{"type":'}, "JSON is broken"),
    ],
)
def test_an_unusable_request_is_refused(project, request_, cause):
    assert cause in project.refusal(project.write("r.json", request_))


@pytest.mark.parametrize("source", ["shop/models.py:IncidentReport", "shop.models:IncidentReport"])
def test_a_pydantic_class(project, shop, source):
    imported = project.imports(source)

    assert (imported.names, imported.spec.description) == (["incident-report"], "Sorts an incident.")
    assert list(imported.schema["properties"]) == ["severity", "on_call"]
    assert imported.accepts({"severity": "low", "on_call": {"fullName": "A"}})
    assert not imported.accepts({"severity": "medium"})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["shop/models.py"], "Name a class"),
        (["shop.models:Gone"], "no attribute 'Gone'"),
        (["warehouse:Report"], "No module named 'warehouse'. Name your project's interpreter with --python."),
        (["shop.models:Person", "--python=gone"], "gone: No such file"),
    ],
)
def test_a_class_that_cannot_be_imported(project, shop, arguments, cause):
    assert cause in project.refusal(*arguments)


def test_a_schema_is_inferred_from_outputs(project):
    imported = project.imports(project.write("orders.jsonl", "\r\n\r\n".join(map(json.dumps, OUTPUTS))))

    assert list(imported.schema["properties"]) == ["title", "due", "lines", "total", "note"]
    assert imported.schema["required"] == ["title", "lines", "total", "note"]
    assert all(map(imported.accepts, OUTPUTS))
    assert not imported.accepts(OUTPUTS[0] | {"lines": [{"sku": "x", "count": 1, "more": 1}]})
    files = [project.write(f"{number}.json", output) for number, output in enumerate(OUTPUTS)]
    assert project.imports(*files, "--from=examples", "--name=orders").text == imported.text


def test_a_lone_list_is_not_guessed_at(project):
    arguments = project.write("orders.json", OUTPUTS), "--from=examples"

    assert "--split-lists" in project.refusal(*arguments)
    assert project.imports(*arguments, "--split-lists").accepts(OUTPUTS[0])
    assert project.imports(*arguments, "--keep-lists").accepts(OUTPUTS)


def test_what_the_outputs_leave_open_is_said(project):
    imported = project.imports(project.write("o.jsonl", '{"a": null, "b": [], "c": {}}'))

    for note in ("/a is null in every", "/b is empty in every", "/c is empty in every"):
        assert note in imported.notes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", "no output"),
        ('{"a": 1}\n{"a": \n```', "o.jsonl:3: This is not JSON"),
        ('1\n{"a": NaN}', "o.jsonl:2: NaN"),
    ],
)
def test_a_broken_output_is_named_by_its_line(project, content, cause):
    assert cause in project.refusal(project.write("o.jsonl", content))


@pytest.mark.slow
def test_what_every_importer_prints_passes_check(project, shop):
    tag = {"type": "structural_tag", "format": {"type": "const_string", "value": "<a>"}}
    manifests = [
        project.imports(project.write("api.yaml", OPENAPI), "--pick=Pet", "--pick=Owner"),
        project.imports("shop.models:IncidentReport", project.write("plain.json", SCHEMA)),
        project.imports(project.write("tag.json", {"response_format": tag}), project.write("t.json", TOOL)),
        project.imports(project.write("orders.jsonl", "\n".join(map(json.dumps, OUTPUTS))), "--max-length=9"),
    ]

    check = subprocess.run(
        [sys.executable, "-m", "spyreform_cli", "check", "-", "--format=json"],
        input="---\n".join(each.text for each in manifests),
        capture_output=True,
        text=True,
    )

    assert check.returncode == 0, check.stdout + check.stderr
    assert [each["accepted"] for each in json.loads(check.stdout)["schemas"]] == [True] * 7
