"""Checks `--pick` against the schemas of a document that holds several."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from spyreform_cli.errors import CliError
from spyreform_cli.terminal import abridged

MAX_LISTED = 40


def check_selection(picks: Sequence[str], names: Collection[str], what: str, file: str) -> None:
    if not names:
        raise CliError(f"{file}: It has no {what} to pick from.")
    listed = f"Its {what} are {abridged(list(names), MAX_LISTED)}."
    if not picks:
        raise CliError(f"{file}: Say which to import, with --pick NAME. {listed}")
    for pick in picks:
        if pick not in names:
            near = get_close_matches(pick, names, n=1)
            raise CliError(f"{file}: It has no {pick}. {f'Did you mean {near[0]}?' if near else listed}")
