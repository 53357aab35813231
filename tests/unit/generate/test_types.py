"""What is generated for awkward schemas, all in one output."""

import ast
import json
import re
import subprocess
import warnings
from random import Random

import pytest
from jsonschema import Draft202012Validator
from pydantic import TypeAdapter, ValidationError

from hack.machine import REQUIREMENTS, ROOT
from spyreform.schema.validators import build_validator
from spyreform_cli.generate import json2ts
from tests.harness.generating import generated, load, mypy, stream, tsc
from tests.harness.random_schemas import random_object, random_object_schema, random_schema, random_value
from tests.unit.generate.awkward import CASES, SPECS

pytestmark = pytest.mark.slow

QUICKSTART = ROOT / "examples/quickstart"


@pytest.fixture(scope="module")
def python_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("python") / "awkward.py"
    generated("python", "-", QUICKSTART, "--output", file, input=stream(SPECS))
    return file


@pytest.fixture(scope="module")
def module(python_file):
    with pytest.MonkeyPatch.context() as monkeypatch, warnings.catch_warnings(action="error"):
        yield load(python_file, monkeypatch)


@pytest.mark.parametrize("key", CASES)
def test_a_python_type_keeps_valid_answers_whole_and_refuses_other_shapes(module, key):
    type_name, schema, valid, refused = CASES[key]
    adapter = TypeAdapter(getattr(module, type_name))

    for answer in valid:
        assert build_validator(schema).is_valid(answer)
        value = adapter.validate_json(json.dumps(answer))
        assert adapter.dump_python(value, mode="json", by_alias=True, exclude_unset=True) == answer
    for answer in refused:
        with pytest.raises(ValidationError):
            adapter.validate_python(answer)


def test_a_recursive_union_tries_only_the_member_that_its_tag_names(module):
    # To try each member at each level takes exponential time, and gives an error for each.
    with pytest.raises(ValidationError) as refusal:
        TypeAdapter(module.Expression).validate_python({"op": "d", "of": {"op": "c", "of": 1}})

    assert refusal.value.error_count() == 1


def test_python_passes_mypy_and_its_calls_are_typed(python_file):
    (python_file.parent / "caller.py").write_text(
        """
from typing import Literal, assert_type
from openai import AsyncOpenAI, OpenAI
import awkward

async def use(client: OpenAI, other: AsyncOpenAI) -> None:
    assert_type(awkward.ask_shop_order(client, model="m", messages=[]).address.zip, int)
    assert_type(awkward.ask_regex(client, model="m", messages=[]), str)
    answer = await awkward.async_ask_triage(other, model="m", messages=[])
    assert_type(answer.severity, Literal["sev1", "sev2", "sev3"])
"""
    )

    mypy(python_file.parent, "awkward.py", "caller.py")


def test_hostile_text_is_shown_in_python_and_is_not_code(python_file, module):
    text = python_file.read_text()
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            node.value = ""

    assert "injected" not in ast.unparse(tree)
    assert not re.search("[\x00\r\x85\u2028\u2029\u202e]", text)
    for documented in (module.Hostile, module.ask_choice):
        assert '"""; injected(); """' in documented.__doc__
        assert "{{ 7 * 7 }} \\N{x}" in documented.__doc__


def test_python_types_accept_what_random_schemas_do(tmp_path, monkeypatch):
    random, samples = Random(0), {}
    for number in range(80):
        schema = (random_schema if number % 4 else random_object_schema)(random)
        values = [make(random) for make in (random_value, random_object) for _ in range(30)]
        if valid := list(filter(build_validator(schema).is_valid, values)):
            samples[f"s{number}"] = schema, valid
    specs = {name: {"jsonSchema": schema} for name, (schema, _) in samples.items()}

    generated("python", "-", "-o", tmp_path / "random_types.py", input=stream(specs))

    module = load(tmp_path / "random_types.py", monkeypatch)
    assert len(samples) > 50
    for name, (_, valid) in samples.items():
        TypeAdapter(list[getattr(module, name.upper())]).validate_python(valid)


def test_typescript_passes_tsc_and_tells_valid_answers_from_other_shapes(node_project):
    text = generated("typescript", "-", QUICKSTART, input=stream(SPECS))
    lines = ['import type * as types from "./awkward.js";']
    for type_name, _, valid, refused in CASES.values():
        lines += [f"({json.dumps(each)}) satisfies types.{type_name};" for each in valid]
        lines += [
            f"// @ts-expect-error\n({json.dumps(each)}) satisfies types.{type_name};" for each in refused
        ]
    (node_project / "awkward.ts").write_text(text)
    (node_project / "caller.ts").write_text("\n".join(lines))

    # Injected code would name something that does not exist.
    tsc(node_project, "awkward.ts", "caller.ts")
    subprocess.run(["node", "awkward.ts"], cwd=node_project, check=True)
    assert text.count("* / injected(); /*") == 5
    assert ' * @deprecated """; injected();' in text


def test_the_typescript_generator_is_the_one_that_is_tested_and_documented():
    pins = json.loads((REQUIREMENTS / "javascript/package.json").read_text())["dependencies"]

    assert pins[json2ts.PACKAGE] == json2ts.VERSION
    assert f"{json2ts.PACKAGE}@{json2ts.VERSION}" in (ROOT / "docs/generate.md").read_text()


def test_openapi_components_mean_what_the_schemas_do():
    text = generated("openapi", "-", input=stream(SPECS))
    components = json.loads(text)["components"]
    # These break keywords that types leave out, and that draft 2020-12 spells in another way.
    further = {"draft-4": [[0, "x"]], "draft-7": [{"a": "x"}, {"b": 1}]}

    for schema in components["schemas"].values():
        Draft202012Validator.check_schema(schema)
    for key, (type_name, _, valid, refused) in CASES.items():
        validator = build_validator({"components": components, "$ref": f"#/components/schemas/{type_name}"})
        assert all(map(validator.is_valid, valid)), key
        assert not any(map(validator.is_valid, refused + further.get(key, []))), key
    assert set(re.findall(r'"\$ref": "([^"]*)/', text)) == {"#/components/schemas"}
    assert not re.search(r"injected\.|x-python|tsEnumNames", text)
