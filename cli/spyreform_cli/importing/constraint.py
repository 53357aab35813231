"""What every importer returns, or raises."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from spyreform.constraint import Kind


class Body(StrEnum):
    REQUEST = "request"
    RESPONSE = "response"


@dataclass(frozen=True)
class ImportedConstraint:
    title: str
    """What its source calls it, in any spelling."""
    constraint: Any
    """A document or a list; for a regex or a grammar, its source."""
    kind: Kind = Kind.JSON
    description: str = ""
    max_tokens: int | None = None
    tolerant_clients: bool = False
    """Whether the source type is known to ignore fields that it does not declare."""
    is_body: bool = False
    """Whether it is a body of HTTP, where readOnly and writeOnly say which way a field goes."""
    direction: Body | None = None
    """Which way it goes, if it is the body of one operation."""
    source: str = ""
    """The file or class, as the user named it."""
    notes: list[str] = field(default_factory=list)
    """What its owner should look at."""


def not_carried_over(what: str) -> str:
    return f"{what} is not carried over, so the source may refuse an answer that the schema allows."
