"""Decides whether an answer meets a case."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any
from unicodedata import normalize

from spyreform.api.schema import Case
from spyreform.constraint import Constraint, Kind
from spyreform.documents import DocumentError, compact_json, parse_document, strict_json
from spyreform.documents.json_text import read_json
from spyreform.evaluation.differences import MISSING, Difference, differences
from spyreform.findings import ConstraintError, FindingCode
from spyreform.pointers import child
from spyreform.rules import Expression, parse_answer
from spyreform.rules.schema_types import answer_type
from spyreform.schema.keywords import subschemas

MAX_DIFFERENCES = 5
ASSERT_FAILS = "assert {number} does not hold"

_NAMING = ("properties", "required")


class CaseError(ConstraintError):
    def __init__(
        self, case: Case, fault: str, fix: str, field: str = "", code: FindingCode = FindingCode.INVALID_CASE
    ) -> None:
        """`fault` ends a sentence about the case. `field` is a pointer into it."""
        super().__init__(code, f"The case {case.name!r} {fault}", fix=fix)
        self.case = case
        self.field = field


@dataclass(frozen=True)
class Mismatch:
    summary: str
    """Holds no value from the case or the answer, so anyone may read it."""
    expected: str
    actual: str


class Grader:
    def __init__(self, case: Case, constraint: Constraint) -> None:
        """Raises CaseError, which is a ConstraintError."""
        if (case.prompt is None) == (case.messages is None):
            has = "neither prompt nor messages" if case.prompt is None else "both prompt and messages"
            raise CaseError(case, f"has {has}.", "Set exactly one of them.")
        if case.expect is None and not case.assertions:
            raise CaseError(case, "does not say what a right answer is.", "Set expect, assert or both.")
        self.case = case
        self._constraint = constraint
        self.expected: Any = expected_by(case, constraint.kind)
        """A JSON value or a text, or MISSING if the case has only assertions."""
        self._assertions = [_assertion(case, index, constraint) for index in range(len(case.assertions))]

    def mismatch(self, text: str) -> Mismatch | None:
        """Takes it that the answer meets the constraint and the rules."""
        try:
            return self._unexpected(text) or self._failed_assertion(text)
        except ValueError:
            return Mismatch("the answer cannot be read as JSON", self.case.expect or "JSON", text)

    def _unexpected(self, text: str) -> Mismatch | None:
        if self.expected is MISSING:
            return None
        if self._constraint.kind is not Kind.JSON:
            if text in (self.expected, self.case.expect):
                return None
            return _visibly("the text differs", compact_json(self.expected), compact_json(text))
        every = differences(self.expected, strict_json.parse(text), answer_type(self._constraint))
        if not (found := list(islice(every, MAX_DIFFERENCES))):
            return None
        return _visibly(
            ", ".join(map(self._summary, found)),
            ", ".join(_labelled(each, each.expected) for each in found),
            ", ".join(_labelled(each, each.actual) for each in found),
        )

    def _failed_assertion(self, text: str) -> Mismatch | None:
        value = parse_answer(text, self._constraint) if self._assertions else None
        for index, assertion in enumerate(self._assertions):
            if reason := assertion.failure(value):
                source = self.case.assertions[index].strip()
                return Mismatch(ASSERT_FAILS.format(number=index + 1), source, reason)
        return None

    def _summary(self, difference: Difference) -> str:
        # The keys of a map are data too, so only names that the schema declares are shown.
        declared = declared_names(self._constraint.text)
        steps = (step if isinstance(step, int) or step in declared else "*" for step in difference.path)
        place = child("", *steps) or "the answer"
        return f"{place} is missing" if difference.actual is MISSING else f"{place} differs"


@lru_cache(maxsize=4)
def declared_names(schema_text: str) -> frozenset[str]:
    """The names of the properties that a JSON Schema declares or requires, at any depth."""
    listings = (each.get(key) for _, each in subschemas(json.loads(schema_text)) for key in _NAMING)
    names = (name for listing in listings if isinstance(listing, dict | list) for name in listing)
    return frozenset(name for name in names if isinstance(name, str))


def _visibly(summary: str, expected: str, actual: str) -> Mismatch:
    """An accent as a character of its own, or a no-break space, would make the two look the same."""
    if normalize("NFKC", expected) == normalize("NFKC", actual):
        expected, actual = (each.encode("ascii", "backslashreplace").decode() for each in (expected, actual))
    return Mismatch(summary, expected, actual)


def _labelled(difference: Difference, value: Any) -> str:
    try:
        shown = "missing" if value is MISSING else compact_json(value)
    except RecursionError:
        shown = "a value that is nested too deeply to show"
    return f"{child('', *difference.path)}: {shown}" if difference.path else shown


def _assertion(case: Case, index: int, constraint: Constraint) -> Expression:
    try:
        return Expression(case.assertions[index], constraint, f"Assert {index + 1}")
    except ConstraintError as error:
        fault = f"has a bad assert. {error.finding.message}"
        raise CaseError(case, fault, error.finding.fix, f"/assert/{index}") from error


def expected_by(case: Case, kind: Kind) -> Any:
    if case.expect is None:
        return MISSING
    if kind is not Kind.JSON:
        # A YAML block ends in a line break that its author does not mean.
        return case.expect.rstrip("\r\n")
    # First as JSON: a schema's reader takes `null` for an empty text.
    with suppress(DocumentError):
        return read_json(case.expect)
    try:
        return parse_document(case.expect)
    except DocumentError as error:
        raise CaseError(
            case,
            f"has an expect that cannot be read. {error.finding.message}",
            'Write the fields of a right answer as one JSON or YAML value, such as {"severity": "sev1"}.',
            "/expect",
        ) from error
