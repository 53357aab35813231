"""What every importer returns."""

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
    bodies: tuple[Body, ...] = ()
    """The HTTP bodies that it may describe. In those, readOnly and writeOnly say which way a field goes."""
    source: str = ""
    """The file or class, as the user named it."""
    notes: list[str] = field(default_factory=list)
    """What its owner should look at."""
