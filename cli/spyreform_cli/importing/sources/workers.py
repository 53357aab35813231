"""Runs a program that loads the user's module, and describes one of its types."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spyreform.documents import DocumentError
from spyreform.documents.json_text import read_json
from spyreform_cli.errors import CliError, errors_at

_EXCEPTION = re.compile(
    r"^[\w.]*(?:Error|Exception|Schema|Exit)\b(?: \[\w+\])?(?:: .*)?$|^[\w.]+: .*", re.MULTILINE
)
_SYNTAX_ERROR_LINE = re.compile(r'File "(.*)", line ([0-9]+)\n')


class WorkerFailedError(CliError):
    """The message is the last error that the worker printed."""


def run_worker(command: Sequence[str | Path], source: str, folder: Path | None = None) -> Any:
    """The command gets one more argument: a file for its answer, because loading a module may print."""
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "description.json")
        try:
            worker = subprocess.run(
                [*command, result],
                cwd=folder,
                # What is made from a set must come in the same order each time.
                env=os.environ | {"PYTHONHASHSEED": "0"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise CliError(f"{source}: {error.filename}: {error.strerror}.") from error
        if not result.exists():
            cause = "".join(_EXCEPTION.findall(worker.stderr)[-1:]) or "The module exits when it is imported"
            place = "".join(f" ({file}:{line})" for file, line in _SYNTAX_ERROR_LINE.findall(worker.stderr))
            raise WorkerFailedError(f"{source}: {cause.rstrip('.')}{place}.")
        with errors_at(f"{source}: In its schema", DocumentError):
            return read_json(result.read_text(encoding="utf-8"))
