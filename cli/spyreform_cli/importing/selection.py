"""Checks `--pick` against the schemas of a document that holds several."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from spyreform_cli.errors import CliError

MAX_LISTED = 40


def check_selection(picks: Sequence[str], names: Collection[str], what: str, file: str) -> None:
    if not names:
        raise CliError(f"{file}: It has no {what} to pick from.")
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    listed = f"Its {what} are {', '.join(list(names)[:MAX_LISTED])}{more}."
    if not picks:
        raise CliError(f"{file}: Say which to import, with --pick NAME. {listed}")
    for pick in picks:
        if pick not in names:
            near = get_close_matches(pick, names, n=1)
            raise CliError(f"{file}: It has no {pick}. {f'Did you mean {near[0]}?' if near else listed}")
