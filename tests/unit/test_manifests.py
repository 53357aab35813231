"""Manifests as people save them: the same revision, or a message that names the cause."""

import json
from textwrap import indent

import pytest
import yaml

from spyreform.constraint import Constraint
from spyreform.findings import ConstraintError
from spyreform_cli.errors import CliError
from spyreform_cli.manifests import read_manifests
from tests.harness.checking import manifest, write
from tests.harness.manifests import deployment

SCHEMA = {
    "type": "object",
    "properties": {
        "réponse": {"enum": ["no", "on", "2024-01-01", "1:30", "日本語", "👍"]},
        "earlier": {"enum": ["no", "on", "2024-01-01", "1:30", "日本語", "👍"]},
    },
    "required": ["réponse"],
}
VALUES = "[no, on, 2024-01-01, '1:30', 日本語, 👍]"
PLAIN = manifest(
    "answer",
    f"""
    jsonSchema: |
      type: object
      properties:
        réponse: {{enum: {VALUES}}}
        earlier: {{enum: {VALUES}}}
      required: [réponse]
    """,
)
RESOURCE = yaml.safe_load(PLAIN)
AS_KUBECTL_PRINTS_IT = RESOURCE | {
    "metadata": {
        "name": "answer",
        "uid": "1",
        "generation": 2,
        "creationTimestamp": None,
        "annotations": {"a": "b"},
    },
    "status": {"observedGeneration": 2},
}

CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: notes}\n"
OTHER = yaml.safe_load(CONFIG_MAP)

SAVED = {
    "plain": PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + PLAIN,
    "both, as Notepad saves": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "no final line break": PLAIN.rstrip(),
    "trailing spaces": PLAIN.replace("\n", "  \n"),
    "comments": "# Ours.\n" + PLAIN.replace("\n", " # Note: this.\n"),
    "empty documents": f"---\n---\n# Source: chart/none.yaml\n---\n{PLAIN}...\n---\n",
    "chomped block": PLAIN.replace("|", "|-"),
    "anchors in the schema": PLAIN.replace("réponse: {", "réponse: &same {").replace(
        f"earlier: {{enum: {VALUES}}}", "earlier: *same"
    ),
    "anchors in the manifest": PLAIN.replace(
        "metadata: {", "metadata: {labels: &l {a: b}, annotations: {<<: *l}, "
    ),
    "empty fields": PLAIN + "  description:\n  examples:\n",
    "a List": "apiVersion: v1\nkind: List\nitems:\n- " + indent(PLAIN, "  ").lstrip(),
    "JSON": json.dumps(RESOURCE, indent=2, ensure_ascii=False),
    "JSON with tabs": json.dumps(RESOURCE, indent="\t", ensure_ascii=False),
    "JSON in ASCII": json.dumps(RESOURCE),
    "a schema in JSON": manifest("answer", "jsonSchema: |\n" + indent(json.dumps(SCHEMA, indent=2), "  ")),
    "kubectl get": yaml.safe_dump(AS_KUBECTL_PRINTS_IT),
    "JSON objects in a row": "\n".join(json.dumps(each, indent=2) for each in (OTHER, RESOURCE, None, OTHER)),
    "JSON objects with nothing between": json.dumps(OTHER) + json.dumps(RESOURCE),
    "JSON and then YAML": f"{json.dumps(OTHER)}\n---\n{PLAIN}",
    "Windows files joined": f"\ufeff{CONFIG_MAP}---\n\ufeff{PLAIN}".replace("\n", "\r\n"),
    "Windows files joined, with their own ---": f"\ufeff---\n{CONFIG_MAP}---\n\ufeff---\n{PLAIN}",
    "a comment close to ---": f"{CONFIG_MAP}---# Ours.\n{PLAIN}",
    "a typed list": json.dumps(
        RESOURCE
        | {"kind": "StructuredSchemaList", "items": [{key: RESOURCE[key] for key in ("metadata", "spec")}]}
    ),
    "beside a repeated key": f"{CONFIG_MAP}data: {{a: b, a: c}}\n---\n{PLAIN}",
    "beside one in JSON": f'{{"kind": "List", "items": [{{"a": 1, "a": 2}}, {json.dumps(RESOURCE)}]}}',
    "beside tags": f"{CONFIG_MAP}data: {{a: !Ref b, c: !!binary aGk=, d: !!set {{e}}}}\n---\n{PLAIN}",
    "beside a hash that looks like a number": f"{CONFIG_MAP}data: {{commit: 12e03456}}\n---\n{PLAIN}",
    "beside an alias as a key": f"{CONFIG_MAP}data: {{a: &b c, *b : d}}\n---\n{PLAIN}",
    "beside a deep object": f"{CONFIG_MAP}data: {'[' * 150}{']' * 150}\n---\n{PLAIN}",
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "a.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_manifests([tmp_path]).schemas

    return read


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_constraint(read, text):
    [schema] = read(text)

    assert schema.field_errors == []
    constraint = Constraint.from_spec(schema.resource.spec)
    assert constraint.text == json.dumps(SCHEMA, ensure_ascii=False, separators=(",", ":"))


@pytest.mark.parametrize(
    "spec", ["regex: |\n  [a-z]+", 'grammar: |\n  root ::= x\n  x ::= "é"', "choice: [é, 'no']"]
)
def test_line_endings_change_no_revision(read, spec):
    texts = manifest("a", spec), manifest("a", spec).replace("\n", "\r\n"), manifest("a", spec).rstrip()

    assert len({Constraint.from_spec(read(text)[0].resource.spec).revision for text in texts}) == 1


@pytest.mark.parametrize(
    ("spec", "line", "cause", "fix"),
    [
        ("jsonSchema:\n  type: object", 5, "must be text", "`jsonSchema: |`"),
        ("choice:\n- maybe\n- no", 7, "kubectl reads it as false", "quotes"),
        ("choice: [on]", 5, "kubectl reads it as true", "quotes"),
        ("choice: [1.10]", 5, "kubectl reads it as 1.1", "quotes"),
        ("choice: [1_000]", 5, "kubectl reads it as 1000", "quotes"),
        ("regex: [a-z]", 5, "must be text", "`regex: |`"),
        ("choice: [a]\nexamples:\n  valid:\n  - {a: 1}", 8, "must be text", "quotes"),
        ("choice: [a]\ntolerantClient: true", 6, "is not a field", "tolerantClients?"),
        ("choice: [a]\ncompatibility: forward", 6, "'Forward'", ""),
        ("choice: [a]\ngeneration: {maxTokens: '9'}", 6, "maxTokens", ""),
        ("choice: [a]\ngeneration: {maxTokens: 9, retryMaxTokens: 8}", 6, "at least maxTokens", "Raise"),
    ],
)
def test_what_kubectl_would_refuse_has_a_line_a_cause_and_a_fix(read, spec, line, cause, fix):
    [schema] = read(manifest("a", spec))

    [objection] = schema.field_errors
    assert schema.resource is None
    assert schema.origin.line(objection.pointer) == line
    assert cause in objection.message and fix in objection.fix


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("answer", "My_Answer", "not a valid name"),
        ("v1alpha1", "v1", "apiVersion"),
        ("name:", "nmae:", "metadata.name"),
    ],
)
def test_a_wrong_envelope_is_named(read, right, wrong, cause):
    [schema] = read(PLAIN.replace(right, wrong))

    assert cause in schema.field_errors[0].message


@pytest.mark.parametrize(("written", "number"), [("1_000", 1000), ("1e3", 1000), ("20.0", 20), ("010", 8)])
def test_a_number_is_the_one_that_kubectl_sends(read, written, number):
    [schema] = read(manifest("a", f"choice: [a]\ngeneration: {{maxTokens: {written}}}"))

    assert schema.resource.spec.generation.max_tokens == number


def test_each_of_several_json_objects_keeps_its_lines(read):
    first, second = json.dumps(OTHER, indent=2), json.dumps(RESOURCE | {"status": {"a": "👍"}}, indent=2)

    [schema] = read(f"{first}\n{second}")

    assert (schema.origin.line(), schema.origin.line("/kind")) == (8, 10)


def test_half_a_surrogate_pair_is_refused(read):
    [schema] = read(json.dumps(RESOURCE | {"spec": {"choice": ["\ud800"]}}))

    assert schema.resource is None


def test_a_date_is_a_choice_like_any_other(read):
    assert read(manifest("a", "choice: [2024-01-01]"))[0].resource.spec.choice == ["2024-01-01"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "  jsonSchema: '{}'\n", "a.yaml:11: The key 'jsonSchema' appears twice"),
        (PLAIN + PLAIN, "a.yaml:11: The key 'apiVersion' appears twice"),
        (PLAIN + CONFIG_MAP, "a.yaml:11: The key 'apiVersion' appears twice"),
        (json.dumps(RESOURCE).replace("{", '{"spec": {}, ', 1), "a.yaml:1: The key 'spec' appears twice"),
        (f"{json.dumps(OTHER)}\n{json.dumps(RESOURCE)[:-1]}", "a.yaml:[23]: The YAML is broken"),
        ("apiVersion:v1\nkind:StructuredSchema\n", "a.yaml:1: This reads as plain text"),
        (PLAIN.replace("\n  jsonSchema", "\n\tjsonSchema"), "a.yaml:5: The YAML is broken"),
        (PLAIN.replace("StructuredSchema", "StructuredSchemas"), "a.yaml:2: The kinds of spyreform.dev are"),
        (PLAIN.encode("utf-16"), "a.yaml:1: This is not UTF-8"),
        (b"\xef\xbb\xbfa: b\n\xe9", "a.yaml:2: This is not UTF-8"),
        (PLAIN.encode("cp1252", "ignore"), "a.yaml:8: This is not UTF-8"),
    ],
    ids=[
        "duplicate key",
        "no separator",
        "lost before another kind",
        "duplicate key in JSON",
        "cut JSON",
        "no spaces",
        "tab",
        "unknown kind",
        "UTF-16",
        "after a byte order mark",
        "Windows-1252",
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_its_line(read, content, message):
    with pytest.raises(CliError, match=message):
        read(content)


@pytest.mark.parametrize("text", ["{type: object, type: array}", '{"type": "object", "type": "array"}'])
def test_a_duplicate_key_in_the_schema_is_refused(read, text):
    [schema] = read(manifest("a", f"jsonSchema: |\n  {text}"))

    with pytest.raises(ConstraintError, match="'type' appears twice"):
        Constraint.from_spec(schema.resource.spec)


@pytest.mark.parametrize(
    ("second", "namespaces", "is_repeated"),
    [
        ("a/two.yaml", (None, None), True),
        ("a/two.yaml", (None, "default"), True),
        ("a/old/two.yaml", (None, None), True),
        ("b/two.yaml", ("support", "support"), True),
        ("a/two.yaml", ("support", "billing"), False),
        ("b/two.yaml", (None, None), False),
    ],
)
def test_a_name_is_repeated_if_both_would_be_applied_to_one_place(tmp_path, second, namespaces, is_repeated):
    texts = (manifest("triage", "choice: [a]", namespace) for namespace in namespaces)
    write(tmp_path, dict(zip(("a/one.yaml", second), texts, strict=True)))

    codes = [each.code for schema in read_manifests([tmp_path]).schemas for each in schema.field_errors]

    assert codes == (["duplicate_name"] if is_repeated else [])


def test_a_deployment_that_comes_twice_is_refused(tmp_path):
    write(tmp_path, {"a.json": f"{json.dumps(deployment())}\n" * 2})

    [refusal] = read_manifests([tmp_path]).refusals

    assert "a.json:2: default/granite is also at" in refusal


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        (f"```yaml\n{PLAIN}```\n", "backticks"),
        (PLAIN.replace("\n  jsonSchema", "\n\tjsonSchema"), "not tabs"),
        (PLAIN.replace("kind: ", "kind:\xa0"), "no-break spaces"),
        ("// Ours.\n" + json.dumps(RESOURCE, indent=2), "// comment"),
    ],
)
def test_what_pasting_leaves_behind_is_named(read, text, fix):
    with pytest.raises(CliError, match=fix):
        read(text)
