"""The direction of a comparison, and the incompatibilities that it can find."""

from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Direction:
    """Every output of the writer must be valid for the reader."""

    new_writes: bool
    """Forward. Otherwise the old revision writes, and the new one reads."""
    tolerant: bool

    @property
    def reader(self) -> str:
        """What findings call that side."""
        return "old" if self.new_writes else "new"

    def roles(self, old: T, new: T) -> tuple[T, T]:
        """The writer and the reader."""
        return (new, old) if self.new_writes else (old, new)


@dataclass(frozen=True)
class BreakingChange:
    """Some output of the writer is certainly invalid for the reader."""

    reason: str
    pointer: str = ""
    example: str | None = None
    hint: str = ""
    """A way to keep the edit, if there is one."""


@dataclass(frozen=True)
class Unproven:
    reason: str
    pointer: str = ""


Incompatibility = BreakingChange | Unproven
