"""Imports a Pydantic model, or anything else that Pydantic can describe."""

import re
from pathlib import Path

from spyreform_cli.errors import CliError, errors_at
from spyreform_cli.importing.constraint import ImportedConstraint
from spyreform_cli.importing.notes import not_carried_over
from spyreform_cli.importing.sources.pydantic.keywords import restate_types
from spyreform_cli.importing.sources.workers import WorkerFailedError, run_worker

_WORKER = Path(__file__).with_name("worker.py")
_CLASS = re.compile(r"(.+\.py|[\w.]+):([\w.]+)")


def is_class(source: str) -> bool:
    return source.endswith(".py") or (bool(_CLASS.fullmatch(source)) and not Path(source).exists())


def from_class(source: str, python: Path) -> ImportedConstraint:
    if not (parts := _CLASS.fullmatch(source)):
        raise CliError(f"{source}: Name a class, as in models.py:Ticket or shop.models:Ticket.")
    module, name = parts.groups()
    try:
        # Isolated from the current folder, where a types.py would hide the one that Pydantic needs.
        program = f"import sys; del sys.path[0]; exec({_WORKER.read_text(encoding='utf-8')!r})"
        description = run_worker([python, "-c", program, module, name], source)
    except WorkerFailedError as error:
        lacks_package = re.search("ModuleNotFoundError|is not installed", str(error))
        hint = " Name your project's interpreter with --python." if lacks_package else ""
        raise CliError(f"{error}{hint}") from error
    with errors_at(source):
        restate_types(description["schema"])
    return ImportedConstraint(
        name.rpartition(".")[2],
        description["schema"],
        tolerant_clients=description["tolerant"],
        notes=[f"{place}{': ' * bool(place)}{not_carried_over(what)}" for place, what in description["lost"]],
    )
