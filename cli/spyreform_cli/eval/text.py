"""A run as text, for a person."""

from collections.abc import Iterator

from spyreform.schema.validators import shorten_message
from spyreform_cli.eval.comparison import Changes, Comparison, pair_cases
from spyreform_cli.eval.runs import NOT_REACHED, CaseResult, Run, SchemaResult, Score, Sending
from spyreform_cli.terminal import abridged, printable, table

MAX_NAMES = 10
SIGNIFICANT = 0.05

_RATE = ("PASSED", "RATE", "95% INTERVAL")


def as_text(run: Run, comparison: Comparison | None) -> str:
    """The failures come first, so that the table is what stays on the screen."""
    blocks = [
        [f"{'NO ANSWER' if case.unanswered else 'FAILED'} {schema.key} {case.name}", *_indented(case)]
        for schema in run.schemas
        for case in schema.cases
        if not case.passed and case.reason != NOT_REACHED
    ]
    headings = ("SCHEMA", "REVISION", "SENT", *_RATE, "NEEDS", "RESULT")
    blocks.append([_title(run), *table(headings, map(_row, run.schemas))])
    blocks.append([note for schema in run.schemas for note in _notes(schema)])
    blocks += [_variants(schema) for schema in run.schemas if schema.variants]
    if comparison:
        blocks += _compared(run, comparison)
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def explanation(case: CaseResult) -> list[tuple[str, str]]:
    """Labelled lines that say why a case failed."""
    lines = [("reason", case.mismatch.summary if case.mismatch else case.reason or "")]
    if case.mismatch:
        lines += [("expected", case.mismatch.expected), ("actual", case.mismatch.actual)]
    if case.output is not None and case.output != lines[-1][1]:
        lines.append(("answer", case.output))
    return lines


def _indented(case: CaseResult) -> list[str]:
    return [f"  {label:<10}{shorten_message(value)}".rstrip() for label, value in explanation(case)]


def _title(run: Run) -> str:
    return f"{run.model} at {run.url}" if run.url else "A saved run"


def _rate(score: Score) -> tuple[str, str, str]:
    low, high = score.interval
    return f"{score.passed}/{len(score.cases)}", f"{score.pass_percent:.1f}%", f"{low:.1f}-{high:.1f}%"


def _row(schema: SchemaResult) -> tuple[object, ...]:
    result = "undecided" if schema.is_undecided else "falls short" if schema.falls_short else "passes"
    sent = "by name" if schema.sent is Sending.NAME else schema.sent
    return schema.key, schema.revision, sent, *_rate(schema), f"{schema.min_pass_percent:g}%", result


def _notes(schema: SchemaResult) -> Iterator[str]:
    yield from schema.notes
    if not_reached := [case.name for case in schema.cases if case.reason == NOT_REACHED]:
        yield f"The run ended before these cases of {schema.key}: {_listed(not_reached)}."
    if retried := [case.name for case in schema.cases if case.passed and case.attempts > 1]:
        yield f"{schema.key} passed these only at a further attempt: {_listed(retried)}."
    for rule in dict.fromkeys(rule for case in schema.cases for rule in case.warnings):
        warned = [case.name for case in schema.cases if rule in case.warnings]
        yield f"{schema.key} has the warning {rule} for: {_listed(warned)}."


def _listed(names: list[str]) -> str:
    return abridged(names, MAX_NAMES)


def _variants(schema: SchemaResult) -> list[str]:
    rows = [
        (
            "yes" if variant.sent is Sending.INLINE else "no",
            "yes" if variant.described else "no",
            *_rate(variant),
            *_counts(Changes.between(schema, variant)),
        )
        for variant in schema.variants
    ]
    headings = ("CONSTRAINED", "DESCRIBED", *_RATE, "BROKEN", "MENDED", "P")
    return [f"{schema.key} in other ways, against the run above", *table(headings, rows)]


def _counts(changes: Changes) -> tuple[int, int, str]:
    return len(changes.broken), len(changes.mended), f"{changes.p_value:.3f}"


def _compared(run: Run, comparison: Comparison) -> Iterator[list[str]]:
    before, now = ({schema.key: schema for schema in each.schemas} for each in (comparison.against, run))
    rows = [
        (key, each.compared, each.passed_before, each.passed_now, *_counts(each), _verdict(each))
        for key, each in comparison.changes.items()
    ]
    headings = ("SCHEMA", "CASES", "BEFORE", "NOW", "BROKEN", "MENDED", "P", "RESULT")
    yield [f"Compared with: {_title(comparison.against)}", *table(headings, rows)]
    changed = [
        (change, key, new.name, shorten_message(explanation(old if new.passed else new)[0][1]))
        for key in comparison.changes
        for change, passed in (("broken", (True, False)), ("mended", (False, True)))
        for old, new in pair_cases(before[key], now[key])
        if (old.passed, new.passed) == passed
    ]
    yield table(("CHANGE", "SCHEMA", "CASE", "FAULT"), changed) if changed else []
    notes = [f"Before: {note}" for schema in before.values() for note in schema.notes]
    notes += [f"{key} is in only one of the runs." for key in sorted(before.keys() ^ now.keys())]
    yield notes + [
        f"{key} is compared without cases that are new, gone, edited or unanswered: {_listed(each.left_out)}."
        for key, each in comparison.changes.items()
        if each.left_out
    ]


def _verdict(changes: Changes) -> str:
    if not (changes.broken or changes.mended):
        return "the same" if changes.compared else "nothing to compare"
    if changes.p_value >= SIGNIFICANT:
        return "may be chance"
    return "worse" if len(changes.broken) > len(changes.mended) else "better"
