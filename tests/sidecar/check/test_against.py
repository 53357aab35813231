"""`spyreform check --against`, on real git repositories."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from spyreform.compatibility.edit import RETAINED
from tests.harness.checking import SPYREFORM, Repository, by_name, check, manifest, quick_check, write

pytestmark = pytest.mark.slow


def choices(name, letters, more="", namespace=None):
    return manifest(name, f"choice: {json.dumps(list(letters))}\n{more}", namespace)


def each_in_its_file(**letters):
    return {f"schemas/{name}.yaml": choices(name, each) for name, each in letters.items()}


@pytest.fixture(scope="module")
def pull_request(tmp_path_factory):
    """One history with a schema for each case, checked once."""
    repository = Repository(tmp_path_factory.mktemp("repository"))
    folder = repository.folder
    repository.commit(
        each_in_its_file(same="ab", narrowed="ab", widened="ab", declared="ab", gone="a", moved="a")
        | each_in_its_file(reverted="ab", recreated="ab", forgotten="ab", merged="a", mended="a", refused="a")
        | each_in_its_file(older="abc", described="ab")
        | {"schemas/café [1].yaml": choices("renamed", "ab"), "drafts/adopted.yaml": choices("adopted", "a")}
        | {"other/copied.yaml": choices("copied", "a"), "other/unchecked.yaml": choices("unchecked", "a")}
        | {
            "schemas/staging/both.yaml": choices("both", "abc"),
            "schemas/prod/both.yaml": choices("both", "a"),
        }
    )
    repository.commit(
        each_in_its_file(reverted="a", older="ab", described="a")
        | {"schemas/café [1].yaml": choices("renamed", "a"), "schemas/recreated.yaml": choices("other", "a")}
    )
    repository.git("mv", "schemas/café [1].yaml", "schemas/renamed.yaml")
    repository.commit(
        each_in_its_file(recreated="a", older="a")
        | {"schemas/described.yaml": choices("described", "a", "description: The same revision.")}
    )
    for number in range(RETAINED):
        repository.commit(
            {"schemas/forgotten.yaml": choices("forgotten", "a", f"description: Edit {number}")}
        )
    repository.git("switch", "--create", "side")
    repository.commit(each_in_its_file(merged="ab"))
    repository.commit(each_in_its_file(merged="c"))
    repository.git("switch", "main")
    repository.git("merge", "--no-ff", "--no-edit", "side")
    repository.commit(
        {
            "schemas/mended.yaml": "kind: StructuredSchema\nspec: a: b\n",
            "schemas/refused.yaml": manifest("refused", "jsonSchema: '{type: strnig}'"),
        }
    )

    for name in ("schemas/gone.yaml", "schemas/moved.yaml", "drafts/adopted.yaml", "other/unchecked.yaml"):
        (folder / name).unlink()
    write(
        folder,
        each_in_its_file(narrowed="a", widened="abc", fresh="a", adopted="ab", copied="ab", mended="ab")
        | each_in_its_file(
            reverted="ab", renamed="ab", recreated="ab", forgotten="ab", merged="ab", refused="a"
        )
        | each_in_its_file(older="abc", described="ab")
        | {"schemas/declared.yaml": choices("declared", "abc", "compatibility: None")}
        | {"schemas/elsewhere/untracked.yaml": choices("moved", "ab")}
        | {
            "schemas/staging/both.yaml": choices("both", "ab"),
            "schemas/prod/both.yaml": choices("both", "ab"),
        },
    )
    return quick_check(".", "--against=main", "--format=json", cwd=folder / "schemas")


@pytest.mark.parametrize(
    ("name", "compatible", "codes"),
    [
        ("same", True, []),
        ("narrowed", True, []),
        ("declared", True, []),
        ("widened", False, ["breaking_change"]),
        ("fresh", None, []),
        # A schema is known by its name, wherever its file is.
        ("moved", False, ["breaking_change"]),
        ("adopted", False, ["breaking_change"]),
        ("copied", None, []),
        # Only the revision just before the serving one is free to return to.
        ("reverted", True, ["reverted"]),
        ("described", True, ["reverted"]),
        ("older", False, ["breaking_change", "breaking_change"]),
        ("renamed", True, ["reverted"]),
        ("recreated", False, ["breaking_change"]),
        ("forgotten", False, ["breaking_change"]),
        ("merged", False, ["breaking_change", "breaking_change"]),
        # What it would still be serving after a bad commit.
        ("mended", False, ["breaking_change"]),
        ("refused", True, []),
    ],
)
def test_an_edit_gets_the_verdict_of_a_cluster_that_followed_the_branch(
    pull_request, name, compatible, codes
):
    schema = by_name(pull_request)[name]

    assert (schema["compatible"], schema["accepted"]) == (compatible, compatible is not False)
    assert [finding["code"] for finding in schema["findings"]] == codes


def test_each_environment_is_compared_with_its_own_past(pull_request):
    schemas = json.loads(pull_request.stdout)["schemas"]

    verdicts = {each["file"]: each["compatible"] for each in schemas if each["name"] == "both"}
    assert verdicts == {"staging/both.yaml": True, "prod/both.yaml": False}


def test_only_schemas_that_left_the_checked_paths_are_reported_as_deleted(pull_request):
    assert [(each["name"], each["file"]) for each in json.loads(pull_request.stdout)["deleted"]] == [
        ("gone", "gone.yaml")
    ]
    assert (pull_request.returncode, pull_request.stderr) == (1, "")


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path)
    repository.commit(each_in_its_file(colour="ab"))
    return repository


@pytest.mark.parametrize(("notice", "exit_code"), [("description: In use.", 1), ("deprecated: Use hue.", 0)])
def test_a_schema_may_be_deleted_only_after_it_was_deprecated(
    repository, tmp_path_factory, notice, exit_code
):
    repository.commit({"schemas/colour.yaml": choices("colour", "ab", notice)})
    repository.git("rm", "schemas/colour.yaml")

    run = check(
        repository.folder / "schemas/colour.yaml", "--against=HEAD", cwd=tmp_path_factory.getbasetemp()
    )

    assert run.returncode == exit_code
    assert run.stdout.startswith("Deleted default/colour\n")


@pytest.mark.parametrize(
    ("before", "after", "exit_code"),
    [
        ({"a.yaml": choices("colour", "a")}, choices("color", "a"), 1),
        ({"a.yaml": choices("colour", "a", namespace="ink")}, choices("colour", "a", namespace="paint"), 1),
        (dict.fromkeys(["a.yaml", "copy.yaml"], choices("colour", "a")), choices("colour", "a"), 0),
        ({"a.yaml": choices("Colour", "a")}, choices("colour", "a"), 0),
    ],
    ids=["renamed", "another namespace", "a copy removed", "never served"],
)
def test_a_change_fails_if_it_takes_a_name_from_its_callers(tmp_path, before, after, exit_code):
    repository = Repository(tmp_path)
    repository.commit(before)
    repository.git("rm", *before)
    write(tmp_path, {"a.yaml": after})

    run = quick_check(".", "--against=HEAD", cwd=tmp_path)

    assert (run.returncode, "error [schema_deleted]" in run.stdout) == (exit_code, bool(exit_code))


def test_a_manifest_without_a_namespace_is_compared_with_what_kubectl_prints(tmp_path):
    live = {"kind": "List", "items": [yaml.safe_load(choices("colour", "a", namespace="paint"))]}
    elsewhere = choices("colour", "ab", namespace="ink")
    write(tmp_path, {"a.yaml": manifest("colour", "choice:\n- a\n- b"), "b.yaml": elsewhere})

    run = quick_check(".", "--against=-", "--format=json", input=json.dumps(live), cwd=tmp_path)

    unplaced, other = json.loads(run.stdout)["schemas"]
    assert (unplaced["compatible"], other["compatible"]) == (False, None)
    assert [finding["line"] for finding in unplaced["findings"]] == [7]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["schemas", "--against=origin/main"], "neither a path nor a git ref"),
        (["schemas", "--against="], "neither a path nor a git ref"),
        (["schemas", "--against=--all"], "neither a path nor a git ref"),
        (["schemas", "--against=schemas"], "both a path and a git ref"),
        (["shcemas", "--against=main"], "shcemas: No such file"),
        (["-", "--against=main"], "standard input has no git history"),
        (["-", "--against=-"], "cannot be both"),
    ],
)
def test_it_never_passes_for_want_of_a_baseline(repository, arguments, cause):
    repository.git("branch", "schemas")

    run = check(*arguments, input="", cwd=repository.folder)

    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr


def test_outside_a_repository_a_ref_is_an_error(tmp_path):
    environment = os.environ | {"GIT_CEILING_DIRECTORIES": str(tmp_path.parent), "LC_ALL": "C"}

    run = check(".", "--against=main", cwd=tmp_path, env=environment)

    assert run.returncode == 2
    assert "not a git repository" in run.stderr


def test_a_shallow_clone_and_an_empty_baseline_are_pointed_out(repository):
    repository.commit({"README": "Text."})
    repository.git("clone", "--depth=1", repository.folder.as_uri(), "shallow")

    run = check("README", "--allow-empty", "--against=HEAD", cwd=repository.folder / "shallow")

    assert "shallow" in run.stderr and "no StructuredSchema in HEAD" in run.stderr


def test_the_command_of_the_pre_commit_hook_stops_a_breaking_commit_in_a_linked_work_tree(repository):
    [hook] = yaml.safe_load((Path(__file__).parents[3] / ".pre-commit-hooks.yaml").read_text())
    command = (
        f"{SPYREFORM.parent}/{hook['entry']} {shlex.join(hook['args'])} --backend=guidance --against=HEAD"
    )
    write(repository.folder, {".git/hooks/pre-commit": f"#!/bin/sh\ncd schemas && {command}\n"})
    (repository.folder / ".git/hooks/pre-commit").chmod(0o755)
    repository.git("worktree", "add", "linked")
    repository.folder /= "linked"

    with pytest.raises(subprocess.CalledProcessError) as refusal:
        repository.commit(each_in_its_file(colour="abc"))
    assert b"Breaking default/colour" in refusal.value.stderr
    repository.commit(each_in_its_file(colour="a"))


def test_an_invalid_edit_is_reported_once(tmp_path):
    write(tmp_path, {"old.yaml": manifest("a", "jsonSchema: '{type: string}'")})
    write(tmp_path, {"new.yaml": manifest("a", "jsonSchema: '{type: strnig}'")})

    run = quick_check("new.yaml", "--against=./old.yaml", "--format=json", cwd=tmp_path)

    [finding] = by_name(run)["a"]["findings"]
    assert (finding["code"], finding["fix"]) == ("invalid_schema", "Did you mean string?")
