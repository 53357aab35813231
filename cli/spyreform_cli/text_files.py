"""Reads the files that the user names."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spyreform_cli.errors import CliError

STDIN = Path("-")


def shown(path: Path) -> str:
    """The file's name in a message."""
    return "<stdin>" if path == STDIN else str(path)


def read_text(path: Path) -> str:
    with file_errors(shown(path)):
        return (sys.stdin.buffer.read() if path == STDIN else path.read_bytes()).decode("utf-8-sig")


@contextmanager
def file_errors(name: object) -> Iterator[None]:
    """Raises CliError if the block cannot read or write the file of this name."""
    try:
        yield
    except OSError as error:
        raise CliError(f"{name}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CliError(f"{name}:{line}: This is not UTF-8 text. Save the file as UTF-8.") from error
