"""One validator for every kind of constraint."""

from collections.abc import Callable
from typing import Any

from spyreform.constraint import Constraint, Kind
from spyreform.documents import strict_json
from spyreform.findings import ConstraintError, FindingCode
from spyreform.schema.validators import build_validator
from spyreform.validation.schema import SchemaCheck
from spyreform.validation.tags import TagCheck
from spyreform.validation.violation import Violation

FULLY_VALIDATED_KINDS = (Kind.JSON, Kind.REGEX, Kind.CHOICE)
"""A validator cannot read a grammar, and reads a structural tag only in part."""

_OutputCheck = Callable[[str], Violation | None]


class OutputValidator:
    """Building and checking both hold the GIL. The `cost` module says when they are brief."""

    def __init__(self, constraint: Constraint) -> None:
        """Raises ConstraintError if no validator can be built."""
        self._check = _check_for(constraint)

    def check(self, text: str) -> Violation | None:
        return self._check(text)

    def accepts(self, text: str) -> bool:
        """`check` without the reason, which can cost far more than the verdict."""
        return self._check.accepts(text) if isinstance(self._check, SchemaCheck) else not self._check(text)


def _check_for(constraint: Constraint) -> _OutputCheck:
    match constraint.kind:
        case Kind.JSON:
            return SchemaCheck(_document(constraint))
        case Kind.REGEX:
            return _regex_check(constraint.text)
        case Kind.CHOICE:
            return _choice_check(frozenset(_document(constraint)))
        case Kind.STRUCTURAL_TAG:
            return TagCheck(_document(constraint))
        case Kind.GRAMMAR:
            # Only a backend can read a grammar. An answer that it ended by itself has met it.
            return lambda text: None


def _document(constraint: Constraint) -> Any:
    try:
        return strict_json.parse(constraint.text)
    except ValueError as error:
        raise ConstraintError(FindingCode.INVALID_SYNTAX, f"The text is not strict JSON: {error}.") from error


def _regex_check(pattern: str) -> _OutputCheck:
    try:
        # Alone first: the group around it would balance a pattern such as `a)|(b`.
        build_validator({"pattern": pattern})
        whole = build_validator({"pattern": f"^(?:{pattern})$"})
    except ConstraintError as error:
        raise ConstraintError(
            FindingCode.INVALID_REGEX,
            "The regex is not valid, or is too large to compile.",
            fix="Write it in the syntax of ECMA-262, like a JSON Schema pattern.",
        ) from error
    mismatch = Violation("regex", "it does not match the regex")

    def check(text: str) -> Violation | None:
        try:
            return None if whole.is_valid(text) else mismatch
        except UnicodeEncodeError:
            return mismatch

    return check


def _choice_check(choices: frozenset[str]) -> _OutputCheck:
    mismatch = Violation("choice", "it is none of the choices")
    return lambda text: None if text in choices else mismatch
