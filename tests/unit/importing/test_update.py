"""`import --update` changes only the constraint, and with `--check` nothing at all."""

import json
from pathlib import Path

import pytest
import yaml

from tests.harness.imports import run_import
from tests.harness.manifests import closed_object

SCHEMA = closed_object(urgent={"type": "boolean"})
HEAD = """\
# Owned by support.
apiVersion: spyreform.dev/v1alpha1
kind: StructuredSchema
metadata:
  name: renamed  # Clients use this name.
  labels: {team: 'support'}
spec:
"""
OLD = """\
  jsonSchema: |  # Imported.
    type: object
    properties:
      late: {type: boolean}
"""
NEW = """\
  jsonSchema: |  # Imported.
    type: object
    properties:
      urgent: {type: boolean}
    required: [urgent]
    additionalProperties: false
"""
TAIL = """\

  # Enough for one flag.
  generation:   {maxTokens: 30}
---
kind: ConfigMap
data: {country: NO}
"""


def named(name, namespace="default", **spec):
    metadata = {"name": name, "namespace": namespace}
    manifest = {"apiVersion": "spyreform.dev/v1alpha1", "kind": "StructuredSchema", "metadata": metadata}
    return manifest | {"spec": spec or {"regex": "a"}}


def stream(*manifests):
    return yaml.safe_dump_all(manifests, sort_keys=False)


def specs():
    return [each["spec"] for each in yaml.safe_load_all(Path("m.yaml").read_text())]


@pytest.fixture
def update(project):
    project.write("ticket.json", SCHEMA)
    return lambda *flags: run_import("ticket.json", "--update=m.yaml", *flags)


@pytest.mark.parametrize(("mark", "line_break"), [("", "\n"), ("\ufeff", "\r\n")])
def test_every_other_byte_stays(project, update, mark, line_break):
    project.write("m.yaml", mark + (HEAD + OLD + TAIL).replace("\n", line_break))

    result = update()

    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "m.yaml: Updated renamed.\n")
    assert Path("m.yaml").read_bytes().decode() == mark + (HEAD + NEW + TAIL).replace("\n", line_break)


@pytest.mark.parametrize(
    "text",
    [
        HEAD + '  jsonSchema: \'{"type": "null"}\'  # Old.\n  description: Kept.',
        HEAD + "  description: Kept.\n  jsonSchema: >-\n    type: 'null'",
        HEAD + "  choice:\n  - a\n  - b\n  description: Kept.\n",
        HEAD + "    jsonSchema: '{'\n    description: Kept.\n",
        HEAD + "  jsonSchema:\n  description: Kept.\n",
        HEAD + "  jsonSchema:\n    type: object\n  description: Kept.\n",
        HEAD + "  {regex: a, description: Kept.}\n",
        json.dumps(named("a", regex="a", description="Kept."), indent="\t"),
    ],
    ids=["quoted", "folded", "list", "broken", "empty", "mapping", "flow", "json"],
)
def test_any_constraint_in_any_layout_is_replaced(project, update, text):
    project.write("m.yaml", text)

    assert (update().exit_code, update("--check").exit_code) == (0, 0)

    spec = yaml.safe_load(Path("m.yaml").read_text().expandtabs())["spec"]
    assert (yaml.safe_load(spec.pop("jsonSchema")), spec) == (SCHEMA, {"description": "Kept."})


def test_check_shows_the_difference_and_writes_nothing(project, update):
    project.write("m.yaml", HEAD + OLD)

    result = update("--check")

    assert (result.exit_code, Path("m.yaml").read_text()) == (1, HEAD + OLD)
    assert "-    late: {type: boolean}\n+    urgent: {type: boolean}\n" in result.stdout
    assert "m.yaml: Out of date: renamed." in result.stderr


@pytest.mark.parametrize("flags", [[], ["--check"]])
def test_layout_and_comments_are_no_difference(project, update, flags):
    text = HEAD + NEW.replace("{type: boolean}", "\n        type: boolean  # Pages someone.")
    project.write("m.yaml", text)

    result = update(*flags)

    assert (result.exit_code, result.stderr) == (0, "m.yaml is up to date.\n")
    assert Path("m.yaml").read_text() == text


def test_the_order_of_properties_is_a_difference(project, update):
    a, b = {"a": {"type": "null"}}, {"b": {"type": "null"}}
    project.write("m.yaml", project.imports(project.write("ticket.json", {"properties": a | b})).text)
    assert update("--check").exit_code == 0

    project.write("ticket.json", {"properties": b | a})

    assert update("--check").exit_code == 1


def test_a_class_and_its_manifest_are_held_together(project):
    source = "from pydantic import BaseModel\nclass Ticket(BaseModel):\n    summary: str\n"
    project.write("models.py", source)
    project.write("m.yaml", project.imports("models.py:Ticket").text)
    arguments = "models.py:Ticket", "--update=m.yaml"
    assert run_import(*arguments, "--check").exit_code == 0

    project.write("models.py", source + "    urgent: bool\n")

    codes = [run_import(*arguments, *flags).exit_code for flags in (["--check"], [], ["--check"])]
    assert codes == [1, 0, 0]


def test_among_several_the_name_and_namespace_choose(project, update):
    project.write("m.yaml", stream(named("other"), named("ticket", "a"), named("ticket", "b")))

    assert "m.yaml: It has 2 schemas named ticket." in update().stderr
    assert update("--namespace=b").exit_code == 0

    assert [list(each) for each in specs()] == [["regex"], ["regex"], ["jsonSchema"]]


def test_several_sources_update_all_or_nothing(project, update):
    text = stream(named("order"), named("ticket"))
    project.write("m.yaml", text)

    assert "no schemas named bill" in update(project.write("bill.json", SCHEMA)).stderr
    assert Path("m.yaml").read_text() == text
    assert update(project.write("order.json", SCHEMA)).exit_code == 0
    assert [list(each) for each in specs()] == [["jsonSchema"]] * 2


def test_examples_that_no_longer_hold_are_named(project, update):
    examples = {"valid": ['{"late": true}'], "invalid": ['{"urgent": true}']}
    project.write("m.yaml", stream(named("a", jsonSchema="required: [late]", examples=examples)))

    notes = update().stderr

    assert "examples.valid[0] does not meet the constraint" in notes
    assert "examples.invalid[0] meets the constraint" in notes


def test_rules_are_held_against_the_new_schema(project, update):
    spec = {"jsonSchema": "type: object", "examples": {"invalid": ['{"urgent": false}']}}
    project.write("m.yaml", stream(named("a", validations=[{"name": "r", "rule": "self.urgent"}], **spec)))
    assert update().stderr == "m.yaml: Updated a.\n"

    project.write("m.yaml", stream(named("a", validations=[{"name": "r", "rule": "self.late"}], **spec)))

    assert "the schema has no field late" in update().stderr


def test_a_link_and_the_files_mode_stay(project, update):
    target = Path(project.write("real/m.yaml", HEAD + OLD))
    target.chmod(0o640)
    Path("m.yaml").symlink_to(target)

    update()

    assert (target.read_text(), target.stat().st_mode & 0o777) == (HEAD + NEW, 0o640)
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    ("text", "source", "cause"),
    [
        (HEAD + OLD, "{", "ticket.json: "),
        (HEAD + OLD, {"type": "string", "maxLength": "ten"}, "ticket.json: "),
        ("kind: ConfigMap\n", SCHEMA, "m.yaml: It holds no StructuredSchema"),
        (HEAD + OLD + "  a: [\n", SCHEMA, "The YAML is broken"),
        (HEAD + OLD + "  regex: a\n", SCHEMA, "renamed has 2 constraints"),
        (HEAD + "  description: &a a\n  regex: *a\n", SCHEMA, "no YAML alias"),
        (HEAD + "  regex: &a a\n  description: *a\n", SCHEMA, "no YAML alias"),
        ((HEAD + OLD).encode("utf-16"), SCHEMA, "not UTF-8"),
    ],
)
def test_bad_input_overwrites_nothing(project, text, source, cause):
    before = Path(project.write("m.yaml", text)).read_bytes()

    message = project.refusal(project.write("ticket.json", source), "--update=m.yaml")

    assert cause in message
    assert message.startswith(("m.yaml:", "ticket.json:"))
    assert Path("m.yaml").read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--check"], "Name it with --update FILE"),
        (["--update=m.yaml"], "m.yaml: No such file"),
        (["--update=."], ".: Is a directory"),
        (["--update=m.yaml", "--description=New."], "Edit the description in m.yaml"),
    ],
)
def test_flags_that_cannot_be_followed_are_refused(project, flags, cause):
    assert cause in project.refusal(project.write("ticket.json", SCHEMA), *flags)
    assert not Path("m.yaml").exists()
