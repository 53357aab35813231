"""Turns an edit into findings."""

import json
from collections.abc import Iterator
from itertools import islice

from spyreform.api.schema import Compatibility
from spyreform.compatibility.edit import BREAKING_CHANGE_FIX, MAX_FINDINGS, Edit, not_proven
from spyreform.compatibility.explanation import shorten
from spyreform.compatibility.grammars import is_surely_within
from spyreform.compatibility.ordering import reordered
from spyreform.compatibility.outputs import compare_outputs
from spyreform.compatibility.results import BreakingChange, Direction, Incompatibility, Unproven
from spyreform.compatibility.schemas import compare_schemas
from spyreform.compatibility.tags import compare_tags, reordered_in_tags
from spyreform.constraint import Constraint, Kind
from spyreform.documents import strict_json
from spyreform.findings import ConstraintError, Finding, FindingCode, error, warning
from spyreform.schema.source import Source
from spyreform.validation import OutputValidator

MAX_EXAMPLE_LENGTH = 600

_NEW_WRITES = {
    Compatibility.FORWARD: [True],
    Compatibility.BACKWARD: [False],
    Compatibility.FULL: [True, False],
    Compatibility.NONE: [],
}


def review(edit: Edit) -> list[Finding]:
    """Errors if the edit is refused, and otherwise warnings."""
    try:
        OutputValidator(edit.new)
    except ConstraintError as problem:
        return [problem.finding]
    try:
        OutputValidator(edit.old)
    except ConstraintError as problem:
        return [not_proven(edit.revision, f"that revision cannot be read ({problem.finding.code})")]
    try:
        return list(_errors(edit)) or list(islice(_warnings(edit), MAX_FINDINGS))
    except RecursionError:
        return [not_proven(edit.revision, "references lead in a circle, or the schema is nested too deeply")]


def incompatibilities(old: Constraint, new: Constraint, direction: Direction) -> list[Incompatibility]:
    match old.kind, new.kind:
        case Kind.JSON, Kind.JSON:
            return compare_schemas(_source(old), _source(new), direction)
        case Kind.STRUCTURAL_TAG, Kind.STRUCTURAL_TAG:
            return compare_tags(strict_json.parse(old.text), strict_json.parse(new.text), direction)
        case Kind.GRAMMAR, Kind.GRAMMAR:
            if is_surely_within(*direction.roles(old.text, new.text)):
                return []
            return [Unproven("grammars are only compared by layout and by the alternatives of their rules")]
    return compare_outputs(old, new, direction)


def _errors(edit: Edit) -> Iterator[Finding]:
    for new_writes in _NEW_WRITES[edit.mode]:
        direction = Direction(new_writes, edit.tolerant_clients)
        for each in incompatibilities(edit.old, edit.new, direction)[:MAX_FINDINGS]:
            if isinstance(each, BreakingChange):
                yield _breaking(each, edit, direction)
            else:
                yield not_proven(edit.revision, each.reason, pointer=each.pointer)


def _breaking(change: BreakingChange, edit: Edit, direction: Direction) -> Finding:
    affected = "clients" if direction.new_writes else "readers of earlier outputs"
    message = f"Breaks {affected} of revision {edit.revision}: {change.reason}."
    if change.example is not None:
        # JSON is one line as it is. Other text needs quotes, to show where it ends.
        is_json = direction.roles(edit.old, edit.new)[0].kind is Kind.JSON
        example = change.example if is_json else json.dumps(change.example, ensure_ascii=False)
        message += f" Example output: {shorten(example, MAX_EXAMPLE_LENGTH)}"
    fix = f"{BREAKING_CHANGE_FIX} {change.hint}".strip()
    return error(FindingCode.BREAKING_CHANGE, message, fix, change.pointer)


def _warnings(edit: Edit) -> Iterator[Finding]:
    for pointer in _reordered(edit.old, edit.new):
        yield warning(
            FindingCode.PROPERTIES_REORDERED,
            "The properties are in a new order. That is compatible, but it changes generation: "
            "the model writes them in this order, and each sees only those before it.",
            "Check the quality of answers.",
            pointer,
        )


def _reordered(old: Constraint, new: Constraint) -> Iterator[str]:
    if old.kind is new.kind is Kind.JSON:
        yield from reordered(_source(old), _source(new))
    elif old.kind is new.kind is Kind.STRUCTURAL_TAG:
        yield from reordered_in_tags(strict_json.parse(old.text), strict_json.parse(new.text))


def _source(constraint: Constraint) -> Source:
    return Source(strict_json.parse(constraint.text))
