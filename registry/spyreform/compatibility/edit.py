"""An edit under review, and the findings that need no comparison."""

from collections.abc import Collection

from spyreform.api.schema import Compatibility
from spyreform.constraint import Constraint
from spyreform.findings import Finding, FindingCode, error, warning
from spyreform.model import Model

RETAINED = 10
"""How many of a schema's served specs a cluster keeps."""
MAX_FINDINGS = 5
"""The most that one comparison reports."""
BREAKING_CHANGE_FIX = "Publish the change under a new name, or set `compatibility: None`."


class Edit(Model):
    old: Constraint
    new: Constraint
    mode: Compatibility
    tolerant_clients: bool = False
    old_revision: str = ""
    """The revision of the old definition. With rules that deny, it differs from the constraint's."""

    @property
    def revision(self) -> str:
        """What findings call the old side."""
        return self.old_revision or self.old.revision


def without_comparing(
    new: str, served: Collection[str], previous: Collection[str], mode: Compatibility
) -> list[Finding] | None:
    """The findings, if revisions and the mode alone settle them. `previous` are free to return to."""
    if set(served) <= {new}:
        return []
    if new in previous:
        message = f"This goes back to revision {new}, which is accepted without a comparison."
        fix = "Check that no client has come to depend on a later revision."
        return [warning(FindingCode.REVERTED, message, fix)]
    return [] if mode is Compatibility.NONE else None


def not_proven(revision: str, why: str, *, pointer: str = "") -> Finding:
    message = f"Not proven compatible with revision {revision}, which counts as breaking: {why}."
    return error(FindingCode.COMPATIBILITY_NOT_PROVEN, message, BREAKING_CHANGE_FIX, pointer)
