"""How a command ends when it does not succeed."""

from collections.abc import Iterator
from contextlib import contextmanager

FAILED = 1
"""The command ran, and what it looked at is not in order."""
COULD_NOT_RUN = 2


class CliError(Exception):
    """Ends the command with COULD_NOT_RUN.

    Each argument is a line for standard error. Together they name the cause and the next step.
    """

    def __str__(self) -> str:
        return "\n".join(self.args)


@contextmanager
def errors_at(place: object, kind: type[Exception] = CliError) -> Iterator[None]:
    """Turns an error of this kind into a CliError whose message begins with the place."""
    try:
        yield
    except kind as error:
        raise CliError(f"{place}: {error}") from error
