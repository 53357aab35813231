"""What the schema's owner should know about one of its parts.

A note is stored in its subschema, so that it is moved and dropped with it.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from spyreform.schema.keywords import subschemas
from spyreform_cli.terminal import abridged

NOTES = "x-spyreform-notes"
MAX_LISTED = 5


def add_note(schema: dict[str, Any], message: str) -> None:
    schema[NOTES] = [*schema.get(NOTES, ()), message]


def take_notes(schema: Any) -> list[str]:
    """Removes them from the schema."""
    return grouped((pointer, note) for pointer, each in subschemas(schema) for note in each.pop(NOTES, ()))


def grouped(notes: Iterable[tuple[str, str]]) -> list[str]:
    """Gives each message once, after the pointers that it is about."""
    pointers: defaultdict[str, list[str]] = defaultdict(list)
    for pointer, message in dict.fromkeys(notes):
        pointers[message].append(pointer or "/")
    return [f"{abridged(places, MAX_LISTED)}: {message}" for message, places in pointers.items()]


def not_carried_over(what: str) -> str:
    return f"{what} is not carried over, so the source may refuse an answer that the schema allows."
