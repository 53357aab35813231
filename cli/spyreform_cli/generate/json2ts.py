"""Runs json-schema-to-typescript, at the one version whose output is tested."""

import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spyreform_cli.errors import CliError
from spyreform_cli.generate.schemas import GeneratorError

PACKAGE, VERSION = "json-schema-to-typescript", "17.0.2"

# Its limit on depth is there to catch cycles of plain references, which an outline never has.
_OPTIONS = ("--bannerComment", "", "--$refOptions.dereference.maxDepth=100000")
_ADVICE = (
    "If it could not be downloaded or started, install Node.js 22.19 or later, and run:"
    f" npm install --save-dev --save-exact {PACKAGE}@{VERSION}"
)


def declarations(schema: dict[str, Any]) -> str:
    """Raises CliError."""
    command = _command()
    with TemporaryDirectory() as folder:
        (file := Path(folder, "answers.json")).write_text(json.dumps(schema))
        # It would take Prettier's settings from the nearest folder that has some.
        Path(folder, ".prettierrc").write_text("{}")
        finished = _run(*command, "--input", str(file), *_OPTIONS)
    if finished.returncode:
        said = [line for line in finished.stderr.splitlines() if line and not line.startswith("    at ")]
        raise GeneratorError(f"{PACKAGE} {VERSION} failed:", *said[:10], _ADVICE)
    return finished.stdout


def _command() -> list[str]:
    installed = shutil.which("json2ts")
    if installed and f"{PACKAGE} {VERSION}\n" in _run(installed, "--help").stdout:
        return [installed]
    if npx := shutil.which("npx"):
        # npx takes the copy in the user's project if it has this version, and else downloads one once.
        return [npx, "--yes", "--ignore-scripts", f"{PACKAGE}@{VERSION}"]
    raise CliError(
        f"TypeScript types come from {PACKAGE} {VERSION}, and neither its json2ts nor npx is on PATH."
        " Install Node.js 22.19 or later, which includes npx."
    )


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
