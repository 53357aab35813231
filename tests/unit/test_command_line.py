import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from hack.machine import ROOT

pytestmark = pytest.mark.slow

PROGRAM = Path(sys.executable).with_name("spyreform")


def spyreform(*arguments, **env):
    return subprocess.run(
        [PROGRAM, *arguments], env=os.environ | env, capture_output=True, text=True, check=True
    )


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

    assert spyreform("--version").stdout == f"spyreform {project['version']}\n"


@pytest.mark.parametrize("command", [(), ("import",)])
def test_h_is_short_for_help(command):
    assert spyreform(*command, "-h").stdout == spyreform(*command, "--help").stdout


def test_status_says_that_a_kubeconfig_is_missing(tmp_path):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        spyreform("status", f"--kubeconfig={tmp_path / 'gone'}")

    assert failure.value.returncode == 2
    assert "gone: there is no such file" in failure.value.stderr


def test_help_imports_no_subcommand():
    result = spyreform("--help", PYTHONPROFILEIMPORTTIME="1")

    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "status" in result.stdout
    assert "typer" in imported
    assert not imported & {"aiohttp", "kubernetes", "pydantic", "spyreform"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("st", ["status"]), ("import --fr", ["--from"]), ("import --from op", ["openapi"])],
)
def test_bash_completes(typed, offered):
    script = spyreform(_SPYREFORM_COMPLETE="source_bash").stdout
    press_tab = (
        f"COMP_WORDS=(spyreform {typed}); COMP_CWORD={len(typed.split())};"
        f' _spyreform_completion "{PROGRAM}"; echo "${{COMPREPLY[@]}}"'
    )

    result = subprocess.run(["bash", "-c", f"{script}\n{press_tab}"], capture_output=True, text=True)

    assert result.stdout.split() == offered


def test_help_shows_no_value_for_a_flag_and_only_the_backends_that_work():
    shown = spyreform("check", "--help", COLUMNS="200").stdout

    assert "--allow-empty" in shown and "xgrammar|guidance" in shown
    assert "bool" not in shown and "outlines" not in shown
