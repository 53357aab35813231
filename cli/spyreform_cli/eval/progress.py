"""Shows how far a run has come. A run can take an hour, so a CI log gets a line for each tenth."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from rich.console import Console
from rich.markup import escape

from spyreform_cli.terminal import printable, progress_bar, tell


@contextmanager
def run_progress(model: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields what advances it."""
    if Console(stderr=True).is_terminal:
        with progress_bar(escape(printable(model)), total) as advance:
            yield advance
        return
    counter = count(1)

    def log() -> None:
        done = next(counter)
        if 10 * done // total > 10 * (done - 1) // total:
            tell(f"{model}: {done}/{total} cases")

    tell(f"{model}: 0/{total} cases")
    yield log
