"""Names what `check` will say of an imported schema, as far as that is known without a backend."""

from collections.abc import Container
from contextlib import suppress
from typing import Any

from spyreform.analysis.lint import lint_schema
from spyreform.analysis.mistakes import find_mistakes
from spyreform.api.deployment import Backend
from spyreform.findings import ConstraintError, Finding, FindingCode
from spyreform.lowering import Target, lower
from spyreform.patterns.tree import TooLarge
from spyreform.schema.source import Source
from spyreform_cli.importing.notes import grouped

_DEFAULT_TARGET = Target(Backend.XGRAMMAR, frozenset()).as_grammar()


def expected_findings(schema: Any, accepted: Container[str]) -> list[str]:
    """Leaves out the `accepted` codes. Raises ConstraintError if no value meets the schema."""
    source = Source(schema)
    rejections = {each.pointer: each for each in find_mistakes(source)}
    warnings = [each for each in lint_schema(source) if each.pointer not in rejections]
    try:
        # What is too large to lower here, `check` reports within its own limits.
        with suppress(TooLarge, MemoryError, RecursionError):
            lowered = lower(source, _DEFAULT_TARGET)
            warnings += [*lowered.gaps.values(), *lowered.notes]
    except ConstraintError as error:
        raise ConstraintError.of(next(iter(rejections.values()), error.finding)) from error
    notes = [(each.pointer, f"`check` will reject this. {_text(each)}") for each in rejections.values()]
    notes += [
        (each.pointer, f"`check` will warn. {_text(each)}") for each in warnings if each.code not in accepted
    ]
    return grouped(notes)


def _text(finding: Finding) -> str:
    is_gap = finding.code == FindingCode.NOT_ENFORCED
    return f"{finding.message}{' The sidecar checks it afterwards.' * is_gap} {finding.fix}"
