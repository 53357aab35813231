"""The error that ends a command with exit status 2. `main` prints it."""

from collections.abc import Iterator
from contextlib import contextmanager

COULD_NOT_RUN = 2


class CliError(Exception):
    """Each argument is a line for standard error. Together they name the cause and the next step."""

    def __str__(self) -> str:
        return "\n".join(self.args)


@contextmanager
def file_errors(name: object) -> Iterator[None]:
    """Raises CliError if the block cannot read or write the file of this name."""
    try:
        yield
    except OSError as error:
        raise CliError(f"{name}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise CliError(f"{name}: It is not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from error
