"""Where `spyreform generate` reads and writes, and what stops it."""

import json
import os
import subprocess
import sys

import pytest

from tests.harness.checking import SPYREFORM, manifest, write
from tests.harness.generating import generate, generated, stream
from tests.unit.generate.awkward import SPECS

pytestmark = pytest.mark.slow

COLOUR = manifest("colour", "choice: [red, grün]")


def with_schema(*lines):
    return manifest("broken", "jsonSchema: |\n" + "".join(f"  {line}\n" for line in lines))


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"deploy/colour.yaml": COLOUR, "out": "the last good output"}))


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("kind: StructuredSchema\n  a: [", "bad.yaml:2", "YAML"),
        (manifest("broken", "choise: [a]"), "bad.yaml:5", "choice"),
        (manifest("broken", "regex: ("), "bad.yaml:5", "regex is not valid"),
        (with_schema('{"type": "object",}'), "bad.yaml:6", "JSON is broken"),
        (with_schema("properties:", "  a: {type: text}"), "bad.yaml:7", "/properties/a/type"),
        (with_schema("items:", "  $ref: '#/$defs/gone'"), "bad.yaml:7", "leads nowhere"),
        (with_schema("$ref: ../other.json"), "bad.yaml:6", "other.json"),
        (with_schema("anyOf: [{$ref: '#'}, {type: string}]"), "bad.yaml:1", "refers to itself"),
        (with_schema("{type: string, const: 1}"), "bad.yaml:1", "No value is valid"),
        (manifest("colour", "choice: [blue]"), "deploy/colour.yaml:1", "another revision"),
    ],
)
def test_bad_input_names_the_file_and_the_cause_and_overwrites_nothing(tmp_path, text, place, cause):
    write(tmp_path, {"deploy/bad.yaml": text, "other.json": '{"type": "string"}'})

    result = generate("python", "deploy", "--output=out")

    assert (result.exit_code, result.stdout) == (2, "")
    assert place in result.stderr
    assert cause in result.stderr
    assert (tmp_path / "out").read_text() == "the last good output"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "either the paths"),
        (["deploy", "--url=http://127.0.0.1:1/v1"], "either the paths"),
        (["--url=localhost"], "is not a URL"),
        (["gone.yaml"], "gone.yaml: No such file"),
        (["out"], "out: There is no StructuredSchema"),
        (["deploy", "--schema=colour", "--schema=color"], "There is no schema color."),
        (["deploy", "--namespace=A/B"], "is not a namespace"),
        (["deploy", "--check"], "--check needs --output"),
        (["deploy", "--output=gone/out"], "gone/out: No such file"),
        (["deploy", "--output=deploy/colour.yaml"], "one of the manifests"),
    ],
)
def test_what_stops_it_is_named(tmp_path, arguments, cause):
    result = generate("openapi", *arguments)

    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert (tmp_path / "deploy/colour.yaml").read_text() == COLOUR


def test_check_compares_and_writes_nothing(tmp_path):
    def check():
        return generate("openapi", "deploy", "--output=api.json", "--check")

    file = tmp_path / "api.json"
    assert (check().exit_code, file.exists()) == (1, False)

    assert generated("openapi", "deploy", "--output=api.json") == ""
    file.write_bytes(as_on_windows := file.read_bytes().replace(b"\n", b"\r\n"))
    assert check().exit_code == 0

    write(tmp_path, {"deploy/colour.yaml": COLOUR.replace("[red", "[blue")})
    result = check()
    assert (result.exit_code, file.read_bytes()) == (1, as_on_windows)
    assert {'-"red",', '+"blue",'} <= {line.replace(" ", "") for line in result.stdout.splitlines()}


def test_schemas_can_be_chosen_and_given_a_namespace(tmp_path):
    others = [manifest("size", "choice: [s]", "shop"), manifest("broken", "regex: (")]
    write(tmp_path, {"deploy/others.yaml": "---\n".join(others)})

    def named(*arguments):
        schemas = json.loads(generated("openapi", "deploy", *arguments))["components"]["schemas"]
        requests = [each["properties"] for name, each in schemas.items() if name.endswith("Request")]
        return [each["structured_outputs"]["properties"]["name"]["const"].split("@")[0] for each in requests]

    assert named("--schema=colour") == ["colour"]
    assert named("--schema=colour", "--schema=shop/size", "-n", "art") == ["art/colour", "shop/size"]


@pytest.mark.parametrize("target", ["python", "typescript", "openapi"])
def test_output_depends_on_neither_order_nor_surroundings(node_project, target):
    expected = generated(target, "-", input=stream(SPECS))
    settings = {
        "pyproject.toml": '[tool.ruff]\nline-length = 40\n[tool.isort]\nknown_first_party = ["pydantic"]',
        ".prettierrc": '{"singleQuote": true}',
    }
    write(node_project, {**settings, "schemas.json": stream(dict(reversed(SPECS.items())))})
    surroundings = {"PYTHONHASHSEED": "1", "PYTHONIOENCODING": "ascii", "TMPDIR": str(node_project)}

    run = subprocess.run(
        [SPYREFORM, "generate", target, "schemas.json"], env=os.environ | surroundings, capture_output=True
    )

    assert run.stdout.decode() == expected, run.stderr


def test_npx_runs_the_projects_copy_when_json2ts_on_path_is_another(node_project, monkeypatch):
    folders = [each for each in os.environ["PATH"].split(os.pathsep) if not each.endswith(".bin")]
    other = write(node_project, {"bin/json2ts": "#!/bin/sh\necho json-schema-to-typescript 15.0.4"}) / "bin"
    (other / "json2ts").chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(other), *folders]))
    monkeypatch.setenv("npm_config_offline", "true")
    monkeypatch.setenv("npm_config_cache", str(node_project / "cache"))

    assert 'export type Colour = "red" | "grün";' in generated("typescript", "deploy")

    (node_project / "node_modules").unlink()
    result = generate("typescript", "deploy", "--output=out")
    assert (result.exit_code, (node_project / "out").read_text()) == (2, "the last good output")
    assert result.stderr.startswith("deploy: json-schema-to-typescript")
    assert "npm install --save-dev --save-exact json-schema-to-typescript@" in result.stderr


@pytest.mark.parametrize(("target", "advice"), [("typescript", "Install Node.js"), ("python", "with pip")])
def test_a_missing_generator_is_explained(monkeypatch, tmp_path, target, advice):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "datamodel_code_generator", None)

    result = generate(target, "deploy")

    assert result.exit_code == 2
    assert advice in result.stderr
