"""`spyreform check`: what it reads, which settings it takes, and how it ends."""

import json
import os
import pty
import subprocess
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from tests.harness.checking import SPYREFORM, by_name, check, manifest, quick_check, write
from tests.harness.manifests import deployment

pytestmark = pytest.mark.slow

TRIAGE = """
    jsonSchema: |
      type: object
      properties:
        severity: {enum: [sev1, sev2]}
        paged: {type: boolean}
      required: [severity, paged]
      additionalProperties: false
"""
# No grammar can remember which items it has written.
TAGS = """
    jsonSchema: |
      type: array
      maxItems: 5
      items: {type: string, maxLength: 9}
      uniqueItems: true
"""
BAD_EXAMPLE = """
    choice: [red, green]
    examples:
      valid:
        - red
        - blue
"""
BROKEN_TEXT = """
    jsonSchema: |
      type: object
      type: array
"""
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: notes}\ndata: {about: StructuredSchema}\n"


@pytest.fixture(scope="module")
def folder_run(tmp_path_factory):
    files = {
        "triage.yaml": manifest("triage", TRIAGE, "support"),
        "deep/er/several.yml": "---\n".join(
            [CONFIG_MAP, manifest("tags", TAGS), manifest("day", "regex: '[0-3][0-9]'")]
        ),
        "example.yaml": manifest("example", BAD_EXAMPLE),
        "broken.yaml": manifest("broken", BROKEN_TEXT),
        "typo.yaml": manifest("typo", "choice: [a]\ncompatability: None"),
        "chart/templates/service.yaml": "{{- if .Values.service }}\nkind: Service\n{{- end }}\n",
        ".github/hidden.yaml": manifest("hidden", TRIAGE),
        "notes.md": manifest("notes", TRIAGE),
    }
    return check(".", "triage.yaml", "--format=json", cwd=write(tmp_path_factory.mktemp("folder"), files))


def test_a_folder_is_searched_for_schemas_and_each_is_checked_once(folder_run):
    names = [each["name"] for each in json.loads(folder_run.stdout)["schemas"]]

    assert sorted(names) == ["broken", "day", "example", "tags", "triage", "typo"]
    assert (folder_run.returncode, folder_run.stderr) == (1, "")


def test_json_has_the_documented_shape(folder_run):
    triage = by_name(folder_run)["triage"]

    assert list(json.loads(folder_run.stdout)) == ["schemas"]
    assert list(json.loads(triage.pop("engineText"))["properties"]) == ["severity", "paged"]
    assert len(triage.pop("revision")) == 12
    assert triage == {
        "name": "triage",
        "namespace": "support",
        "accepted": True,
        "enforcement": "Full",
        "engineKind": "json",
        "compatible": None,
        "file": "triage.yaml",
        "findings": [],
    }


def test_a_keyword_that_is_not_enforced_is_traced_to_its_line(folder_run):
    tags = by_name(folder_run)["tags"]

    [finding] = [each for each in tags["findings"] if each["pointer"] == "/uniqueItems"]
    assert (tags["accepted"], tags["enforcement"], tags["file"]) == (True, "Partial", "deep/er/several.yml")
    assert (finding["severity"], finding["line"]) == ("warning", 14)
    assert finding["code"] and finding["message"]


@pytest.mark.parametrize(
    ("name", "line", "words"),
    [("example", 9, "examples.valid[1]"), ("broken", 7, "twice"), ("typo", 6, "compatability")],
)
def test_a_rejection_is_traced_to_its_line(folder_run, name, line, words):
    schema = by_name(folder_run)[name]

    [error] = [each for each in schema["findings"] if each["severity"] == "error"]
    assert (schema["accepted"], schema["enforcement"], schema["engineText"]) == (False, None, None)
    assert error["line"] == line
    assert words in error["message"]


def test_standard_input_is_read_and_partial_passes_unless_fallback_is_disabled(tmp_path):
    stream = "---\n".join([CONFIG_MAP, manifest("tags", TAGS)])

    lenient = quick_check("-", input=stream, cwd=tmp_path)
    strict = quick_check("-", "--disable-fallback", input=stream, cwd=tmp_path)

    assert (lenient.returncode, lenient.stdout.splitlines()[-1]) == (0, "0 Full, 1 Partial, 0 rejected")
    assert (strict.returncode, strict.stdout.splitlines()[-1]) == (1, "0 Full, 0 Partial, 1 rejected")
    assert "<stdin>:14: error" in strict.stdout


def test_a_schema_is_checked_by_the_deployments_that_select_it(tmp_path):
    def model(namespace, environment, **spec):
        resource = deployment(environment=environment, structuredOutputs={"backend": "guidance"}, **spec)
        resource["metadata"]["namespace"] = namespace
        return resource

    tenants = {"namespaceSelector": {}, "selector": {"matchLabels": {"shared": "true"}}}
    pinned = {"versions": {"backend": "0.0.1"}}
    models = [
        model("a", "production", engine=pinned),
        model("b", "staging", schemas=tenants, tenants={"anonymous": True}),
    ]
    schemas = [
        manifest("in-production", TAGS, "a"),
        manifest("in-both", TAGS, "a, labels: {shared: 'true'}"),
        manifest("unplaced", TAGS),
    ]
    write(tmp_path, {"models.json": json.dumps(models), "schemas.yaml": "---\n".join(schemas)})

    run = check(".", "--format=json", cwd=tmp_path)

    verdicts = {name: each["enforcement"] for name, each in by_name(run).items()}
    assert verdicts == {"in-production": "Partial", "in-both": None, "unplaced": None}
    assert "a/granite pins guidance 0.0.1" in run.stderr


def test_a_flag_wins_over_a_deployment_and_leaves_its_other_settings(tmp_path):
    model = deployment(structuredOutputs={"backend": "xgrammar", "whitespace": "Flexible"})
    write(tmp_path, {"model.json": json.dumps(model), "schema.yaml": manifest("tags", TAGS)})

    run = quick_check(".", "--disable-fallback", cwd=tmp_path)

    assert run.returncode == 1
    assert "error [not_enforced] /uniqueItems\n    guidance" in run.stdout
    assert "[free_whitespace]" in run.stdout


def test_a_mistake_is_rejected_at_its_line(tmp_path):
    run = quick_check("-", input=manifest("triage", TRIAGE.replace("required", "requird")), cwd=tmp_path)

    assert run.returncode == 1
    assert "<stdin>:10: error [unknown_keyword] /requird" in run.stdout


def test_a_deployment_that_the_operator_would_stall_fails_with_its_line(tmp_path):
    model = yaml.safe_dump(deployment(structuredOutputs={"backend": "guidance"}, spyre={"cards": 3}))
    write(tmp_path, {"model.yaml": model, "schema.yaml": manifest("tags", TAGS)})

    run = check(".", cwd=tmp_path)

    line = model.splitlines().index("  model:") + 1
    assert run.returncode == 1
    assert f"model.yaml:{line}: The plugin does not support" in run.stderr


def test_a_backend_that_no_engine_can_run_is_not_checked(tmp_path):
    run = check("-", "--backend=outlines", input=manifest("tags", TAGS), cwd=tmp_path)

    assert (run.returncode, "Use xgrammar or guidance" in run.stderr) == (2, True)


@pytest.mark.parametrize("files", [{}, {"a.yaml": CONFIG_MAP}, {"a.json": json.dumps(deployment())}])
def test_manifests_without_a_schema_pass_only_if_that_is_allowed(tmp_path, files):
    run = check(".", cwd=write(tmp_path, files))
    allowed = check(".", "--allow-empty", "--format=json", cwd=tmp_path)

    assert (run.returncode, run.stdout, "--allow-empty" in run.stderr) == (2, "", True)
    assert (allowed.returncode, json.loads(allowed.stdout)) == (0, {"schemas": []})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "a.yaml: No such file"),
        ({"a.yaml": "kind: StructuredSchema\nspec: a: b\n"}, "a.yaml:2: The YAML is broken"),
        (
            {"a.yaml": json.dumps(deployment(structuredOutputs={"backend": "auto"}))},
            "structuredOutputs.backend",
        ),
    ],
)
def test_it_exits_2_with_the_cause_if_it_cannot_run(tmp_path, files, cause):
    run = check("a.yaml", cwd=write(tmp_path, files))

    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr
    assert "Traceback" not in run.stderr


def test_what_the_terminal_cannot_show_is_escaped(tmp_path):
    environment = os.environ | {"PYTHONIOENCODING": "latin-1"}

    run = check("-", input=manifest("a", "名: 1"), env=environment, cwd=tmp_path)

    assert r"spec.\u540d is not a field" in run.stdout


def test_a_failed_command_before_the_pipe_does_not_pass(tmp_path):
    run = check("-", input="", cwd=tmp_path)

    assert run.returncode == 2
    assert "Standard input is empty" in run.stderr


def test_a_backend_that_is_not_installed_is_named_with_its_extra(tmp_path):
    """In an environment that is ours but for that one package."""
    installed = Path(find_spec("llguidance").origin).parents[1]
    subprocess.run([SPYREFORM.with_name("python"), "-m", "venv", "--without-pip", tmp_path], check=True)
    [packages] = tmp_path.glob("lib/*/site-packages")
    for each in installed.iterdir():
        if not each.name.startswith("llguidance"):
            (packages / each.name).symlink_to(each)

    command = [tmp_path / "bin/python", "-m", "spyreform_cli", "check", "--backend=guidance", "-"]
    run = subprocess.run(command, input=manifest("triage", TRIAGE), capture_output=True, text=True)

    assert (run.returncode, run.stdout) == (2, "")
    assert "pip install 'spyreform[guidance]'" in run.stderr
    assert "Traceback" not in run.stderr


def test_a_terminal_gets_a_progress_bar_that_stays_out_of_the_report(tmp_path):
    write(tmp_path, {"triage.yaml": manifest("triage", TRIAGE)})
    screen, terminal = pty.openpty()
    command = [SPYREFORM, "check", "--backend=guidance", "--format=json", tmp_path]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "TTY_INTERACTIVE": "1"}

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        report = json.load(process.stdout)

    assert b"Checking" in shown and b"1/1" in shown
    assert report["schemas"][0]["accepted"]


def test_a_name_that_one_folder_has_twice_fails(tmp_path):
    files = ("staging/a.yaml", "staging/copy.yaml", "production/a.yaml")
    write(tmp_path, dict.fromkeys(files, manifest("triage", TRIAGE)))

    run = quick_check(".", cwd=tmp_path)

    assert (
        "staging/copy.yaml:3: error [duplicate_name]\n    default/triage is also at staging/a" in run.stdout
    )
    assert (run.returncode, run.stdout.splitlines()[-1]) == (1, "2 Full, 0 Partial, 1 rejected")


def test_a_bare_json_schema_is_sent_to_import(tmp_path):
    write(tmp_path, {"ticket.json": '{"type": "object"}'})

    assert "spyreform import" in quick_check("ticket.json", cwd=tmp_path).stderr
